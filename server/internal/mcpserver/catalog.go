package mcpserver

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/wire"
)

// catalog is what the host offers at one moment. It never changes.
type catalog struct {
	outdated <-chan struct{}

	// The lists as clients get them, sorted, so that equal content is equal text.
	tools, prompts, resources, templates json.RawMessage

	targets        index[target]
	promptOffers   index[host.Offer]
	resourceOffers map[string]host.Offer // by URI
	templateOffers []template
}

// A target is what a client calls as a tool.
type target struct {
	name  string // "plugin/tool" or "plugin/skill"
	skill bool
	whole bool // its result is an MCP result already
}

// An index finds things by their aliases, or by a bare name that only one has.
type index[T any] struct {
	byAlias map[string]T
	byBare  map[string][]string // their aliases
}

func newIndex[T any]() index[T] { return index[T]{map[string]T{}, map[string][]string{}} }

func (x index[T]) add(alias, bare string, thing T) {
	x.byAlias[alias], x.byBare[bare] = thing, append(x.byBare[bare], alias)
}

func (x index[T]) find(name string) (thing T, found bool) {
	if thing, found = x.byAlias[name]; !found && len(x.byBare[name]) == 1 {
		return x.byAlias[x.byBare[name][0]], true
	}
	return thing, found
}

// miss says why find has found nothing.
func (x index[T]) miss(kind, name string) error {
	if aliases := x.byBare[name]; len(aliases) > 1 {
		return wire.Errorf(host.Conflict, "%s name %q is ambiguous; use %s", kind, name, strings.Join(aliases, " or "))
	}
	return wire.Errorf(host.NotFound, "unknown %s %.200q; list the %ss again", kind, name, kind)
}

// current returns the catalog, and tells the clients if it had to change. A
// closing host keeps its last one: the plugins that it unloads are no news.
func (s *Server) current() *catalog {
	if known := s.catalog.Load(); !isClosed(known.outdated) {
		return known
	}
	s.refreshing.Lock()
	defer s.refreshing.Unlock()
	known := s.catalog.Load()
	if !isClosed(known.outdated) {
		return known
	}
	next := s.readCatalog()
	if isClosed(s.host.Closing()) {
		return known
	}
	s.catalog.Store(next)
	s.announce(known, next)
	return next
}

// announce has the SDK send list_changed, in each client's revision. It does
// that for whatever is added to it, so it is given a token that nobody can reach.
func (s *Server) announce(before, after *catalog) {
	const token = "changed"
	if !bytes.Equal(before.tools, after.tools) {
		s.sdk.AddTool(&mcp.Tool{Name: token, InputSchema: object{"type": "object"}}, nil)
	}
	if !bytes.Equal(before.prompts, after.prompts) {
		s.sdk.AddPrompt(&mcp.Prompt{Name: token}, nil)
	}
	if !bytes.Equal(before.resources, after.resources) || !bytes.Equal(before.templates, after.templates) {
		s.sdk.AddResource(&mcp.Resource{URI: token}, nil)
	}
}

func (s *Server) readCatalog() *catalog {
	c := &catalog{outdated: s.host.Changed(), targets: newIndex[target]()}
	tools := listing{}
	add := func(alias, description string, parameters, extra json.RawMessage, t target) {
		_, bare, _ := strings.Cut(t.name, "/")
		c.targets.add(alias, bare, t)
		tools[alias] = toolEntry(alias, cmp.Or(description, t.name), parameters, extra)
	}
	for _, tool := range s.host.Tools() {
		add(tool.Alias, tool.Description, tool.Parameters, tool.Extra, target{name: tool.Name, whole: tool.Extra != nil})
	}
	if s.agent != nil {
		for _, skill := range s.agent.Skills() {
			if tools[skill.Alias] != nil { // its plugin has a tool of that name
				skill.Alias = host.Alias(skill.Plugin, "skill"+strings.TrimPrefix(skill.Name, skill.Plugin))
			}
			add(skill.Alias, skill.Description, skill.Parameters, nil, target{name: skill.Name, skill: true})
		}
	}
	c.tools = tools.sorted()
	c.addPrompts(s.host.Offers("prompt"))
	c.addResources(s.host.Offers("resource"))
	c.addTemplates(s.host.Offers("resource_template"))
	return c
}

// A listing collects the entries of a list, by the names that clients use.
type listing map[string]object

func (l listing) sorted() json.RawMessage {
	entries := []object{}
	for _, name := range slices.Sorted(maps.Keys(l)) {
		entries = append(entries, l[name])
	}
	return marshal(entries)
}
