package hotreload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/store"
	"github.com/plughost/plughost/internal/wire"
)

// shortestDigest keeps a mistyped version from matching a digest.
const shortestDigest = 6

// A request puts one release in the offer's place, until it has been tried.
type request struct {
	release *release
	force   bool
	reason  string

	// A rollback has a pin, and restores version.
	pin     *store.Pin
	version store.Version
	letGo   func() // lets version be swept

	// One that nobody asked for also has these.
	cause     error
	suspicion func() *store.Suspicion

	answered bool
	err      error
}

// restores is false for a nil request.
func (req *request) restores() bool { return req != nil && req.pin != nil }

// automatic is false for a nil request.
func (req *request) automatic() bool { return req != nil && req.cause != nil }

func (e *entry) carriesOut(req *request) bool { return e.move != nil && e.move.request == req }

// Reload loads what a plugin's folder holds, lifts its pin, and restarts it if
// nothing has changed.
func (r *Reconciler) Reload(ctx context.Context, name string, force bool) error {
	r.survey.Refresh(name)
	r.mu.Lock()
	defer r.mu.Unlock()
	e, err := r.awaitTurnLocked(ctx, name, force)
	if err != nil {
		return err
	}
	rel := e.code
	if rel == nil {
		if rel, err = r.folderReleaseLocked(e); err != nil {
			return r.errorf(wire.Invalid, e, "plugin %q was not reloaded: %v", name, err)
		}
	}
	e.crashes = 0
	return r.askLocked(ctx, e, &request{release: e.intern(rel), reason: "a reload was asked for"}, force)
}

// Rollback cancels the upgrade that is on its way, or else restores the last
// replaced version, or the one that to names.
func (r *Reconciler) Rollback(ctx context.Context, name, to string, force bool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	e, err := r.awaitTurnLocked(ctx, name, force)
	if err != nil {
		return err
	}
	if e.cancels(to) {
		return r.cancelUpgradeLocked(ctx, e, force)
	}
	version, err := r.chooseLocked(e, to)
	if err != nil {
		return err
	}
	req, err := r.rollbackRequestLocked(e, version)
	if err != nil {
		return r.errorf(wire.Conflict, e, "cannot roll back %q to %s: %v", name, version.Version, err)
	}
	return r.askLocked(ctx, e, req, force)
}

// Diff lists the files that a rollback to the same version would change.
func (r *Reconciler) Diff(name, to string) ([]inspect.Change, error) {
	r.mu.Lock()
	e, err := r.findLocked(name)
	var version store.Version
	if err == nil && e.cancels(to) {
		version = *e.record.Current
	} else if err == nil {
		version, err = r.chooseLocked(e, to)
	}
	if err != nil {
		r.mu.Unlock()
		return nil, err
	}
	current := *e.record.Current
	defer r.store.Hold(current.Digest)()
	defer r.store.Hold(version.Digest)()
	r.mu.Unlock()

	changes, err := r.loader.Diff(current.Digest, version.Digest)
	if sum(current.Config) != sum(version.Config) {
		changes = append(changes, inspect.Change{Path: "config.json", Kind: "changed"})
	}
	return changes, err
}

func (r *Reconciler) chooseLocked(e *entry, to string) (store.Version, error) {
	stack := e.record.Stack
	if e.code != nil || len(stack) == 0 {
		return store.Version{}, r.errorf(wire.Conflict, e, "plugin %q has nothing left to roll back to", e.name)
	}
	at := slices.IndexFunc(stack, func(v store.Version) bool { return isNamed(v, to) })
	if at >= 0 {
		return stack[at], nil
	}
	var kept []string
	for _, v := range stack {
		kept = append(kept, fmt.Sprintf("%s (%.12s)", v.Version, v.Digest))
	}
	return store.Version{}, r.errorf(wire.NotFound, e, "plugin %q cannot roll back to %q; it keeps %s", e.name, to, strings.Join(kept, ", "))
}

