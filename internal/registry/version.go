package registry

import (
	"slices"
	"sync/atomic"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/evidence"
	"github.com/plughost/plughost/internal/loader"
	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/wire"
)

// Version is one version of a plugin as calls see it. A version without functions
// stands in for a plugin that has no process yet, so that its hooks apply from
// the moment its manifest is read.
type Version struct {
	Manifest *manifest.Manifest
	// Evidence is what calls have shown about it.
	Evidence *evidence.Ledger

	registry *Registry
	plugin   *plugin
	info     wire.HandlerInfo // the template for those of its handlers
	handlers atomic.Pointer[handlerSet]
	config   atomic.Pointer[manifest.Config]

	gate     atomic.Uint32
	inflight atomic.Pointer[inflight]
	earlier  []*inflight // cohorts of drains that were given up; under registry.mu
	refusal  string      // under registry.mu

	calls  atomic.Int64
	wanted atomic.Bool
	stuck  atomic.Bool
}

// NewVersion returns a version that is in no table, with its gate at Starting and no
// functions until Bind.
func (r *Registry) NewVersion(m *manifest.Manifest, config *manifest.Config, dataDir string) *Version {
	version := m.Version.String()
	v := &Version{
		Manifest: m,
		Evidence: evidence.NewLedger(r.callAttention),
		registry: r,
		plugin:   r.plugin(m.Name),
		info:     wire.HandlerInfo{Plugin: m.Name, Version: version, DataDir: dataDir, Log: r.observer.LogFunc(m.Name, version)},
	}
	v.config.Store(config)
	v.inflight.Store(new(inflight))
	v.handlers.Store(v.newHandlerSet(nil, loader.Declared{}))
	return v
}

// Placeholder returns a version that holds a plugin's place while it has no process.
// It keeps what previous, which may be nil, declared for the same manifest, so
// that a restart does not change the list of tools.
func (r *Registry) Placeholder(m *manifest.Manifest, previous *Version) *Version {
	v := r.NewVersion(m, nil, "")
	if previous != nil && previous.Manifest == m {
		declared := previous.handlers.Load().declared
		declared.Handlers = nil
		v.handlers.Store(v.newHandlerSet(nil, declared))
	} else if m.Lazy {
		v.handlers.Store(v.newHandlerSet(nil, loader.Expected(m)))
	}
	return v
}

// Bind gives the version the functions of its process.
func (v *Version) Bind(funcs map[string]wire.Func) {
	v.registry.mu.Lock()
	defer v.registry.mu.Unlock()
	v.handlers.Store(v.newHandlerSet(funcs, v.handlers.Load().declared))
}

// Declare replaces the tools and offers that are known only at run time.
func (v *Version) Declare(declared loader.Declared) {
	r := v.registry
	r.mu.Lock()
	defer r.mu.Unlock()
	v.handlers.Store(v.newHandlerSet(v.handlers.Load().funcs, declared))
	if t := r.table.Load(); t.versions[v.plugin.name] == v {
		r.installLocked(newTable(t.versions, t.policy))
	}
}

// IsPlaceholder reports whether v only holds a place.
func (v *Version) IsPlaceholder() bool { return v.config.Load() == nil }

// Has reports whether the version has the named lifecycle handler.
func (v *Version) Has(handler string) bool { return v.handlers.Load().funcs[handler] != nil }

// Health is what calls have found out about a version.
type Health struct {
	Wanted bool // it is idle, and a call waits for it
	Stuck  bool // a handler runs on long after its deadline
}

// Health is cheap, and takes no lock.
func (v *Version) Health() Health {
	return Health{
		Wanted: v.wanted.Load(),
		Stuck:  v.stuck.Load(),
	}
}

// Calls returns how many calls the version has had.
func (v *Version) Calls() int64 { return v.calls.Load() }

// Usage lists the version's tools, and then its offers, without their figures.
func (v *Version) Usage() []inspect.Usage {
	set := v.handlers.Load()
	usage := make([]inspect.Usage, 0, len(set.tools)+len(set.offers))
	for _, h := range slices.Concat(set.tools, set.offers) {
		usage = append(usage, inspect.Usage{Kind: h.kind, Name: h.info.Event, TimeoutMS: observe.Milliseconds(h.info.Timeout)})
	}
	return usage
}

func (v *Version) raise(flag *atomic.Bool) {
	if !flag.Swap(true) {
		v.registry.callAttention()
	}
}
