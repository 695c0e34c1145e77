package registry

import (
	"cmp"
	"fmt"
	"maps"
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
	versions map[string]*Version
	order    loadOrder
	chains   map[string]*chain
	listing  func() *listing // made on first use, as a call by full name needs none
}

// loadOrder is shared by tables for as long as no dependency changes.
type loadOrder struct {
	names    []string
	position map[string]int
	optional map[string]bool // some plugin's place depends on this one's version
}

// listing is what all versions offer, in load order.
type listing struct {
	tools, offers []*Handler
	bare          map[string][]*Handler // tools by their name without the plugin
}

// chain is one event's hooks in running order.
type chain struct {
	hooks    []*Handler
	filtered bool     // some hook applies to certain tools only
	byTool   sync.Map // full tool name to the []*Handler that apply to it
}

func newTable(versions map[string]*Version, policy Policy) *table {
	t := &table{replaced: make(chan struct{}), policy: policy, versions: versions, order: orderOf(versions), chains: map[string]*chain{}}
	t.listing = sync.OnceValue(t.list)
	t.link(t.order.names)
	return t
}

// with returns the table after Swap's changes. Where the load order stands, it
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
	next.listing = sync.OnceValue(next.list)
	members := slices.Collect(maps.Keys(changes))
	for name, version := range changes {
		for _, h := range slices.Concat(t.versions[name].handlers.Load().hooks, version.handlers.Load().hooks) {
			if c := next.chains[h.event.Name]; c != nil {
				delete(next.chains, h.event.Name)
				for _, other := range c.hooks {
					members = append(members, other.Plugin())
				}
			}
		}
	}
	slices.SortFunc(members, func(a, b string) int { return t.order.position[a] - t.order.position[b] })
	next.link(slices.Compact(members))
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

// link makes the chains that the table lacks, from the hooks of plugins given in load order.
func (t *table) link(names []string) {
	hooks := map[string][]*Handler{}
	for _, name := range names {
		v := t.versions[name]
		for _, h := range v.handlers.Load().hooks {
			if t.chains[h.event.Name] == nil && (v.Gate() != Refusing || h.event.Guard) {
				hooks[h.event.Name] = append(hooks[h.event.Name], h)
			}
		}
	}
	for event, hooks := range hooks {
		slices.SortStableFunc(hooks, func(a, b *Handler) int { return cmp.Compare(t.priority(b), t.priority(a)) })
		if strings.HasPrefix(event, "after_") || strings.HasPrefix(event, "post_") {
			slices.Reverse(hooks)
		}
		t.chains[event] = &chain{hooks: hooks, filtered: slices.ContainsFunc(hooks, func(h *Handler) bool { return h.event.Tools != nil || h.event.Kinds != nil })}
	}
}

func (t *table) list() *listing {
	l := &listing{bare: map[string][]*Handler{}}
	for _, name := range t.order.names {
		has := t.versions[name].handlers.Load()
		l.tools, l.offers = append(l.tools, has.tools...), append(l.offers, has.offers...)
		for _, h := range has.tools {
			l.bare[h.Tool.Name] = append(l.bare[h.Tool.Name], h)
		}
	}
	return l
}

func (t *table) priority(h *Handler) int {
	if priority, ok := t.policy.Priorities[h.Plugin()]; ok {
		return priority
	}
	return h.event.Priority
}

func (t *table) loadsAfter(name, other string) bool {
	return t.order.position[name] > t.order.position[other]
}

func (c *chain) matching(kind, tool string) []*Handler {
	return slices.DeleteFunc(slices.Clone(c.hooks), func(h *Handler) bool { return !h.event.Sees(kind, tool) })
}

// forTool remembers its answers, so tool must be the name of a real tool.
func (c *chain) forTool(tool string) []*Handler {
	hooks, ok := c.byTool.Load(tool)
	if !ok {
		hooks, _ = c.byTool.LoadOrStore(tool, c.matching("", tool))
	}
	return hooks.([]*Handler)
}

// CheckRequired returns an error unless every required plugin serves.
func (r *Registry) CheckRequired() error {
	t := r.table.Load()
	for _, name := range t.policy.Required {
		if v := t.versions[name]; v == nil || !v.Gate().serves() {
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
				Plugin: h.Plugin(), Version: h.site.Version, Priority: t.priority(h),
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

// Listens reports whether any plugin has a hook on event.
func (r *Registry) Listens(event string) bool { return r.table.Load().chains[event] != nil }
