package hotreload

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/record"
	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/registry"
)

// An instance is a release that has been started. The registry says whether it
// serves. What changes in it is guarded by Reconciler.mu.
type instance struct {
	reconciler *Reconciler
	entry      *entry
	version    *registry.Version
	release    *release
	since      time.Time // when it began to serve

	isCandidate   bool      // it was started as one, and has not been promoted
	pausedUntil   time.Time // of a candidate whose config is out of date
	saving        bool      // it is to be restarted, for a checkpoint
	restartFailed bool      // so it serves on, though it lacks writes
	retiring      bool      // the registry ends it in the background
	stopReason    string    // set once it is to stop with no successor
	by            string    // the caller whose command ends it
	stuck         bool      // it is stopped because a handler would not end
	stateErr      error     // why its on_unload left no state

	// Of its servers that did not start.
	partsErr       error
	partsRetryable bool
	partsRetry     retry
}

// launch starts a process of a move's old or new release. It is in no table yet.
func (m *move) launch(ctx context.Context, rel *release, replaces *loader.Instance) (_ *instance, err error) {
	r, spec := m.step.Reconciler, m.spec(rel)
	r.mu.Lock()
	rejected := m.entry.rejects(rel)
	if r.unlock(); rejected {
		return nil, errRejected
	}
	if spec.DataDir, err = r.store.Dir.DataDir(rel.Name); err != nil {
		return nil, err
	}
	spec.Replaces = replaces
	i := &instance{reconciler: r, entry: m.entry, release: rel}
	i.version, err = r.registry.Start(ctx, r.start, spec, registry.Owner{
		Entered: i.entered, State: func() (registry.SavedState, error) { return m.savedState(rel) }, Unloaded: i.unloaded, Gone: i.gone,
		NewestLacksWrites: func() bool { return r.store.Copies.LacksWrites(rel.Name) },
	})
	if err != nil {
		return nil, err
	}
	i.partsErr, i.partsRetryable = i.version.Instance.Trouble, i.version.Instance.Retryable
	context.AfterFunc(i.version.Instance.SignInLost(), func() { wakeup.Signal(r.passDue) })
	return i, nil
}

// releaseOrNil may be called on a nil instance.
func (i *instance) releaseOrNil() *release {
	if i == nil {
		return nil
	}
	return i.release
}

func (i *instance) hasOnUnload() bool { return i.version.Instance.Handlers[wire.OnUnload] != nil }

// isServer reports whether it runs an MCP server. Those are written to run alone,
// and may save their files at any time up to their exit.
func (i *instance) isServer() bool {
	m := i.version.Manifest
	return i.version.Instance.PID != 0 && (m.MCP != nil || m.Parts != nil)
}

// handsOver reports whether, by default, it gives way to its successor and does not overlap that.
func (i *instance) handsOver() bool { return i.hasOnUnload() || i.isServer() }

// mustRestart is false for a nil instance.
func (i *instance) mustRestart() bool {
	return i != nil && (i.saving || i.version.Health().LacksWrites && !i.restartFailed)
}

// missed returns a granted path that only a new process can open, or "". The instance may be nil.
func (i *instance) missed() string {
	if i == nil || !i.version.Instance.MayMiss() {
		return ""
	}
	return i.version.Health().Missed
}

// stopLocked takes the running instance out of service. The registry retires it
// when the pass puts a placeholder in its place.
func (r *Reconciler) stopLocked(e *entry, reason string, outcome observe.Outcome, force bool) {
	i := e.running()
	if force {
		i.version.Hurry()
	}
	i.retiring, i.stopReason, e.provenAt, e.earlier = true, reason, time.Time{}, i.version.Evidence
	i.enterLocked(observe.Transition{State: inspect.Stopping, Outcome: outcome})
}

func (i *instance) entered(t observe.Transition) {
	r := i.reconciler
	r.mu.Lock()
	defer r.unlock()
	i.enterLocked(t)
	r.publishLocked(slices.Values([]*entry{i.entry}))
}

func (i *instance) enterLocked(t observe.Transition) {
	r, e := i.reconciler, i.entry
	t.Plugin, t.Version, t.By = e.name, cmp.Or(t.Version, i.version.Manifest.Version.String()), i.by
	if i.isCandidate {
		t.Version = i.version.RecordedVersion()
	}
	switch {
	case i.stopReason != "":
		t.Reason = cmp.Or(t.Reason, i.stopReason)
		r.enterLocked(e, t)
	case i.retiring: // it ends beside its successor, and the plugin's status is the successor's
		t.Reason = cmp.Or(t.Reason, i.endReason())
		r.journalLocked(t)
	default:
		e.move.enterLocked(t)
	}
}

func (i *instance) endReason() string {
	if i.isCandidate {
		return "the candidate ends"
	}
	return "the old version ends"
}

// savedState returns the state that the on_load of a release is to get.
func (m *move) savedState(rel *release) (registry.SavedState, error) {
	r, e := m.step.Reconciler, m.entry
	r.mu.Lock()
	defer r.unlock()
	saved := e.record.Current
	if rel.code != nil {
		saved = e.record.Registered
	}
	if saved == nil {
		return registry.SavedState{}, nil
	}
	return m.readStateLocked(saved.State)
}

// readStateLocked gives the lock up while it reads.
func (m *move) readStateLocked(saved *record.State) (state registry.SavedState, err error) {
	defer m.step.store.Records.Keep(saved)()
	m.step.unlocked(func() { state.Value, err = saved.Read() })
	if state.Version = saved.Version(); err != nil && !m.step.force {
		return state, fmt.Errorf("its saved state cannot be read (--force starts it without): %w", err)
	}
	return state, nil
}

// unloaded keeps what its on_unload returned. A hand-over saves it with its outcome.
func (i *instance) unloaded(state registry.SavedState, err error) {
	r, e := i.reconciler, i.entry
	r.mu.Lock()
	defer r.unlock()
	if i.isCandidate {
		return // the state that counts is that of the version that serves
	} else if i.stateErr = err; err != nil {
		return
	}
	kept := record.NewState(state.Value, state.Version)
	if i.release.code != nil {
		e.record.Registered = &record.Version{Version: state.Version, Time: time.Now(), State: kept}
	} else if at := slices.IndexFunc(e.record.Versions(), func(v *record.Version) bool { return v.Digest == i.release.digest }); at >= 0 {
		e.record.Versions()[at].State = kept
	}
	if i.retiring {
		r.saveOrLogLocked(e)
	}
}

// gone forgets an instance that has ended, and is in no table.
func (i *instance) gone() {
	r, e := i.reconciler, i.entry
	r.mu.Lock()
	defer r.unlock()
	e.instances = slices.DeleteFunc(e.instances, func(other *instance) bool { return other == i })
	if !i.retiring {
		return // its step goes on
	}
	reason := cmp.Or(i.stopReason, i.endReason())
	if i.stuck { // only its end tells what it last printed
		e.lastCrash = fmt.Errorf("%s; %w", reason, i.version.Instance.Err())
		reason = e.lastCrash.Error()
	}
	if i.stateErr != nil {
		e.pastError, reason = i.stateErr, reason+"; "+i.stateErr.Error()
	}
	i.enterLocked(observe.Transition{State: inspect.Stopped, Reason: reason})
	wakeup.Signal(r.sweepDue)
	r.passLocked()
}
