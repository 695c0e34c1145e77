package wire

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"
)

// Typed makes a Bounded Func of a function over Go values. A nil result leaves
// a hook's payload unchanged, and is null from a tool.
func Typed[In, Out any](f func(context.Context, Call, In) (*Out, error)) Func {
	return Bounded(func(ctx context.Context, c Call, raw json.RawMessage) (json.RawMessage, error) {
		var in In
		if len(raw) > 0 {
			if err := json.Unmarshal(raw, &in); err != nil {
				return nil, Errorf(Invalid, "%s cannot read its input: %v", c.site.Event, err)
			}
		}
		out, err := f(ctx, c, in)
		if err != nil || out == nil {
			return nil, err
		}
		return Optional(out)
	})
}

// Bounded runs f on its own goroutine, so that its caller can stop waiting at
// the Site's timeout or when ctx ends, and turns a panic into a fault. Inside
// another Bounded it adds nothing.
func Bounded(f Func) Func {
	return func(ctx context.Context, c Call, in json.RawMessage) (json.RawMessage, error) {
		switch c.link.(type) {
		case *askCounter, *guestCall, *loadingLink: // each comes with a bound of its own
			return f(ctx, c, in)
		}
		return runBounded(ctx, f, c, in)
	}
}

func runBounded(caller context.Context, f Func, c Call, in json.RawMessage) (json.RawMessage, error) {
	deadline := time.Now().Add(c.site.limit())
	ctx, cancel := context.WithDeadline(caller, deadline)
	defer cancel()
	link := &askCounter{Link: c.link, call: ctx}
	c.link = link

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
		return c.site.timedOut(link.open.Load() > 0)
	}
	select {
	case <-done:
		if result.err != nil && ctx.Err() != nil {
			return nil, why()
		}
		return result.value, result.err
	case <-ctx.Done():
		return nil, abandon(why(), done, deadline)
	}
}

var errGoexit = errors.New("the handler ended its goroutine without returning")

// reply is how a call ended.
type reply struct {
	value json.RawMessage
	err   error
}

// askCounter counts the requests that a call had open when its time ran out.
type askCounter struct {
	Link
	call context.Context
	open atomic.Int32
}

func (l *askCounter) Ask(ctx context.Context, from *Site, method string, params json.RawMessage) (json.RawMessage, error) {
	l.open.Add(1)
	result, err := l.Link.Ask(ctx, from, method, params)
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

// timedOut is the error for a call that passed its deadline. One that was
// waiting for the host names its plugin, which keeps it from being blamed.
func (s *Site) timedOut(waiting bool) *Error {
	if !waiting {
		return Errorf(Timeout, "%s did not finish within %v", s.Event, s.Timeout)
	}
	err := Errorf(Timeout, "%s did not finish within %v: it was waiting for a call of its own", s.Event, s.Timeout)
	err.Plugin = s.Plugin
	return err
}

// abandon describes a handler that still runs, and closes done when it ends.
func abandon(why error, done <-chan struct{}, deadline time.Time) *Abandoned {
	return &Abandoned{Err: why, Wait: func() bool {
		stuck := time.NewTimer(time.Until(deadline.Add(Grace)))
		defer stuck.Stop()
		select {
		case <-done:
			return true
		case <-stuck.C:
			return false
		}
	}}
}
