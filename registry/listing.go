package registry

import (
	"encoding/json"
	"slices"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/names"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/manifest"
)

// Callable describes a tool or an offer that can be called from outside.
type Callable struct {
	Plugin, Name string
	// Degraded says that the plugin's last calls were all faults.
	Degraded bool
	// Tool is set for a tool, and Confirm says that its calls need confirmation.
	Tool    *manifest.Tool
	Confirm bool
	// Spec is an offer's entry in the manifest.
	Spec json.RawMessage
}

// List returns what can be called of one kind, such as "tool" or "skill", in load order.
func (r *Registry) List(kind string) (list []Callable) {
	for _, h := range r.table.Load().listing(kind).handlers {
		if h.isListed() {
			list = append(list, r.describe(h))
		}
	}
	return list
}

// Find returns the entry of [Registry.List] that a name means: "plugin/name", or
// a bare name that only one plugin has. The error is a NotFound or a Conflict.
func (r *Registry) Find(kind, name string) (Callable, error) {
	h, err := r.table.Load().listing(kind).index.Resolve(kind, name, (*handler).isListed)
	if err != nil {
		return Callable{}, err
	}
	return r.describe(h), nil
}

func (h *handler) isListed() bool { return !h.isInternal() && h.version.loadGate() != gateRefusing }

func (r *Registry) describe(h *handler) Callable {
	c := Callable{Plugin: h.plugin(), Name: h.info.Event, Degraded: h.version.Evidence.Degraded(), Tool: h.tool}
	if h.tool != nil {
		c.Confirm = r.needsConfirmation(h.tool)
	} else {
		c.Spec = h.offer.Spec
	}
	return c
}

// A listing is what the versions of a table offer of one kind.
type listing struct {
	handlers []*handler // in load order
	index    names.Index[*handler]
}

func (t *table) listing(kind string) listing { return t.listings()[kind] }

func (t *table) list() map[string]listing {
	byKind := map[string]listing{}
	for _, name := range t.order.names {
		set := t.versions[name].handlers.Load()
		for _, h := range slices.Concat(set.tools, set.offers) {
			l := byKind[h.kind]
			l.handlers = append(l.handlers, h)
			l.index.Add(h.fullName, h.info.Event, h)
			byKind[h.kind] = l
		}
	}
	return byKind
}

// Describe adds to a plugin's status how many of its calls run now, and its tools
// and offers, which may be more than its manifest declares.
func (r *Registry) Describe(s *inspect.Status) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p, ok := r.plugins.Load(s.Name); ok {
		for _, v := range p.(*plugin).retiring {
			s.Counts.Running += v.runningLocked()
		}
	}
	v := r.table.Load().versions[s.Name]
	if v == nil {
		return
	}
	s.Counts.Running += v.runningLocked()
	set := v.handlers.Load()
	s.Tools, s.Usage = []string{}, []inspect.Usage{}
	for _, h := range slices.Concat(set.tools, set.offers) {
		s.Usage = append(s.Usage, inspect.Usage{Kind: h.kind, Name: h.info.Event, TimeoutMS: observe.Milliseconds(h.info.Timeout)})
		if h.tool != nil {
			s.Tools = append(s.Tools, h.info.Event)
		}
	}
}
