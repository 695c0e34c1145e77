package protocol

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// Grace is how long after its deadline a handler may still run before it
// counts as stuck.
const Grace = 5 * time.Second

// Limit is how long a call may take. A handler without a timeout has, in effect, none.
func (h *HandlerInfo) Limit() time.Duration {
	if h.Timeout <= 0 {
		return 100 * 365 * 24 * time.Hour
	}
	return h.Timeout
}

// The reasons for which a timeout is not the handler's fault.
const (
	WaitedForRequest = "it was waiting for a call of its own"
	WaitedInQueue    = "the plugin was busy with earlier calls"
)

// TimedOut returns the fields of the error for a call that passed its deadline.
// With a reason the error names its plugin, so the host counts no fault.
func (h *HandlerInfo) TimedOut(reason string) (message, plugin string) {
	message = fmt.Sprintf("%s did not finish within %v", h.Event, h.Timeout)
	if reason == "" {
		return message, ""
	}
	return message + ": " + reason, h.Plugin
}

// Abandoned is returned when the caller stopped waiting, but the handler still
// runs. A drain waits for the handler until Wait returns.
type Abandoned struct {
	Err error // a timeout, or the error of the caller's context
	// Wait blocks until the handler has ended or counts as stuck, and reports
	// whether it ended. Call it exactly once.
	Wait func() (ended bool)
}

func (a *Abandoned) Error() string { return a.Err.Error() }
func (a *Abandoned) Unwrap() error { return a.Err }

// pauseStep is how often a paused call's deadline is looked at, at most.
const pauseStep = 10 * time.Millisecond

// Pauses measures for how long one call's timeout has stood still. A nil
// *Pauses belongs to no call.
type Pauses struct {
	Caller *Pauses // nil if no handler made the call

	mu    sync.Mutex
	open  int
	since time.Time // of the last change of open
	total time.Duration
}

type pausesKey struct{}

// PausesOf returns the Pauses of the call that made the request which ctx belongs to.
func PausesOf(ctx context.Context) *Pauses {
	p, _ := ctx.Value(pausesKey{}).(*Pauses)
	return p
}

// Attach returns the context for a request of p's call.
func (p *Pauses) Attach(ctx context.Context) context.Context {
	return context.WithValue(ctx, pausesKey{}, p)
}

// Pause stops the timeouts of p's call and its callers until resume. Call resume once.
func (p *Pauses) Pause() (resume func()) {
	p.add(1)
	return func() { p.add(-1) }
}

func (p *Pauses) add(change int) {
	for ; p != nil; p = p.Caller {
		p.mu.Lock()
		now := time.Now()
		if p.open > 0 {
			p.total += now.Sub(p.since)
		}
		p.open, p.since = p.open+change, now
		p.mu.Unlock()
	}
}

// Postpone moves a deadline by the pauses so far.
func (p *Pauses) Postpone(deadline time.Time) time.Time {
	if p == nil {
		return deadline
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open > 0 {
		deadline = deadline.Add(time.Since(p.since) + pauseStep)
	}
	return deadline.Add(p.total)
}
