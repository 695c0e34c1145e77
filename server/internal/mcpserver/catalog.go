package mcpserver

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/names"
	"github.com/plughost/plughost/internal/wire"
)

// catalog is what the host offers one caller at one moment. Its content never changes.
type catalog struct {
	hostChanged, callerChanged <-chan struct{}

	// The lists as clients get them, sorted, so that equal content is equal text.
	tools, prompts, resources, templates json.RawMessage

	served [lists]*moment // shared with the catalogs before that have the same list

	targets        names.Index[target]
	promptOffers   names.Index[host.Offer]
	resourceOffers map[string][]host.Offer // by URI, in load order
	views          map[string]host.Offer   // the tools whose results are shown by the resource at a URI
	templateOffers []template
}

func (c *catalog) isCurrent() bool {
	return c != nil && !isClosed(c.hostChanged) && !isClosed(c.callerChanged)
}

// A target is what a client calls as a tool.
type target struct {
	name   string // "plugin/tool" or "plugin/skill"
	skill  bool
	whole  bool    // its result is an MCP result already
	output *output // nil unless the tool has "returns"
}

func (t target) offer() host.Offer {
	plugin, name, _ := strings.Cut(t.name, "/")
	return host.Offer{Plugin: plugin, Kind: "tool", Name: name}
}

// resolve tries aliases first, since a listed name must work, and then a bare name that only one thing has.
func resolve[T any](index names.Index[T], kind, name string) (T, error) {
	if thing, listed := index.Qualified(name); listed {
		return thing, nil
	}
	thing, err := index.Resolve(kind, name, nil)
	if errors.Is(err, host.NotFound) {
		err = wire.Errorf(host.NotFound, "%v; list the %ss again", err, kind)
	}
	return thing, err
}

// current returns the catalog, and tells the clients if it had to change. A
// closing host keeps its last one: the plugins that it unloads are no news.
func (s *Server) current() *catalog {
	if known := s.catalog.Load(); known.isCurrent() {
		return known
	}
	s.refreshing.Lock()
	defer s.refreshing.Unlock()
	known := s.catalog.Load()
	if known.isCurrent() {
		return known
	}
	next := s.readCatalog()
	if known != nil && isClosed(s.host.Closing()) {
		return known
	}
	s.replaceCatalog(known, next)
	return next
}

func (s *Server) readCatalog() *catalog {
	c := &catalog{hostChanged: s.host.Changed(), callerChanged: s.caller.Changed(), views: map[string]host.Offer{}}
	tools := listing{}
	add := func(tool host.Tool, skill bool) {
		t := target{name: tool.Name, skill: skill, whole: tool.Extra != nil, output: newOutput(tool.Returns)}
		c.targets.Add(tool.Alias, t.offer().Name, t)
		tools[tool.Alias] = toolEntry(tool, t.output)
	}
	for _, tool := range s.host.Tools() {
		if s.caller.Allows(tool.Name) {
			add(tool, false)
			c.addView(target{name: tool.Name}.offer(), tool.Extra)
		}
	}
	if s.agent != nil {
		for _, skill := range s.agent.Skills() {
			if !s.caller.Allows(skill.Name) {
				continue
			}
			if tools[skill.Alias] != nil { // its plugin has a tool of that name
				skill.Alias = host.Alias(skill.Plugin, "skill"+strings.TrimPrefix(skill.Name, skill.Plugin))
			}
			add(host.Tool{Name: skill.Name, Alias: skill.Alias, Description: skill.Description, Parameters: skill.Parameters}, true)
		}
	}
	c.tools = tools.sorted()
	c.addPrompts(s.offers("prompt"))
	c.addResources(s.offers("resource"))
	c.addTemplates(s.offers("resource_template"))
	return c
}

// offers returns those of one kind that the caller may reach.
func (s *Server) offers(kind string) []host.Offer {
	return slices.DeleteFunc(s.host.Offers(kind), func(o host.Offer) bool {
		if kind == "prompt" {
			return !s.caller.Allows(o.Plugin + "/" + o.Name)
		}
		return !s.allowsResourcesOf(o.Plugin)
	})
}

// allowsResourcesOf goes by the one name that hooks see for all of a plugin's resources.
func (s *Server) allowsResourcesOf(plugin string) bool { return s.caller.Allows(plugin + "/resource") }

// A listing collects the entries of a list, by the names that clients use.
type listing map[string]object

func (l listing) sorted() json.RawMessage {
	entries := []object{}
	for _, name := range slices.Sorted(maps.Keys(l)) {
		entries = append(entries, l[name])
	}
	return jsondoc.Encode(entries)
}
