package registry

import (
	"context"
	"errors"
	"time"

	"github.com/plughost/plughost/internal/wire"
)

const (
	// maxWaiting is how many calls may wait for one plugin.
	maxWaiting = 10_000
	// maxPause is how long a handler's call waits for a plugin that takes none.
	maxPause = 10 * time.Minute
)

// ErrReplaced means that a handler's version left the table before the call got
// in. The handler did not run: look it up again.
var ErrReplaced = errors.New("the handler was replaced")

// errPassedOver means that a hook does not apply to this call after all.
var errPassedOver = errors.New("the hook was passed over")

// admit waits until the call may run in h, and returns its place in the drain
// count. For a tool that is not concurrent it also takes the turn.
func (o *Origin) admit(ctx context.Context, h *Handler) (*inflight, error) {
	if h.turn == nil {
		if seat := h.version.enter(); seat != nil {
			return seat, nil
		}
	} else if o.isInside(h) {
		return nil, h.errorf(wire.Conflict, "tool %s is not concurrent, so it cannot call itself: %s", h, o.path(h.String()))
	}

	ctx, done, err := o.beginWait(ctx, h.version)
	if err != nil {
		return nil, err
	}
	defer done()
	var giveUp <-chan time.Time // a door's call has only its caller's deadline
	for {
		// The turn is never held while waiting at the gate, where it could
		// block a call that a drain depends on.
		if err := h.takeTurn(ctx); err != nil {
			return nil, err
		}
		seat, changed, err := o.tryEnter(h)
		if seat != nil {
			return seat, nil
		}
		h.giveTurn()
		if err != nil {
			return nil, err
		}
		if giveUp == nil && o.caller != nil {
			giveUp = time.After(maxPause)
		}
		if err := h.awaitGate(ctx, changed, giveUp); err != nil {
			return nil, err
		}
	}
}

// awaitGate waits for a change. That is the host's doing, so the timeouts of the
// handlers that wait for this call stand still meanwhile.
func (h *Handler) awaitGate(ctx context.Context, changed <-chan struct{}, giveUp <-chan time.Time) error {
	defer wire.PauseTimeouts(ctx)()
	select {
	case <-changed:
		return nil
	case <-giveUp:
		return h.errorf(wire.Unavailable, "plugin %q was not ready within %s; `plughost show %[1]s` says why", h.Plugin(), maxPause)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// beginWait counts the call among v's waiters. A call from a lifecycle handler
// gets a deadline, since v may be waiting for that very handler.
func (o *Origin) beginWait(ctx context.Context, v *Version) (_ context.Context, done func(), _ error) {
	p := v.plugin
	if p.waiting.Add(1) > maxWaiting {
		p.waiting.Add(-1)
		return nil, nil, v.errorf(wire.Unavailable, "plugin %q already has %d calls waiting; try again later", p.name, maxWaiting)
	}
	cancel := func() {}
	if life := o.task.lifecycle.Load(); life != nil {
		ctx, cancel = context.WithTimeoutCause(ctx, life.patience, v.errorf(wire.Unavailable,
			"plugin %q was not ready within %s, which is as long as a call from %s waits", p.name, life.patience, life.handler))
	}
	return ctx, func() { cancel(); p.waiting.Add(-1) }, nil
}

// tryEnter returns a seat, an error, or a channel that closes when the answer
// may have changed.
func (o *Origin) tryEnter(h *Handler) (seat *inflight, changed <-chan struct{}, err error) {
	r, v := o.task.registry, h.version
	r.mu.Lock()
	defer r.mu.Unlock()

	gate := v.Gate()
	switch {
	case o.version(h.Plugin()) != v:
		return nil, nil, ErrReplaced
	case gate == Open, o.task.isPeer(v), gate == Draining && o.holdsUpADrain():
		return v.enterLocked(), nil, nil
	case h.event != nil && !h.isGuard() && (gate == Refusing || o.mayBeAwaitedBy(v)):
		return nil, nil, errPassedOver
	case gate == Refusing && h.isGuard():
		return nil, nil, h.errorf(wire.Unavailable, "plugin %q guards this call, but is %s", h.Plugin(), v.refusal)
	case gate == Refusing:
		return nil, nil, h.errorf(wire.Unavailable, "plugin %q is %s", h.Plugin(), v.refusal)
	case r.closing && !gate.serves():
		return nil, nil, h.errorf(wire.Unavailable, "plugin %q is not running, and the host is shutting down", h.Plugin())
	case gate == Idle:
		v.raise(&v.wanted)
	}
	return nil, r.changed, nil
}

// holdsUpADrain reports whether some step cannot go on until this call returns:
// it has an ancestor in a draining plugin, or comes from a lifecycle handler.
func (o *Origin) holdsUpADrain() bool {
	for at := o; at.caller != nil; at = at.parent {
		if at.caller.version.Gate() == Draining {
			return true
		}
	}
	return o.task.lifecycle.Load() != nil
}

// mayBeAwaitedBy reports whether v might itself be waiting for this call, so
// that waiting for its hook could only end in a timeout.
func (o *Origin) mayBeAwaitedBy(v *Version) bool {
	gate := v.Gate()
	inLifecycle := gate == Loading || gate == Swapping
	life := o.task.lifecycle.Load()
	if life == nil {
		// on_unload may be joining the background thread that makes this call.
		return inLifecycle && o.task.background == v.plugin
	}
	return inLifecycle || gate != Draining && o.task.registry.table.Load().loadsAfter(v.plugin.name, life.handler.Plugin())
}

func (h *Handler) takeTurn(ctx context.Context) error {
	if h.turn == nil {
		return nil
	}
	select {
	case h.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (h *Handler) giveTurn() {
	if h.turn != nil {
		<-h.turn
	}
}

func (h *Handler) release(seat *inflight) {
	h.giveTurn()
	h.version.leave(seat)
}
