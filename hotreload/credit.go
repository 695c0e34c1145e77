package hotreload

import (
	"context"
	"time"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/record"
)

// This file says who a transition is credited to, and which are routine.

type callerKey struct{}

// WithCaller returns a context whose commands are credited to the caller of this name.
func WithCaller(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, callerKey{}, name)
}

// CallerOf returns the name that [WithCaller] has put in a context, or "".
func CallerOf(ctx context.Context) string {
	name, _ := ctx.Value(callerKey{}).(string)
	return name
}

// credit names who asked for a move. A retry, a restart after a crash and new code
// in the folder are nobody's doing, even while a command is carried out.
func (m *move) credit() string {
	switch e := m.entry; {
	case m.request != nil:
		return m.request.by
	case m.isPromotion():
		return e.promoted.by
	case m.step.retry, m.to == e.lastGood && e.crashes > 0, m.from != nil && (m.to == m.old || !m.to.sameCode(m.old)):
		return ""
	default:
		return e.by
	}
}

// endCredit forgets whose command was carried out, once all that came of it is journalled.
func (e *entry) endCredit() {
	if !e.unsettled() && !e.editing {
		e.by = ""
	}
}

// explainLocked notes in a pin why it was made. The record outlasts the redactor's knowledge of a secret.
func (r *Reconciler) explainLocked(pin *record.Pin, reason, by string) {
	pin.Reason, pin.By, pin.Time = r.observer.Redact(reason), by, time.Now()
}

// pinStatus is zero unless a pin holds that has kept its reason.
func (e *entry) pinStatus() inspect.Pin {
	if d := e.deployed(); d != nil && d.Pin != nil {
		return inspect.Pin{Reason: d.Pin.Reason, Dropped: d.Pin.Dropped, By: d.Pin.By, Time: d.Pin.Time}
	} else if !e.rolledBack() {
		return inspect.Pin{}
	}
	return inspect.Pin{Reason: e.record.Pin.Reason, Dropped: e.record.Pin.Dropped, By: e.record.Pin.By, Time: e.record.Pin.Time}
}

// isRoutineLocked reports whether a transition is one that every start or stop of the host brings.
func (r *Reconciler) isRoutineLocked(e *entry, t observe.Transition) bool {
	amiss := t.State == inspect.Failed || t.State == inspect.Blocked || t.State == inspect.Degraded || e.pastError != nil
	news := t.Outcome != "" || t.By != "" || e.move != nil && e.move.newCode
	return !amiss && !news && (!r.started || r.closing || t.Reason == firstLoad)
}
