package loader

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/plughost/plughost/internal/wire"
)

// runningCalls lets a body cancel the calls that run in it.
type runningCalls struct {
	// errAborted tells this body's abort from one that reached a call through its caller.
	errAborted error

	mu      sync.Mutex
	running map[*context.CancelCauseFunc]struct{}
}

func newRunningCalls() *runningCalls {
	return &runningCalls{errAborted: aborted(), running: map[*context.CancelCauseFunc]struct{}{}}
}

// supervise lets abort end the wait for a bounded handler, and checks its result.
func (r *runningCalls) supervise(f wire.Func) wire.Func {
	return func(ctx context.Context, c wire.Call, in json.RawMessage) (json.RawMessage, error) {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		defer r.track(&cancel)()
		out, err := f(ctx, c, in)
		switch {
		case err != nil && context.Cause(ctx) == r.errAborted:
			return nil, aborted()
		case err == nil && len(out) > 0 && !json.Valid(out):
			return nil, wire.Errorf(wire.PluginFault, "the result of %s is not valid JSON", c.Event())
		}
		return out, err
	}
}

func (r *runningCalls) track(cancel *context.CancelCauseFunc) (forget func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running[cancel] = struct{}{}
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.running, cancel)
	}
}

func (r *runningCalls) abort() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for cancel := range r.running {
		(*cancel)(r.errAborted)
	}
}
