package registry

import (
	"sync/atomic"
	"time"

	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/manifest"
)

// faultsToDegrade is how many faults in a row make a unit degraded.
const faultsToDegrade = 3

// Unit is one version of a plugin as calls see it. A unit without functions
// stands in for a plugin that has no process yet, so that its hooks apply from
// the moment its manifest is read.
type Unit struct {
	Manifest *manifest.Manifest

	registry *Registry
	plugin   *plugin
	site     wire.Site // the template for its handlers' sites
	funcs    map[string]wire.Func
	handlers map[string]*Handler
	config   atomic.Pointer[manifest.Config]

	gate    atomic.Uint32
	cohort  atomic.Pointer[cohort]
	earlier []*cohort // cohorts of drains that were given up; under registry.mu
	refusal string    // under registry.mu

	streak  atomic.Int32 // faults in a row
	tripped atomic.Bool
	wanted  atomic.Bool
	stuck   atomic.Bool
}

// Handler is one tool, hook or lifecycle handler of a unit.
type Handler struct {
	// Tool and FullName, which is plugin/tool, are set for tools.
	Tool     *manifest.Tool
	FullName string

	unit  *Unit
	key   string
	event *manifest.Event // set for hooks
	turn  turn            // set for tools that are not concurrent
	fn    wire.Func
	site  wire.Site
}

// Plugin returns the name of the plugin that h belongs to.
func (h *Handler) Plugin() string { return h.site.Plugin }

func (h *Handler) isGuard() bool { return h.event != nil && h.event.Guard }

// String names h in errors.
func (h *Handler) String() string {
	if h.Tool != nil {
		return h.FullName
	}
	return h.site.Plugin + ":" + h.site.Event
}

// Running is what a started plugin brings to its unit.
type Running struct {
	Funcs   map[string]wire.Func
	Config  *manifest.Config
	DataDir string
}

// NewUnit returns a unit that is in no table, with its gate at Starting.
func (r *Registry) NewUnit(m *manifest.Manifest, running Running) *Unit {
	version := m.Version.String()
	u := &Unit{
		Manifest: m,
		registry: r,
		plugin:   r.plugin(m.Name),
		site:     wire.Site{Plugin: m.Name, Version: version, DataDir: running.DataDir, Log: r.LogFunc(m.Name, version)},
		funcs:    running.Funcs,
		handlers: make(map[string]*Handler, len(m.Events)+len(m.Tools)),
	}
	u.config.Store(running.Config)
	u.cohort.Store(newCohort(closed))

	for i := range m.Events {
		event := &m.Events[i]
		h := u.newHandler(wire.HookPrefix, event.Name, event.Timeout)
		h.event = event
		u.handlers[h.key] = h
	}
	for i := range m.Tools {
		tool := &m.Tools[i]
		h := u.newHandler(wire.ToolPrefix, tool.Name, tool.Timeout)
		h.Tool, h.FullName = tool, m.Name+"/"+tool.Name
		if !tool.Concurrent {
			h.turn = u.plugin.turn(tool.Name)
		}
		u.handlers[h.key] = h
	}
	return u
}

func (u *Unit) newHandler(prefix, name string, timeout time.Duration) *Handler {
	h := &Handler{unit: u, key: prefix + name, fn: u.funcs[prefix+name], site: u.site}
	h.site.Event, h.site.Timeout, h.site.Owner = name, timeout, h
	return h
}

// Has reports whether the unit has the named lifecycle handler.
func (u *Unit) Has(handler string) bool { return u.funcs[handler] != nil }

// Health is what calls have found out about a unit.
type Health struct {
	Wanted   bool // it is idle, and a call waits for it
	Degraded bool // its last calls were all faults
	Tripped  bool // it has been degraded at some time
	Stuck    bool // a handler runs on long after its deadline
}

// Health is cheap, and takes no lock.
func (u *Unit) Health() Health {
	return Health{
		Wanted:   u.wanted.Load(),
		Degraded: u.streak.Load() >= faultsToDegrade,
		Tripped:  u.tripped.Load(),
		Stuck:    u.stuck.Load(),
	}
}

func (u *Unit) noteSuccess() {
	if u.streak.Load() != 0 && u.streak.Swap(0) >= faultsToDegrade {
		u.registry.callAttention()
	}
}

func (u *Unit) noteFault() {
	u.plugin.faults.Add(1)
	if u.streak.Add(1) == faultsToDegrade {
		u.tripped.Store(true)
		u.registry.callAttention()
	}
}

func (u *Unit) raise(flag *atomic.Bool) {
	if !flag.Swap(true) {
		u.registry.callAttention()
	}
}
