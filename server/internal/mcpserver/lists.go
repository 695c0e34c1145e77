package mcpserver

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A list is one of those whose changes clients hear of. That of resources includes the templates.
type list int

const (
	toolList list = iota
	promptList
	resourceList
	lists // how many there are
)

func (l list) String() string { return [lists]string{"tools", "prompts", "resources"}[l] }

func (c *catalog) content(l list) json.RawMessage {
	switch l {
	case toolList:
		return c.tools
	case promptList:
		return c.prompts
	}
	return slices.Concat(c.resources, c.templates)
}

func (c *catalog) digest(l list) string { return fmt.Sprintf("%x", sha256.Sum256(c.content(l))) }

// A moment is when something last happened, or nil.
type moment = atomic.Pointer[time.Time]

// serveList returns the catalog for a client that reads a list.
func (s *Server) serveList(l list) *catalog {
	for {
		c := s.current()
		if c.served[l].Store(new(time.Now())); s.catalog.Load() == c { // so whoever replaces it will see that
			return c
		}
	}
}

// replaceCatalog tells the clients of the lists that differ. Known is nil at first.
func (s *Server) replaceCatalog(known, next *catalog) {
	var changed []list
	for l := range lists {
		if next.served[l] = new(moment); known == nil {
			continue
		} else if bytes.Equal(known.content(l), next.content(l)) {
			next.served[l] = known.served[l]
		} else {
			changed = append(changed, l)
		}
	}
	s.catalog.Store(next)
	for _, l := range changed {
		s.announce(l)
		go s.tellOutdated(known, l)
	}
}

// announce has the SDK send list_changed, in each client's revision. It does
// that for whatever is added to it, so it is given a token that nobody can reach.
func (s *Server) announce(l list) {
	const token = "changed"
	s.announced[l].Store(new(time.Now()))
	switch l {
	case toolList:
		s.sdk.AddTool(&mcp.Tool{Name: token, InputSchema: object{"type": "object"}}, nil)
	case promptList:
		s.sdk.AddPrompt(&mcp.Prompt{Name: token}, nil)
	case resourceList:
		s.sdk.AddResource(&mcp.Resource{URI: token}, nil)
	}
}

// outdated says that a host no longer serves a list. A client that has heard of the change from
// a quicker host may have read the old list there, and would otherwise keep it.
type outdated struct {
	Caller string        `json:"caller"`
	List   list          `json:"list"`
	Digest string        `json:"digest"`
	Age    time.Duration `json:"age"` // since it was last served; the hosts' clocks need not agree
}

// tellOutdated tells the other hosts that this one is done with a list of the catalog, if a client has read it.
func (s *Server) tellOutdated(c *catalog, l list) {
	if served := c.served[l].Load(); s.inFleet() && served != nil {
		s.news.tell(item{Outdated: &outdated{s.caller.Name, l, c.digest(l), time.Since(*served)}})
	}
}

// hearOutdated announces a list again if the old one was read since the last time. A host
// that has the old one itself will announce its own change.
func (s *Server) hearOutdated(o outdated) {
	if o.Caller != s.caller.Name || o.List >= lists || !isClosed(s.started) || s.current().digest(o.List) == o.Digest {
		return
	}
	if last := s.announced[o.List].Load(); last == nil || o.Age < time.Since(*last) {
		s.announce(o.List)
	}
}
