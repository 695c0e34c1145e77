// Package hotreload keeps what runs in line with what is wanted. It follows the
// plugin folders, and owns every lifecycle transition.
//
// One loop plans. Whatever is slow happens in a step, on a goroutine of its own,
// and no name is in two steps at once.
package hotreload

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/depgraph"
	"github.com/plughost/plughost/internal/hotreload/internal/survey"
	"github.com/plughost/plughost/internal/loader"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/registry"
	"github.com/plughost/plughost/internal/store"
	"github.com/plughost/plughost/internal/wire"
)

// Settings are the operator's say in what runs. No duration has a default here.
type Settings struct {
	Dirs               []string
	ManualScan         bool
	Disabled, Required []string
	Debounce, Rescan   time.Duration
	Probation          time.Duration
	Sandbox            loader.Sandbox
}

func (s Settings) survey() survey.Settings {
	return survey.Settings{Dirs: s.Dirs, Manual: s.ManualScan, Debounce: s.Debounce, Rescan: s.Rescan}
}

// Reconciler is safe for concurrent use.
type Reconciler struct {
	store    *store.Store
	loader   *loader.Loader
	registry *registry.Registry
	observer *observe.Observer
	survey   *survey.Survey
	notices  *notices
	syntax   loader.SyntaxChecker
	try      TrialFunc // nil in the reconciler of a trial

	// startInstance is Loader.Start, except in tests in fake time, which can run no process.
	startInstance func(*loader.Loader, context.Context, loader.Spec) (*loader.Instance, error)

	due, sweepDue chan struct{}
	life          context.Context // ends when a shutdown is over, or out of time
	end           context.CancelFunc
	quit          chan struct{}
	tasks         sync.WaitGroup

	// mu guards the fields below, and all of every entry. No plugin's code runs
	// under it, and nothing is written to disk.
	mu       sync.Mutex
	settings Settings
	entries  map[string]*entry
	alarm    *time.Timer
	passed   chan struct{} // closed and replaced by each pass
	started  bool          // every plugin has settled once

	closing   bool
	reachable map[string]bool // in a shutdown, the plugins that running calls may still need
	standby   map[string]bool // those of them that only a retry of a failed call would
	forced    bool            // the shutdown no longer waits for calls
}

// New reads the records and the plugin folders. Nothing is started before Run.
func New(state *store.Store, table *registry.Registry, settings Settings, try TrialFunc) *Reconciler {
	r := &Reconciler{
		store: state, loader: loader.New(state), registry: table, observer: table.Observer(), notices: newNotices(table), try: try,
		startInstance: (*loader.Loader).Start,
		due:           make(chan struct{}, 1), sweepDue: make(chan struct{}, 1), quit: make(chan struct{}),
		settings: settings, entries: map[string]*entry{}, alarm: time.NewTimer(time.Hour), passed: make(chan struct{}),
	}
	r.life, r.end = context.WithCancel(context.Background())
	r.survey = survey.New(survey.Options{
		Settings: settings.survey(),
		Known:    r.readRecords(),
		Changed:  r.wake,
		Warn:     func(err error) { table.Observer().Logger().Warn().Err(err).Msg("watching the plugin directories") },
	})
	return r
}

// readRecords makes an entry of each record, and returns what each folder last held.
func (r *Reconciler) readRecords() map[string]survey.Identity {
	records, damaged := r.store.Records()
	for _, err := range damaged {
		r.journal("", nil, inspect.Failed, err.Error())
	}
	known := map[string]survey.Identity{}
	for _, record := range records {
		if r.addEntryLocked(record); record.Current != nil {
			version, _ := depgraph.ParseVersion(record.Current.Version) // it only ranks folders
			known[record.Dir] = survey.Identity{Name: record.Name, Version: version}
		}
	}
	return known
}

// Run puts every plugin's hooks in the table, and begins to start the plugins.
func (r *Reconciler) Run() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reconcileLocked()
	signal(r.sweepDue)
	r.tasks.Go(r.loop)
	r.tasks.Go(r.sweep)
	r.tasks.Go(func() { r.notices.deliver(r.life) })
}

func (r *Reconciler) loop() {
	for {
		select {
		case <-r.due:
		case <-r.registry.Attention():
		case <-r.alarm.C:
		case <-r.quit:
			return
		}
		r.mu.Lock()
		r.reconcileLocked()
		r.mu.Unlock()
	}
}

func (r *Reconciler) wake() { signal(r.due) }

func signal(due chan<- struct{}) {
	select {
	case due <- struct{}{}:
	default:
	}
}

// awaitLocked makes a pass, and waits for one after which done holds. It gives
// the lock up meanwhile.
func (r *Reconciler) awaitLocked(ctx context.Context, done func() bool) error {
	r.reconcileLocked()
	for !done() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		passed := r.passed
		r.mu.Unlock()
		select {
		case <-passed:
		case <-ctx.Done():
		}
		r.mu.Lock()
	}
	return nil
}

// Configure applies new settings. Calls must not overlap each other or Close.
func (r *Reconciler) Configure(settings Settings) {
	r.survey.Configure(settings.survey())
	r.mu.Lock()
	defer r.mu.Unlock()
	old := r.settings
	r.settings = settings
	for _, e := range r.entries {
		if termsOf(old.Sandbox, e.name) != termsOf(settings.Sandbox, e.name) {
			r.reviewLocked(e)
		}
	}
	r.reconcileLocked()
}

// Settle waits until no plugin is starting or being replaced.
func (r *Reconciler) Settle(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.awaitLocked(ctx, func() bool { return r.namesLocked((*entry).unsettled) == nil })
}

// Ready returns an error until every plugin has settled once, and while a guard is down.
func (r *Reconciler) Ready() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.started {
		return r.checkGuardsLocked()
	}
	starting := r.namesLocked(func(e *entry) bool { return !e.hasSettled })
	return wire.Errorf(wire.Unavailable, "still starting: %s", strings.Join(starting, ", "))
}

func (r *Reconciler) namesLocked(holds func(*entry) bool) (names []string) {
	for name, e := range r.entries {
		if holds(e) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
