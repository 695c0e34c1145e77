package plugin

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"time"

	"github.com/plughost/plughost/internal/protocol"
)

// bounded runs f on its own goroutine, so that its caller can stop waiting at
// the handler's timeout or when ctx ends, and turns a panic into a fault. It
// adds nothing to a call that is bounded already.
func bounded(f Func) Func {
	return func(ctx context.Context, c Call, in json.RawMessage) (json.RawMessage, error) {
		if c.bounded {
			return f(ctx, c, in)
		}
		return runBounded(ctx, f, c, in)
	}
}

func runBounded(caller context.Context, f Func, c Call, in json.RawMessage) (json.RawMessage, error) {
	inner, cancel := context.WithCancelCause(caller)
	defer cancel(nil)
	ctx := &boundedContext{Context: inner, due: time.Now().Add(c.info.Limit())}
	ctx.pauses.Caller = protocol.PausesOf(caller)
	link := &boundedLink{Link: c.link, call: ctx}
	c.link, c.bounded = link, true
	timer := time.NewTimer(c.info.Limit())
	defer timer.Stop()

	var out json.RawMessage
	err := protocol.ErrGoexit
	done := make(chan struct{})
	go func() {
		defer close(done)
		out, err = recovering(ctx, f, c, in)
	}()
	why := func() error {
		if err := caller.Err(); err != nil {
			return err
		}
		reason := ""
		if link.open.Load() > 0 {
			reason = protocol.WaitedForRequest
		}
		message, plugin := c.info.TimedOut(reason)
		return &Error{Code: protocol.Timeout, Message: message, Plugin: plugin}
	}
	for {
		select {
		case <-done:
			// The handler may have seen the deadline pass before the timer did.
			if err != nil && (ctx.Err() != nil || time.Until(ctx.deadline()) <= 0) {
				return nil, why()
			}
			return out, err
		case <-ctx.Done():
			return nil, abandon(why(), done, ctx.deadline())
		case <-timer.C:
			if left := time.Until(ctx.deadline()); left > 0 {
				timer.Reset(left)
			} else {
				cancel(context.DeadlineExceeded)
			}
		}
	}
}

// boundedContext is a context with a deadline that pauses move.
type boundedContext struct {
	context.Context
	due    time.Time // without the pauses
	pauses protocol.Pauses
}

func (c *boundedContext) deadline() time.Time { return c.pauses.Postpone(c.due) }

func (c *boundedContext) Deadline() (time.Time, bool) {
	own := c.deadline()
	if callers, ok := c.Context.Deadline(); ok && callers.Before(own) {
		return callers, true
	}
	return own, true
}

func (c *boundedContext) Err() error {
	err := c.Context.Err()
	if err != nil && context.Cause(c.Context) == context.DeadlineExceeded {
		return context.DeadlineExceeded
	}
	return err
}

// boundedLink counts the requests that a call had open when its time ran out,
// and lets them pause its timeout.
type boundedLink struct {
	protocol.Link
	call *boundedContext
	open atomic.Int32
}

func (l *boundedLink) Ask(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	l.open.Add(1)
	result, err := l.Link.Ask(l.call.pauses.Attach(ctx), method, params)
	if l.call.Err() == nil {
		l.open.Add(-1)
	}
	return result, err
}

// abandon returns the error for a handler that still runs. done is closed when
// the handler ends. Each further Wait grants it another Grace.
func abandon(why error, done <-chan struct{}, deadline time.Time) *protocol.Abandoned {
	return &protocol.Abandoned{Err: why, Wait: func() bool {
		deadline = deadline.Add(protocol.Grace)
		stuck := time.NewTimer(time.Until(deadline))
		defer stuck.Stop()
		select {
		case <-done:
			return true
		case <-stuck.C:
			return false
		}
	}}
}
