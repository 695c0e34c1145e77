package registry

import (
	"encoding/json"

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
	for _, h := range r.table.Load().callables(kind) {
		if h.isInternal() || h.version.loadGate() == gateRefusing {
			continue
		}
		c := Callable{Plugin: h.plugin(), Name: h.info.Event, Degraded: h.version.Evidence.Degraded(), Tool: h.tool}
		if h.tool != nil {
			c.Confirm = r.needsConfirmation(h.tool)
		} else {
			c.Spec = h.offer.Spec
		}
		list = append(list, c)
	}
	return list
}

// callables returns the tools or offers of one kind, in load order.
func (t *table) callables(kind string) (found []*handler) {
	for _, name := range t.order.names {
		for _, h := range t.versions[name].handlers.Load().callables {
			if h.kind == kind {
				found = append(found, h)
			}
		}
	}
	return found
}

func (t *table) indexTools() (index names.Index[*handler]) {
	for _, h := range t.callables(kindTool) {
		index.Add(h.fullName, h.tool.Name, h)
	}
	return index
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
		if c := p.(*plugin).candidate.Load(); c != nil {
			s.Counts.Running += c.Version.runningLocked()
		}
	}
	v := r.table.Load().versions[s.Name]
	if v == nil {
		return
	}
	s.Counts.Running += v.runningLocked()
	s.Tools, s.Usage = []string{}, []inspect.Usage{}
	for _, h := range v.handlers.Load().callables {
		s.Usage = append(s.Usage, inspect.Usage{Kind: h.kind, Name: h.info.Event, TimeoutMS: observe.Milliseconds(h.info.Timeout)})
		if h.tool != nil {
			s.Tools = append(s.Tools, h.info.Event)
		}
	}
}
