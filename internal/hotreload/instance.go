package hotreload

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/loader"
	"github.com/plughost/plughost/internal/registry"
	"github.com/plughost/plughost/internal/wire"
)

// drainLimit is how long callers wait for the first try of a drain, and how long
// a forced one waits for cancelled calls to end.
const drainLimit = 2 * time.Second

// An instance is a started release. What changes in it is guarded by Reconciler.mu.
type instance struct {
	*loader.Instance
	unit    *registry.Version
	release *release
	since   time.Time // when it began to serve

	behind     bool  // it lacks files that an older process wrote, and is to be restarted
	saving     bool  // it is to be restarted, for a checkpoint
	parts      retry // for those of its servers that did not start
	mending    bool
	overlapped bool               // it is leaving beside its successor
	stuck      bool               // it is leaving because a handler would not end
	hurry      context.CancelFunc // cancels its calls while it is leaving
}

// itsRelease is nil for a nil instance.
func (i *instance) itsRelease() *release {
	if i == nil {
		return nil
	}
	return i.release
}

func (i *instance) ended() bool {
	select {
	case <-i.Done():
		return true
	default:
		return false
	}
}

// close ends the process. A call that still held one of its handlers looks
// again, so the unit must have left the table.
func (i *instance) close() {
	i.unit.Refuse(string(inspect.Stopped))
	i.Close()
}

// stopLocked takes the running instance out of service. The pass that follows
// puts a stand-in in its place.
func (r *Reconciler) stopLocked(e *entry, reason string, force bool) {
	old := e.running
	e.running, e.provenAt, e.succeeded = nil, time.Time{}, old.unit.Evidence
	r.retireLocked(e, old, reason, force)
}

// retireLocked drains, unloads and ends an instance in the background.
func (r *Reconciler) retireLocked(e *entry, old *instance, reason string, force bool) {
	var patience context.Context
	if patience, old.hurry = context.WithCancel(r.life); force {
		old.hurry()
	}
	e.leaving = append(e.leaving, old)
	enterLocked := func(state inspect.State) {
		if old.overlapped {
			r.journal(e.name, old.unit.Manifest, state, reason)
		} else {
			r.enterLocked(e, old.unit.Manifest, state, reason)
		}
	}
	crashed := old.ended()
	enterLocked(inspect.Stopping)
	if crashed {
		old.unit.Hold()
	} else {
		old.unit.SetGate(registry.Draining)
		enterLocked(inspect.Draining)
	}
	passed := r.passed
	r.wake()
	r.tasks.Go(func() {
		defer old.hurry()
		<-passed // until then it may be in the table
		var unloadErr error
		if !crashed {
			r.drainToTheEnd(patience, e, old)
			r.mu.Lock()
			enterLocked(inspect.Unloading)
			r.mu.Unlock()
			if err := r.unload(r.life, e, old, nil, patience.Err() != nil); err != nil {
				unloadErr = old.lostState(err)
			} else if old.unit.Has(wire.OnUnload) {
				r.saveOrLog(e)
			}
		}
		if old.close(); old.overlapped {
			r.catchUp(e)
		}

		r.mu.Lock()
		defer r.mu.Unlock()
		e.leaving = slices.DeleteFunc(e.leaving, func(other *instance) bool { return other == old })
		if old.stuck { // only its end tells what it last printed
			e.lastCrash = fmt.Errorf("%s; %w", reason, old.Err())
			reason = e.lastCrash.Error()
		}
		if unloadErr != nil {
			e.trouble, reason = unloadErr, reason+"; "+unloadErr.Error()
		}
		enterLocked(inspect.Stopped)
		if !old.overlapped {
			r.notices.post(peerUnloaded, old.unit.Manifest)
		}
		signal(r.sweepDue)
		r.reconcileLocked()
	})
}

// drainToTheEnd waits for an instance's calls, and cancels them once patience ends.
func (r *Reconciler) drainToTheEnd(patience context.Context, e *entry, old *instance) {
	began := time.Now()
	if r.registry.Drain(patience, old.unit) != nil {
		r.cutShort(old)
	}
	e.drained.Store(new(time.Since(began)))
}

// cutShort cancels the calls of draining instances, and leaves them drained.
func (r *Reconciler) cutShort(instances ...*instance) {
	for _, old := range instances {
		old.Abort()
	}
	ctx, cancel := context.WithTimeout(r.life, drainLimit)
	defer cancel()
	if r.registry.Drain(ctx, unitsOf(instances)...) != nil {
		setGates(instances, registry.Swapping)
	}
}

// unload runs on_unload, if there is one, and keeps its state in the record.
func (r *Reconciler) unload(ctx context.Context, e *entry, old *instance, peers registry.Peers, hurried bool) error {
	if !old.unit.Has(wire.OnUnload) {
		return nil
	}
	timeout := old.unit.Manifest.Timeout
	if hurried {
		timeout = min(timeout, wire.Grace)
	}
	state, err := old.unit.Unload(ctx, peers, timeout)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	keepState(&e.record, old.release, state)
	return nil
}

func (i *instance) lostState(cause error) error {
	return fmt.Errorf("version %s left no state, so the last saved one stands: %w", i.unit.Manifest.Version, cause)
}

func unitsOf(instances []*instance) (units []*registry.Version) {
	for _, i := range instances {
		units = append(units, i.unit)
	}
	return units
}

func setGates(instances []*instance, gate registry.Gate) {
	for _, i := range instances {
		i.unit.SetGate(gate)
	}
}
