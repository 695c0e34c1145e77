package registry

import (
	"context"
	"os"
	"sync"
	"sync/atomic"

	"github.com/plughost/plughost/internal/evidence"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/manifest"
)

// A Version is one started process of a plugin, as calls see it. Inside this
// package one without an Instance is a [Placeholder] in the table.
type Version struct {
	Manifest *manifest.Manifest
	Instance *loader.Instance
	// Evidence is what calls have shown about it.
	Evidence *evidence.Ledger

	registry *Registry
	plugin   *plugin
	owner    Owner
	info     wire.HandlerInfo // the template for those of its handlers
	handlers atomic.Pointer[handlerSet]
	config   atomic.Pointer[manifest.Config]

	beside atomic.Bool            // it is loaded, and neither serves nor is retired: a candidate, or about to be
	alias  atomic.Pointer[string] // see RecordedVersion

	gate     atomic.Uint32
	inflight atomic.Pointer[inflight]
	renewal  *renewal // nil unless it is confined, and was granted paths

	drainCtx context.Context // how long its retirement waits for calls
	hurry    context.CancelFunc
	watcher  sync.WaitGroup

	calls                        atomic.Int64
	backgroundWrites             atomic.Int64 // see background.go
	replayRun                    atomic.Pointer[replayRun]
	demanded, stuck, lacksWrites atomic.Bool
	closed                       atomic.Bool // the registry has ended its process

	// These are guarded by Registry.mu.
	stragglers []*inflight // the calls of drains that were given up
	refusal    string      // completes "plugin NAME is ..."
	crash      error       // how its process had ended before it was closed
	lost       error
}

// An Owner is whoever has started a version. It keeps the version's state, and is
// told what becomes of it. No function is called under a lock, and any may be nil.
type Owner struct {
	// State returns what on_load is to get.
	State func() (SavedState, error)
	// Unloaded takes what on_unload has returned, or why the version had to go without.
	Unloaded func(SavedState, error)
	// NewestLacksWrites reports whether an older process of the plugin has written files
	// that the newest has not got.
	NewestLacksWrites func() bool
	// Entered is told of the transitions that Replace and a retirement make. One
	// has a reason only where the registry knows more than the owner.
	Entered func(observe.Transition)
	// Gone is told, once, that the process has ended and is in no table.
	Gone func()
}

func (o Owner) withDefaults() Owner {
	if o.State == nil {
		o.State = func() (SavedState, error) { return SavedState{}, nil }
	}
	if o.Unloaded == nil {
		o.Unloaded = func(SavedState, error) {}
	}
	if o.NewestLacksWrites == nil {
		o.NewestLacksWrites = func() bool { return false }
	}
	if o.Entered == nil {
		o.Entered = func(observe.Transition) {}
	}
	if o.Gone == nil {
		o.Gone = func() {}
	}
	return o
}

// Start starts a process with start, which is a [loader.Loader.Start], and joins it to
// the registry's calls and logs. It is for the functions of a [Change]: the version
// takes no call until [Registry.Replace] has loaded it, and Replace ends it if it fails.
func (r *Registry) Start(ctx context.Context, start func(context.Context, loader.Spec) (*loader.Instance, error), spec loader.Spec, owner Owner) (_ *Version, err error) {
	if spec.Config == nil {
		if spec.Config, err = spec.Manifest.ParseConfig(manifest.ConfigFileName, nil, os.LookupEnv); err != nil {
			return nil, err
		}
	}
	v := r.newVersion(spec.Manifest, spec.Config, spec.DataDir)
	spec.Declare, spec.Ask, spec.Log, spec.Secrets = v.declare, v.background(), v.info.Log, &r.observer.Secrets
	if v.Instance, err = start(ctx, spec); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	v.owner = owner.withDefaults()
	v.handlers.Store(v.newHandlerSet(v.Instance.Handlers, v.handlers.Load().declared))
	v.drainCtx, v.hurry = context.WithCancel(r.life)
	v.watchGrants()
	v.watcher.Go(func() {
		<-v.Instance.Done()
		v.awaitRestart()
		r.callAttention()
	})
	return v, nil
}

// newVersion returns a version that is in no table, with its gate at gateStarting and no functions.
func (r *Registry) newVersion(m *manifest.Manifest, config *manifest.Config, dataDir string) *Version {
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

// declare replaces the tools and offers that are known only at run time.
func (v *Version) declare(declared loader.Declared) {
	r := v.registry
	r.mu.Lock()
	defer r.mu.Unlock()
	v.handlers.Store(v.newHandlerSet(v.handlers.Load().funcs, declared))
	if t := r.table.Load(); t.versions[v.plugin.name] == v || v.isCandidate() {
		r.installLocked(newTable(t.versions, t.policy))
	}
}

func (v *Version) ended() bool { return v.Instance.Err() != nil }

// Health is what has happened to a version. [Registry.Attention] signals a change
// of all but the counts.
type Health struct {
	Crash error // how its process has ended, if nobody asked it to
	Lost  error // why it cannot serve again, after a Replace that failed
	Stuck bool  // a handler runs on long after its deadline
	// LacksWrites says that an older process wrote files as it ended, which only a restart gives to this one.
	LacksWrites bool
	// Missed is a granted path that only a new process can open. Calls wait for that, or for [Version.ServeOn].
	Missed         string
	Calls, Running int64
}

// Health returns what has happened to the version so far.
func (v *Version) Health() Health {
	v.registry.mu.Lock()
	defer v.registry.mu.Unlock()
	h := Health{Crash: v.crash, Lost: v.lost, Stuck: v.stuck.Load(), LacksWrites: v.lacksWrites.Load(), Calls: v.calls.Load(), Running: v.runningLocked()}
	if v.renewal != nil {
		h.Missed = v.renewal.missed.Path
	}
	if !v.closed.Load() {
		h.Crash = v.Instance.Err()
	}
	return h
}

func (v *Version) raise(flag *atomic.Bool) {
	if !flag.Swap(true) {
		v.registry.callAttention()
	}
}
