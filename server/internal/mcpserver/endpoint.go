package mcpserver

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/server/internal/access"
	"github.com/plughost/plughost/server/internal/intake"
	"github.com/plughost/plughost/server/internal/pending"
)

// startTimeout is how long requests wait for a new host's plugins, so that
// a client's first list is whole.
const startTimeout = 20 * time.Second

// Endpoint is the MCP door of one host, and ends when that is closed. Each caller has a
// Server of its own, so that no list, notice, session, link or question can reach another.
type Endpoint struct {
	host      *host.Host
	agent     *agent.Agent // may be nil
	queue     Queue
	fleet     Fleet
	desk      *pending.Desk
	news      *news // nil on a single host
	unshared  chan sharedLink
	following sync.Once
	backlog   intake.Backlog // the arguments of calls, which can outlast their requests
	started   chan struct{}

	mu      sync.Mutex
	servers map[*access.Caller]*Server
}

// A Queue returns what confirms the calls of a caller who cannot, or nil if nothing does.
type Queue func(*access.Caller) func(context.Context, host.Confirmation) (bool, error)

// New returns the endpoint of h. Without an agent it offers no skills.
func New(h *host.Host, a *agent.Agent, queue Queue, fleet Fleet) *Endpoint {
	e := &Endpoint{host: h, agent: a, queue: queue, fleet: fleet, started: make(chan struct{}), servers: map[*access.Caller]*Server{}}
	questionsEnd := h.Closing()
	if fleet.Values != nil {
		e.news, questionsEnd = newNews(fleet.Values), e.afterGrace()
		e.unshared = make(chan sharedLink, maxUnsharedLinks)
		go e.shareLinks()
	}
	e.desk = pending.NewDesk(fleet.Values, questionsEnd, h.Hold, e.serveForwarded)
	go func() {
		defer close(e.started)
		ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
		defer cancel()
		_ = h.Settle(ctx) // what starts later is announced as a change
	}()
	return e
}

// Serve answers an admitted request. Body is a copy of what r.Body holds.
func (e *Endpoint) Serve(w http.ResponseWriter, r *http.Request, caller *access.Caller, body []byte) error {
	return e.serverOf(caller).serve(w, r, body)
}

func (e *Endpoint) allServers() []*Server {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Collect(maps.Values(e.servers))
}

func (e *Endpoint) serverOf(caller *access.Caller) *Server {
	e.mu.Lock()
	defer e.mu.Unlock()
	if s := e.servers[caller]; s != nil {
		return s
	}
	if e.inFleet() { // a host without MCP clients makes no queries for them
		e.following.Do(func() { go e.news.follow(e.host.Done(), e.hear, e.catchUp) })
	}
	s := newServer(e, caller)
	e.servers[caller] = s
	go func() {
		s.run()
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.servers, caller)
	}()
	return s
}
