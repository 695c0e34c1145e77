package wire

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"sync/atomic"
	"time"
)

// Typed makes a Bounded Func of a function over Go values. A nil result leaves
// a hook's payload unchanged, and is null from a tool.
func Typed[In, Out any](f func(context.Context, Call, In) (*Out, error)) Func {
	shape := shapeOf(reflect.TypeFor[In]())
	return Bounded(func(ctx context.Context, c Call, raw json.RawMessage) (json.RawMessage, error) {
		var in In
		if err := c.decode(raw, &in, shape); err != nil {
			return nil, err
		}
		exact := exactTyped(c.link, raw, &in)
		if exact != nil {
			c.link = exact
		}
		out, err := f(ctx, c, in)
		if err != nil || out == nil {
			return nil, err
		}
		result, err := Optional(out)
		if exact != nil {
			result = exact.restore(result, raw)
		}
		return result, err
	})
}

// Bounded runs f on its own goroutine, so that its caller can stop waiting at
// the Site's timeout or when ctx ends, and turns a panic into a fault. Inside
// another Bounded it adds nothing.
func Bounded(f Func) Func {
	return func(ctx context.Context, c Call, in json.RawMessage) (json.RawMessage, error) {
		switch c.link.(type) {
		case *boundedLink, *guestCall, *loadingLink: // each comes with a bound of its own
			return f(ctx, c, in)
		}
		return runBounded(ctx, f, c, in)
	}
}

func runBounded(caller context.Context, f Func, c Call, in json.RawMessage) (json.RawMessage, error) {
	inner, cancel := context.WithCancelCause(caller)
	defer cancel(nil)
	ctx := &boundedContext{Context: inner, due: time.Now().Add(c.site.limit())}
	ctx.pauses.caller = pausesOf(caller)
	link := &boundedLink{Link: c.link, call: ctx}
	c.link = link
	alarm := time.NewTimer(c.site.limit())
	defer alarm.Stop()

	var result reply
	done := make(chan struct{})
	go func() {
		defer close(done)
		result.err = errGoexit
		result.value, result.err = recovering(ctx, f, c, in)
	}()
	why := func() error {
		if err := caller.Err(); err != nil {
			return err
		}
		if link.open.Load() > 0 {
			return c.site.timedOut(waitedForRequest)
		}
		return c.site.timedOut("")
	}
	for {
		select {
		case <-done:
			// The handler may have seen the deadline pass before the alarm did.
			if result.err != nil && (ctx.Err() != nil || time.Until(ctx.deadline()) <= 0) {
				return nil, why()
			}
			return result.value, result.err
		case <-ctx.Done():
			return nil, abandon(why(), done, ctx.deadline())
		case <-alarm.C:
			if left := time.Until(ctx.deadline()); left > 0 {
				alarm.Reset(left)
			} else {
				cancel(context.DeadlineExceeded)
			}
		}
	}
}

// boundedContext is a context with a deadline that PauseTimeouts can move.
type boundedContext struct {
	context.Context
	due    time.Time // without the pauses
	pauses pauses
}

func (c *boundedContext) deadline() time.Time { return c.pauses.postpone(c.due) }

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

var errGoexit = errors.New("the handler ended its goroutine without returning")

// reply is how a call ended.
type reply struct {
	value json.RawMessage
	err   error
}

// boundedLink counts the requests that a call had open when its time ran out,
// and lets them pause its timeout.
type boundedLink struct {
	Link
	call *boundedContext
	open atomic.Int32
}

func (l *boundedLink) Ask(ctx context.Context, from *Site, method string, params json.RawMessage) (json.RawMessage, error) {
	l.open.Add(1)
	result, err := l.Link.Ask(l.call.pauses.within(ctx), from, method, params)
	if l.call.Err() == nil {
		l.open.Add(-1)
	}
	return result, err
}

// limit is how long a call may take. A Site without a timeout has, in effect, none.
func (s *Site) limit() time.Duration {
	if s.Timeout <= 0 {
		return 100 * 365 * 24 * time.Hour
	}
	return s.Timeout
}

// The excuses for a timeout.
const (
	waitedForRequest = "it was waiting for a call of its own"
	waitedInQueue    = "the plugin was busy with earlier calls"
)

// timedOut is the error for a call that passed its deadline. One with an excuse
// names its plugin, which keeps it from being blamed.
func (s *Site) timedOut(excuse string) *Error {
	err := Errorf(Timeout, "%s did not finish within %v", s.Event, s.Timeout)
	if excuse != "" {
		err.Message, err.Plugin = err.Message+": "+excuse, s.Plugin
	}
	return err
}

// abandon describes a handler that still runs, and closes done when it ends.
// Each further Wait grants it another Grace.
func abandon(why error, done <-chan struct{}, deadline time.Time) *Abandoned {
	return &Abandoned{Err: why, Wait: func() bool {
		deadline = deadline.Add(Grace)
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
