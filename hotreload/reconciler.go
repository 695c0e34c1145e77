// Package hotreload decides what should run. It follows the sources of plugins,
// plans in dependency order, keeps each plugin's stack and pin, and restarts or
// rolls back what fails. Package registry carries its decisions out.
//
// It is one of the host's parts, and may change in any release. Programs should
// use package host.
//
// One lock guards what is known of the plugins. Decisions are made under it, in
// passes that touch no disk and run no plugin. What is slow happens beside them:
// one goroutine reads the sources, and each step has another. Calls and status
// requests never take that lock: they read what the last pass has published.
package hotreload

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/hotreload/internal/replica"
	"github.com/plughost/plughost/hotreload/internal/scanner"
	"github.com/plughost/plughost/hotreload/internal/source"
	"github.com/plughost/plughost/internal/oauth"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/registry"
)

// Options configure a [Reconciler].
type Options struct {
	Settings
	// StateDir is the state folder. If it is empty, a temporary one serves until Close.
	StateDir string
	// Try makes a trial's example calls, and returns an error unless all pass.
	// Without it no version has a trial.
	Try func(context.Context, *Trial) error
	// SignInsFrom is another state folder, whose sign-ins are used in place of this one's.
	SignInsFrom string
	// Fleet, if set, keeps what is deployed.
	Fleet fleet.Store
	// Values, if set, has the sign-ins of a fleet, and the evidence of its rollouts.
	Values fleet.Values
	// Tenant, if set, is open for as long as the state folder is locked.
	Tenant Tenant
}

// A Reconciler keeps what runs in one registry in line with what is wanted. It is
// safe for concurrent use.
type Reconciler struct {
	registry  *registry.Registry
	observer  *observe.Observer
	store     *loader.Loader // of its own state folder
	temporary bool           // that folder is deleted by Close
	tenants   []Tenant       // those that are open
	loader    *loader.Loader // of the stored versions: store, or in a trial the real host's
	// start is loader.Start, except in tests in fake time, which can run no process.
	start   func(context.Context, loader.Spec) (*loader.Instance, error)
	try     func(context.Context, *Trial) error
	subject string // in a trial, the plugin that is tried: it runs even if it is lazy, or not enabled

	sources   source.Source // these three, ranked
	memory    *source.Memory
	replica   *replica.Replica // nil if nothing can be deployed
	values    fleet.Values     // may be nil
	scanner   *scanner.Scanner
	announced atomic.Int64 // how often a read of the sources has been asked for

	passDue, readDue, sweepDue, reportDue chan struct{}
	life                                  context.Context // ends when a shutdown is over, or out of time
	end                                   context.CancelFunc
	quit                                  chan struct{} // closed to end the three loops
	tasks                                 sync.WaitGroup
	published                             published
	revisionKey                           string
	member                                membership

	// mu guards the fields below, and all of every entry. Use unlock to release it.
	mu          sync.Mutex
	settings    Settings
	entries     map[string]*entry
	read        int64                // the value of announced that the entries reflect
	reread      map[string]bool      // names to read again, though their claims have not changed
	transitions []observe.Transition // not yet published
	alarm       *time.Timer
	passed      chan struct{} // closed and replaced by each pass
	started     bool          // every plugin has settled once

	rolloutsChecked bool // against the plugins that there are, since the settings last changed

	fleetRevision int64 // that the entries reflect
	knowsFleet    bool  // false while a new host has yet to reach its database

	closing   bool
	reachable map[string]bool // in a shutdown, the plugins that running calls may still need
	retryOnly map[string]bool // those of them that only a retry of a failed call would
	forced    bool            // the shutdown no longer waits for calls
}

