package registry

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/plughost/plughost/depgraph"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/names"
	"github.com/plughost/plughost/internal/wire"
)

// table is an immutable snapshot of where calls go.
type table struct {
	replaced chan struct{}
	policy   Policy
	versions map[string]*Version
	order    loadOrder
	chains   map[string]*chain
	tools    func() names.Index[*handler] // made on first use, as a call by full name needs none

	candidates []*Candidate
	views      sync.Map // see withPicks
}

// loadOrder is shared by tables for as long as no dependency changes.
type loadOrder struct {
	names    []string
	position map[string]int
	optional map[string]bool // some plugin's place depends on this one's version
}

// chain is one event's hooks in running order.
type chain struct {
	hooks    []*handler
	filtered bool     // some hook applies to certain tools only
	byTool   sync.Map // full tool name to the []*handler that apply to it
}

func newTable(versions map[string]*Version, policy Policy) *table {
	t := &table{replaced: make(chan struct{}), policy: policy, versions: versions, order: orderOf(versions), chains: map[string]*chain{}}
	t.tools = sync.OnceValue(t.indexTools)
	t.buildChains(t.order.names)
	return t
}

// with returns the table after swapLocked's changes. Where the load order stands, it
// makes only the chains anew that the changed plugins are or were in.
func (t *table) with(changes map[string]*Version) *table {
	versions, reorders := maps.Clone(t.versions), false
	for name, version := range changes {
		reorders = reorders || !t.order.suits(versions[name], version)
		if versions[name] = version; version == nil {
			delete(versions, name)
		}
	}
	if reorders {
		return newTable(versions, t.policy)
	}
	next := &table{replaced: make(chan struct{}), policy: t.policy, versions: versions, order: t.order, chains: maps.Clone(t.chains)}
	next.tools = sync.OnceValue(next.indexTools)
	members := slices.Collect(maps.Keys(changes))
	for name, version := range changes {
		for _, h := range slices.Concat(t.versions[name].handlers.Load().hooks, version.handlers.Load().hooks) {
			if c := next.chains[h.event.Name]; c != nil {
				delete(next.chains, h.event.Name)
				for _, other := range c.hooks {
					members = append(members, other.plugin())
				}
			}
		}
	}
	slices.SortFunc(members, func(a, b string) int { return t.order.position[a] - t.order.position[b] })
	next.buildChains(slices.Compact(members))
	return next
}

func orderOf(versions map[string]*Version) loadOrder {
	order := loadOrder{position: make(map[string]int, len(versions)), optional: map[string]bool{}}
	nodes := make([]depgraph.Node, 0, len(versions))
	for _, v := range versions {
		nodes = append(nodes, v.Manifest.Node())
		for _, need := range v.Manifest.Needs {
			if need.Optional {
				order.optional[need.Name] = true
			}
		}
	}
	order.names = depgraph.Order(nodes)
	for i, name := range order.names {
		order.position[name] = i
	}
	return order
}

// suits reports whether the order stands when one version replaces another. Either may be nil.
func (o loadOrder) suits(old, next *Version) bool {
	if old == nil || next == nil {
		return false
	}
	was, is := old.Manifest, next.Manifest
	return (!o.optional[is.Name] || was.Version.Compare(is.Version) == 0) &&
		slices.EqualFunc(was.Needs, is.Needs, func(a, b depgraph.Need) bool {
			return a.Name == b.Name && a.Optional == b.Optional && a.Range.String() == b.Range.String()
		})
}

// buildChains makes the chains that the table lacks, from the hooks of plugins given in load order.
func (t *table) buildChains(plugins []string) {
	hooks := map[string][]*handler{}
	for _, name := range plugins {
		v := t.versions[name]
		for _, h := range v.handlers.Load().hooks {
			if t.chains[h.event.Name] == nil && (v.loadGate() != gateRefusing || h.event.Guard) {
				hooks[h.event.Name] = append(hooks[h.event.Name], h)
			}
		}
	}
	for event, hooks := range hooks {
		slices.SortStableFunc(hooks, func(a, b *handler) int { return cmp.Compare(t.priority(b), t.priority(a)) })
		if strings.HasPrefix(event, "after_") || strings.HasPrefix(event, "post_") {
			slices.Reverse(hooks)
		}
		t.chains[event] = &chain{hooks: hooks, filtered: slices.ContainsFunc(hooks, func(h *handler) bool { return h.event.Tools != nil || h.event.Kinds != nil })}
	}
}

func (t *table) priority(h *handler) int {
	if priority, ok := t.policy.Priorities[h.plugin()]; ok {
		return priority
	}
	return h.event.Priority
}

func (c *chain) matching(kind, tool string) []*handler {
	return slices.DeleteFunc(slices.Clone(c.hooks), func(h *handler) bool { return !h.event.AppliesTo(kind, tool) })
}

// forTool remembers its answers, so tool must be the name of a real tool.
func (c *chain) forTool(tool string) []*handler {
	hooks, ok := c.byTool.Load(tool)
	if !ok {
		hooks, _ = c.byTool.LoadOrStore(tool, c.matching(kindTool, tool))
	}
	return hooks.([]*handler)
}

// SetUnjoined says whether the host has yet to learn what its fleet runs, guards included.
func (r *Registry) SetUnjoined(unjoined bool) { r.unjoined.Store(unjoined) }

// CheckRequired returns an error unless every required plugin serves, and the host knows which plugins there are.
func (r *Registry) CheckRequired() error {
	if r.unjoined.Load() {
		return wire.Errorf(wire.Unavailable, "this host has yet to join its fleet")
	}
	t := r.table.Load()
	for _, name := range t.policy.Required {
		if v := t.versions[name]; v == nil || !v.loadGate().serves() {
			err := wire.Errorf(wire.Unavailable, "required plugin %q is not serving; `plughost show %s` says why", name, name)
			if v == nil {
				err.Message = fmt.Sprintf("required plugin %q is disabled, unreadable or not installed; see `plughost list`", name)
			}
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
				Plugin: h.plugin(), Version: h.info.Version, Priority: t.priority(h),
				Guard: h.event.Guard, Tools: slices.Clone(h.event.Tools), Kinds: slices.Clone(h.event.Kinds), OnFailure: "fail",
			}
			if h.event.SkipOnFailure {
				info.OnFailure = "skip"
			}
			chains[event] = append(chains[event], info)
		}
	}
	return chains
}

// Listens reports whether any plugin has a hook on event, if only in its candidate.
func (r *Registry) Listens(event string) bool {
	t := r.table.Load()
	return t.chains[event] != nil || slices.ContainsFunc(t.candidates, func(c *Candidate) bool { return c.Version.handler(wire.HookPrefix+event) != nil })
}
