package hotreload

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/depgraph"
	"github.com/plughost/plughost/internal/evidence"
	"github.com/plughost/plughost/internal/hotreload/internal/plan"
	"github.com/plughost/plughost/internal/hotreload/internal/survey"
	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/registry"
	"github.com/plughost/plughost/internal/store"
)

// An entry is all that is known of one plugin name.
type entry struct {
	name       string
	saving     sync.Mutex // orders the writes of the record; taken before Reconciler.mu
	record     store.Record
	saves      int  // under way
	saveFailed bool // the disk has an older record

	// What could run.
	claim     *survey.Claim      // nil without a folder
	described *manifest.Manifest // the folder's last readable manifest
	code      *release           // registered in code
	offer     *release           // what the folder or the code asks for, or else
	offerErr  error              // why that cannot be loaded
	stale     bool               // the folder has changed since the offer was read from it
	lastGood  *release           // it serves, or last served
	request   *request           // a reload or rollback that waits
	edits     edits

	// How it got there.
	deployment     deployment
	deployedConfig []byte                   // the config.json that came with the code that serves
	past           map[string]depgraph.Node // what the versions on the stack need, by digest, once read

	// What does.
	running  *instance
	leaving  []*instance
	move     *move             // its part in a step under way
	unit     *registry.Version // in the table: that of running, or a stand-in
	demanded bool              // it has been called, so it is no longer lazy

	// How it fares.
	crashes                  int // without a healthy minute between
	retryAt                  time.Time
	probationUntil, provenAt time.Time
	trouble                  error // what went wrong on the way to the present version
	lastCrash                error
	succeeded                *evidence.Ledger // the handlers that did in earlier processes of the code that serves
	crashCount               int64
	drained                  atomic.Pointer[time.Duration]
	outcome                  observe.Outcome
	checkpoint               checkpoint

	// As of the last pass.
	verdict    plan.Verdict
	target     *release
	label      label
	secondTry  time.Time // when a restored version will have shown that it works
	hasSettled bool
}

func (r *Reconciler) entryLocked(name string) *entry {
	if e := r.entries[name]; e != nil {
		return e
	}
	record, err := r.store.Record(name)
	if err != nil {
		r.journal(name, nil, inspect.Failed, err.Error())
	}
	return r.addEntryLocked(record)
}

func (r *Reconciler) addEntryLocked(record store.Record) *entry {
	record.Pending = ""
	e := &entry{name: record.Name, record: record, past: map[string]depgraph.Node{}}
	if record.Current != nil {
		e.deployedConfig = record.Current.Config
	}
	r.entries[e.name] = e
	return e
}

// forgetLocked frees what is held for a name that is gone. Its record is read
// from the disk again if the name comes back.
func (r *Reconciler) forgetLocked(e *entry) {
	r.registry.Forget(e.name)
	if e.saves == 0 && !e.saveFailed && !e.record.Disabled {
		delete(r.entries, e.name)
	}
}

func (e *entry) present() bool { return e.claim != nil || e.code != nil }
func (e *entry) alive() bool   { return e.running != nil || e.move != nil || len(e.leaving) > 0 }

// stopping reports whether a process must end before another may start.
func (e *entry) stopping() bool {
	return slices.ContainsFunc(e.leaving, func(old *instance) bool { return !old.overlapped })
}

// unsettled is false while what has failed is tried again in the background.
func (e *entry) unsettled() bool {
	return e.move != nil && (!e.move.step.retry || e.move.switching) || e.verdict.Due || e.stopping() || e.stale
}

// dir returns the author's folder.
func (e *entry) dir() string {
	switch {
	case e.code != nil:
		return ""
	case e.claim != nil:
		return e.claim.Dir
	}
	return e.record.Dir
}

// inForce returns the release that runs, or else the one most likely to, or nil.
func (e *entry) inForce() *release {
	for _, rel := range [...]*release{e.running.itsRelease(), e.target, e.offer, e.lastGood} {
		if rel != nil {
			return rel
		}
	}
	return nil
}

// manifest describes the plugin as well as is known. It may be nil.
func (e *entry) manifest() *manifest.Manifest {
	if rel := e.inForce(); rel != nil {
		return rel.manifest
	}
	return e.described
}

