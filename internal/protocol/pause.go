package protocol

import (
	"context"
	"sync"
	"time"
)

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
