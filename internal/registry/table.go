package registry

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/depgraph"
	"github.com/plughost/plughost/internal/wire"
)

// table is an immutable snapshot of where calls go.
type table struct {
	replaced chan struct{}
	policy   Policy
	units    map[string]*Unit
	position map[string]int // in load order
	chains   map[string]*chain
	tools    []*Handler
	offers   []*Handler
	bare     map[string][]*Handler // tools by their name without the plugin
}

// chain is one event's hooks in running order.
type chain struct {
	hooks    []*Handler
	filtered bool     // some hook applies to certain tools only
	byTool   sync.Map // full tool name to the []*Handler that apply to it
}

func newTable(units map[string]*Unit, policy Policy) *table {
	t := &table{
		replaced: make(chan struct{}),
		policy:   policy,
		units:    units,
		position: make(map[string]int, len(units)),
		chains:   make(map[string]*chain),
		bare:     make(map[string][]*Handler),
	}
	nodes := make([]depgraph.Node, 0, len(units))
	for _, u := range units {
		nodes = append(nodes, u.Manifest.Node())
	}
	for i, name := range depgraph.Order(nodes) {
		t.position[name] = i
		t.add(units[name])
	}
	for event, c := range t.chains {
		slices.SortStableFunc(c.hooks, func(a, b *Handler) int { return cmp.Compare(t.priority(b), t.priority(a)) })
		if strings.HasPrefix(event, "after_") || strings.HasPrefix(event, "post_") {
			slices.Reverse(c.hooks)
		}
	}
	return t
}

func (t *table) add(u *Unit) {
	has := u.repertoire.Load()
	t.tools = append(t.tools, has.tools...)
	t.offers = append(t.offers, has.offers...)
	for _, h := range has.tools {
		t.bare[h.Tool.Name] = append(t.bare[h.Tool.Name], h)
	}
	for _, h := range has.hooks {
		event := h.event
		if u.Gate() == Refusing && !event.Guard {
			continue
		}
		c := t.chains[event.Name]
		if c == nil {
			c = new(chain)
			t.chains[event.Name] = c
		}
		c.hooks = append(c.hooks, h)
		c.filtered = c.filtered || len(event.Tools) > 0
	}
}

func (t *table) priority(h *Handler) int {
	if priority, ok := t.policy.Priorities[h.Plugin()]; ok {
		return priority
	}
	return h.event.Priority
}

func (t *table) loadsAfter(name, other string) bool { return t.position[name] > t.position[other] }

func (c *chain) matching(tool string) []*Handler {
	return slices.DeleteFunc(slices.Clone(c.hooks), func(h *Handler) bool { return !h.event.Matches(tool) })
}

// forTool remembers its answers, so tool must be the name of a real tool.
func (c *chain) forTool(tool string) []*Handler {
	hooks, ok := c.byTool.Load(tool)
	if !ok {
		hooks, _ = c.byTool.LoadOrStore(tool, c.matching(tool))
	}
	return hooks.([]*Handler)
}

// CheckRequired returns an error unless every required plugin serves.
func (r *Registry) CheckRequired() error {
	t := r.table.Load()
	for _, name := range t.policy.Required {
		if u := t.units[name]; u == nil || !u.Gate().serves() {
			err := wire.Errorf(wire.Unavailable, "required plugin %q is not serving; `plughost show %s` says why", name, name)
			err.Plugin = name
			return err
		}
	}
	return nil
}

// Chains returns each event's hooks in running order.
func (r *Registry) Chains() map[string][]inspect.HookInfo {
	t := r.table.Load()
	chains := make(map[string][]inspect.HookInfo, len(t.chains))
	for event, c := range t.chains {
		for _, h := range c.hooks {
			info := inspect.HookInfo{
				Plugin: h.Plugin(), Version: h.site.Version, Priority: t.priority(h),
				Guard: h.event.Guard, Tools: slices.Clone(h.event.Tools), OnFailure: "fail",
			}
			if h.event.SkipOnFailure {
				info.OnFailure = "skip"
			}
			chains[event] = append(chains[event], info)
		}
	}
	return chains
}

// Listens reports whether any plugin has a hook on event.
func (r *Registry) Listens(event string) bool { return r.table.Load().chains[event] != nil }