// disabledByLocked says who has disabled a plugin, or returns "".
func (r *Reconciler) disabledByLocked(e *entry) string {
	switch {
	case e.code != nil:
		return ""
	case slices.Contains(r.settings.Disabled, e.name):
		return "plugins.disabled in the settings"
	case e.described != nil && !e.described.Enabled:
		return `"enabled": false in its manifest`
	case e.record.Disabled:
		return "the disable command"
	}
	return ""
}

// wantedLocked returns the release that should run, or nil.
func (r *Reconciler) wantedLocked(e *entry) *release {
	switch {
	case r.dismissedLocked(e) || !e.present() || r.disabledByLocked(e) != "":
		return nil
	case e.request != nil:
		return e.request.release
	case e.running != nil && e.running.saving:
		return e.running.release
	case e.lastGood.usable() && (!e.offer.usable() || e.stale || e.mustAskAgain()):
		return e.lastGood
	case e.offer.usable():
		return e.offer
	}
	return nil
}

// mustAskAgain reports whether the offer is a config that on_reload has refused.
// Starting with it would get round that refusal.
func (e *entry) mustAskAgain() bool {
	return e.running == nil && e.record.RefusedConfig != "" &&
		e.offer.sameCode(e.lastGood) && e.record.RefusedConfig == sum(e.offer.source)
}

func (r *Reconciler) factsLocked(now time.Time) []plan.Fact {
	facts := make([]plan.Fact, 0, len(r.entries))
	for _, e := range r.entries {
		facts = append(facts, r.factLocked(e, now))
	}
	return facts
}

// targetLocked returns the release that a verdict names, or nil.
func (r *Reconciler) targetLocked(e *entry, verdict plan.Verdict) *release {
	for _, rel := range [...]*release{e.lastGood, r.wantedLocked(e)} {
		if rel.planned() == verdict.Target {
			return rel
		}
	}
	return nil
}

func (r *Reconciler) factLocked(e *entry, now time.Time) plan.Fact {
	wanted := r.wantedLocked(e)
	f := plan.Fact{
		Name:     e.name,
		Wanted:   wanted.planned(),
		Running:  e.running.itsRelease().planned(),
		Busy:     e.move != nil || e.stopping() || e.stale && wanted != nil && wanted != e.lastGood,
		Restart:  e.request != nil || e.running.mustRestart(),
		Demanded: e.demanded || e.request != nil || slices.Contains(r.settings.Required, e.name),
		Resting:  now.Before(e.retryAt),
	}
	if e.lastGood.usable() {
		f.Fallback = e.lastGood.planned()
	}
	if e.move != nil {
		f.Becoming = e.move.to.planned()
	}
	for _, old := range e.leaving {
		f.Leaving = append(f.Leaving, old.release.planned())
	}
	return f
}

// refusal says why the offer is not what runs, or returns nil.
func (e *entry) refusal() error {
	switch {
	case e.offerErr != nil:
		return e.offerErr
	case e.offer != nil && e.offer.failure != nil:
		return e.offer.failure
	case e.verdict.Blocked != nil:
		return e.verdict.Blocked
	}
	return e.verdict.Refused
}

// problem is all that is wrong with the plugin, or nil.
func (e *entry) problem() error {
	problems := []error{e.refusal(), e.trouble}
	if e.running != nil {
		problems = append(problems, e.running.Trouble)
	}
	if e.lastGood != nil && e.lastGood != e.offer && e.lastGood.failure != nil {
		problems = append(problems, errors.New("the last good version failed too: "+e.lastGood.failure.Error()))
	}
	if blocked := e.verdict.Blocked; blocked != nil && (e.offerErr != nil || !e.offer.usable()) {
		problems = append(problems, blocked)
	}
	if e.claim != nil && e.claim.Restless != "" {
		problems = append(problems, errors.New(e.claim.Restless+
			` keeps changing, so the folder is not loaded: write such files to data_dir, or list them under "ignore" in the manifest`))
	}
	return errors.Join(problems...)
}

// forgive lets what has failed be tried again.
func (e *entry) forgive() {
	for _, rel := range [...]*release{e.offer, e.lastGood} {
		if rel != nil && rel.failure != nil {
			rel.failure, e.crashes, e.retryAt = nil, 0, time.Time{}
		}
	}
}