// isNamed reports whether to is empty, the version's number or the start of its digest.
func isNamed(v store.Version, to string) bool {
	return to == "" || v.Version == strings.TrimPrefix(to, "v") || len(to) >= shortestDigest && strings.HasPrefix(v.Digest, to)
}

func (r *Reconciler) rollbackRequestLocked(e *entry, version store.Version) (*request, error) {
	rel, err := r.recallLocked(e, version)
	if err != nil {
		return nil, err
	}
	return &request{
		release: rel, version: version, reason: "it was rolled back" + takesBack(e.record.Current.Config, version.Config), letGo: r.store.Hold(version.Digest),
		pin: e.pinFolder(),
	}, nil
}

// pinFolder returns a pin against what the folder holds.
func (e *entry) pinFolder() *store.Pin {
	return &store.Pin{Files: e.claim.Files, ConfigSum: sum(e.claim.Config), Config: e.claim.Config}
}

// awaitTurnLocked returns a plugin that is to run, once no request of its waits.
// A forced request does not wait for that.
func (r *Reconciler) awaitTurnLocked(ctx context.Context, name string, force bool) (*entry, error) {
	if err := r.awaitLocked(ctx, func() bool { e := r.entries[name]; return force || e == nil || e.request == nil }); err != nil {
		return nil, err
	}
	e, err := r.findLocked(name)
	if err != nil {
		return nil, err
	}
	if !e.present() || r.closing || r.disabledByLocked(e) != "" {
		_, reason := r.whyStoppedLocked(e)
		return nil, r.errorf(wire.Conflict, e, "plugin %q is not to run: %s", name, reason)
	}
	return e, nil
}

// askLocked queues a request, and waits for its outcome. A forced one takes the
// place of the one that waits. Once queued, a request stands even if ctx ends.
func (r *Reconciler) askLocked(ctx context.Context, e *entry, req *request, force bool) error {
	if req.force = force; force {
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
		e.move.step.cut()
	}
	for _, old := range e.leaving {
		old.hurry()
	}
}

var errOvertaken = errors.New("a forced request took its place")

// turnDownLocked answers a request that the plan cannot carry out.
func (r *Reconciler) turnDownLocked(e *entry) {
	why := cmp.Or(e.verdict.Refused, e.verdict.Blocked)
	if why == nil {
		_, reason := r.whyStoppedLocked(e)
		why = errors.New(reason)
	}
	r.answerLocked(e, e.request, why)
}

// answerLocked gives a move's request its answer, unless it is to be tried again.
func (m *move) answerLocked(err error, superseded bool) {
	r, e := m.step.Reconciler, m.entry
	failure, _ := errors.AsType[moveError](err)
	switch {
	case m.request == nil:
	case err == nil || failure.move == m && !superseded:
		r.answerLocked(e, m.request, err)
	case e.request != m.request:
		r.answerLocked(e, m.request, errOvertaken)
	}
}

func (r *Reconciler) answerLocked(e *entry, req *request, err error) {
	if e.request == req {
		e.request = nil
	}
	if req.answered = true; req.letGo != nil {
		req.letGo()
	}
	switch {
	case err == nil:
	case req.automatic():
		e.trouble = unrestored{fmt.Errorf("it failed its probation, but cannot be rolled back: %w", err), req.suspicion().Handlers}
	case req.restores():
		req.err = r.errorf(wire.Conflict, e, "cannot roll back %q to %s: %v", e.name, req.version.Version, err)
	default:
		req.err = r.errorf(wire.Conflict, e, "plugin %q was not reloaded: %v", e.name, err)
	}
}

func (r *Reconciler) errorf(code wire.Code, e *entry, format string, args ...any) *wire.Error {
	return &wire.Error{Code: code, Message: r.observer.Redact(fmt.Sprintf(format, args...)), Plugin: e.name}
}
