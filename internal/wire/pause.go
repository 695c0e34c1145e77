package wire

import (
	"context"
	"sync"
	"time"
)

// pauseStep is how often a paused call's deadline is looked at, at most.
const pauseStep = 10 * time.Millisecond

// PauseTimeouts stops the timeout of the handler that made the request which
// ctx belongs to, and those of its callers, until resume. Call resume once.
func PauseTimeouts(ctx context.Context) (resume func()) {
	innermost := pausesOf(ctx)
	for p := innermost; p != nil; p = p.caller {
		p.add(1)
	}
	return func() {
		for p := innermost; p != nil; p = p.caller {
			p.add(-1)
		}
	}
}

// pauses measures for how long one call's timeout has stood still.
type pauses struct {
	caller *pauses // nil if no handler made the call

	mu    sync.Mutex
	open  int
	since time.Time // of the last change of open
	total time.Duration
}

type pausesKey struct{}

func pausesOf(ctx context.Context) *pauses {
	p, _ := ctx.Value(pausesKey{}).(*pauses)
	return p
}

// within returns the context for a request of p's call.
func (p *pauses) within(ctx context.Context) context.Context {
	return context.WithValue(ctx, pausesKey{}, p)
}

func (p *pauses) add(change int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if p.open > 0 {
		p.total += now.Sub(p.since)
	}
	p.open, p.since = p.open+change, now
}

// postpone moves a deadline by the pauses so far. A nil p has had none.
func (p *pauses) postpone(deadline time.Time) time.Time {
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
