package hotreload

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/plughost/plughost/internal/record"
	"github.com/plughost/plughost/internal/wire"
)

// A request puts one release in the desired one's place, until it has been tried.
type request struct {
	release *release
	force   bool
	reason  string
	by      string // the caller who asked

	// standing says that it is the fleet's record that asks. It is not queued, and gets no answer.
	standing bool

	// A rollback restores version. Unless it is the fleet's, it has a pin.
	restoring bool
	pin       *record.Pin
	version   record.Version
	unhold    func() // lets version be swept

	// One that nobody asked for also has these.
	cause     error
	suspicion func() *record.Suspicion
	final     bool // the folder holds other code by now, so the version cannot return

	answered bool
	err      error
}

// restores is false for a nil request.
func (req *request) restores() bool { return req != nil && req.restoring }

// automatic is false for a nil request.
func (req *request) automatic() bool { return req != nil && req.cause != nil }

func (e *entry) carriesOut(req *request) bool { return e.move != nil && e.move.request == req }

// Reload loads what a plugin's folder holds, lifts its pin, and restarts it if
// nothing has changed.
func (r *Reconciler) Reload(ctx context.Context, name string, force bool) error {
	if r.isDeployed(name) {
		return r.reloadFleet(ctx, name, force)
	}
	_, before, _ := r.published.find(name)
	r.sources.Refresh(name)
	r.mu.Lock()
	defer r.unlock()
	if e := r.entries[name]; e != nil {
		r.rereadLocked(e) // the environment may have changed
	}
	e, err := r.awaitTurnLocked(ctx, name, force)
	if err != nil {
		return err
	}
	latest, err := e.latest()
	if err != nil {
		return r.errorf(wire.Invalid, name, "plugin %q was not reloaded: %v", name, err)
	}
	e.crashes = 0
	if rolledOut, err := r.reloadRolloutLocked(ctx, e, latest, before, force); rolledOut {
		return err
	}
	return r.askLocked(ctx, e, &request{release: e.intern(latest), reason: reloadReason}, force)
}

const reloadReason = "a reload was asked for"

// awaitTurnLocked returns a plugin that is to run, once no request of its waits.
// A forced request does not wait for that.
func (r *Reconciler) awaitTurnLocked(ctx context.Context, name string, force bool) (*entry, error) {
	if err := r.awaitLocked(ctx, func() bool { e := r.entries[name]; return e == nil || e.reading == 0 && (force || e.request == nil) }); err != nil {
		return nil, err
	}
	e, err := r.findLocked(name)
	if err != nil {
		return nil, err
	}
	if !r.mayRunLocked(e) {
		_, reason := r.whyStoppedLocked(e)
		return nil, r.errorf(wire.Conflict, e.name, "plugin %q is not to run: %s", name, reason)
	}
	return e, nil
}

// askLocked queues a request, and waits for its outcome. A forced one takes the
// place of the one that waits. Once queued, a request stands even if ctx ends.
func (r *Reconciler) askLocked(ctx context.Context, e *entry, req *request, force bool) error {
	if req.force, req.by = force, CallerOf(ctx); force {
		r.hurryLocked(e)
	}
	e.request = req
	if err := r.awaitLocked(ctx, func() bool { return req.answered }); err != nil {
		return err
	}
	return req.err
}

// hurryLocked clears the way for a forced request.
func (r *Reconciler) hurryLocked(e *entry) {
	if e.request != nil && !e.carriesOut(e.request) {
		r.answerLocked(e, e.request, errOvertaken)
	}
	if e.move != nil {
		e.move.step.abort()
	}
	for _, i := range e.instances {
		if i.retiring {
			i.version.Hurry()
		}
	}
}

var errOvertaken = errors.New("a forced request took its place")

// turnDownLocked answers a request that the plan cannot carry out.
func (r *Reconciler) turnDownLocked(e *entry) {
	why := cmp.Or(e.decision.Refused, e.decision.Blocked)
	if why == nil {
		_, reason := r.whyStoppedLocked(e)
		why = errors.New(reason)
	}
	r.answerLocked(e, e.request, why)
}

func (r *Reconciler) answerLocked(e *entry, req *request, err error) {
	if e.request == req {
		e.request = nil
	}
	if req.answered = true; req.unhold != nil {
		req.unhold()
	}
	switch {
	case err == nil:
	case req.automatic():
		e.pastError = unrestored{fmt.Errorf("it failed its probation, but cannot be rolled back: %w", err), req.suspicion().Handlers}
	case req.restores():
		req.err = r.errorf(wire.Conflict, e.name, "cannot roll back %q to %s: %v", e.name, req.version.Version, err)
	default:
		req.err = r.errorf(wire.Conflict, e.name, "plugin %q was not reloaded: %v", e.name, err)
	}
}

func (r *Reconciler) errorf(code wire.Code, plugin string, format string, args ...any) *wire.Error {
	return &wire.Error{Code: code, Message: r.observer.Redact(fmt.Sprintf(format, args...)), Plugin: plugin}
}