// New opens the state folder, and reads the records and the plugin directories.
// Nothing is started before [Reconciler.Run], which must follow.
func New(table *registry.Registry, options Options) (_ *Reconciler, err error) {
	r := &Reconciler{
		registry: table, observer: table.Observer(), try: options.Try, values: options.Values, revisionKey: rand.Text(), temporary: options.StateDir == "",
		passDue: make(chan struct{}, 1), readDue: make(chan struct{}, 1), sweepDue: make(chan struct{}, 1), reportDue: make(chan struct{}, 1), quit: make(chan struct{}),
		settings: options.withDefaults(), entries: map[string]*entry{}, reread: map[string]bool{}, passed: make(chan struct{}),
	}
	if r.temporary {
		if options.StateDir, err = os.MkdirTemp("", "plughost-"); err != nil {
			return nil, err
		}
	}
	if r.store, err = loader.Open(options.StateDir); err != nil {
		return nil, errors.Join(err, r.removeTemporary(options.StateDir))
	}
	if options.SignInsFrom != "" {
		r.store.SignIns = oauth.NewStore(options.SignInsFrom, nil)
	}
	r.loader, r.start = r.store, r.store.Start
	known := r.readRecords()
	if err := r.checkStart(); err != nil {
		return nil, errors.Join(err, r.closeState())
	}
	r.life, r.end = context.WithCancel(context.Background())
	if err := r.openTenants(options); err != nil {
		r.end()
		return nil, errors.Join(err, r.closeState())
	}
	r.alarm = time.NewTimer(time.Hour)
	r.memory = source.NewMemory(r.askForRead)
	r.scanner = scanner.New(scanner.Options{
		Settings: r.settings.forScanner(), Known: known, Changed: r.askForRead, CheckSyntax: r.store.CheckSyntax,
		Warn: func(err error) { r.observer.Logger().Warn().Err(err).Msg("watching the plugin directories") },
	})
	if r.sources = source.Rank(r.memory, r.scanner); r.replica != nil {
		r.sources = source.Rank(r.memory, r.replica, r.scanner)
	}
	r.member.since = time.Now()
	if options.Values != nil {
		r.shareSignIns(options.Values)
	}
	r.member.joined.Store(!r.InFleet())
	return r, nil
}

// Run puts every plugin's hooks in the table, and begins to start the plugins.
func (r *Reconciler) Run() {
	r.readSources()
	wakeup.Signal(r.sweepDue)
	r.tasks.Go(r.decide)
	r.tasks.Go(func() {
		r.whenever(r.readDue, r.readSources)
		r.readSources() // so that nobody is left waiting for one
	})
	r.tasks.Go(func() { r.whenever(r.sweepDue, r.sweep) })
	if r.InFleet() {
		r.tasks.Go(func() { r.replica.Follow(r.life) })
		r.tasks.Go(r.report)
	}
}

// decide makes a pass whenever something may have changed.
func (r *Reconciler) decide() {
	for {
		select {
		case <-r.passDue:
		case <-r.registry.Attention():
		case <-r.alarm.C:
		case <-r.quit:
			return
		}
		r.mu.Lock()
		r.passLocked()
		r.unlock()
	}
}

func (r *Reconciler) whenever(due <-chan struct{}, work func()) {
	for {
		select {
		case <-due:
			work()
		case <-r.quit:
			return
		}
	}
}

// unlock releases the lock, and then writes what was logged under it.
func (r *Reconciler) unlock() {
	r.mu.Unlock()
	r.observer.Flush()
}

func (r *Reconciler) unlocked(work func()) {
	r.unlock()
	defer r.mu.Lock()
	work()
}

// awaitLocked waits for a pass after which done holds, and which knows all that the
// sources have announced so far. It gives the lock up meanwhile.
func (r *Reconciler) awaitLocked(ctx context.Context, done func() bool) error {
	announced := r.announced.Load()
	if r.life.Err() != nil {
		announced = 0 // there may be no more reads
	}
	if r.read >= announced {
		r.passLocked() // otherwise the read ends with one
	}
	for r.read < announced || !done() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		passed := r.passed
		r.unlocked(func() {
			select {
			case <-passed:
			case <-ctx.Done():
			}
		})
	}
	return nil
}

// awaitSettledLocked waits until nothing more is to happen to a plugin.
func (r *Reconciler) awaitSettledLocked(ctx context.Context, e *entry) error {
	return r.awaitLocked(ctx, func() bool { return !e.unsettled() })
}

// Settle waits until no plugin is starting or being replaced.
func (r *Reconciler) Settle(ctx context.Context) error {
	r.mu.Lock()
	defer r.unlock()
	return r.awaitLocked(ctx, func() bool { return r.namesLocked((*entry).unsettled) == nil })
}

func (r *Reconciler) namesLocked(wanted func(*entry) bool) []string {
	return namesOf(r.entries, wanted)
}

// namesOf returns the sorted keys of the values that are wanted.
func namesOf[V any](all map[string]V, wanted func(V) bool) (names []string) {
	for name, value := range all {
		if wanted(value) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
