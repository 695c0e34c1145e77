package loader

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"

	"github.com/plughost/plughost/internal/wire"
)

// inProcess is the body of a plugin that was registered in code.
type inProcess struct {
	life context.Context
	end  context.CancelFunc
	// errAborted tells this body's abort from one that reached a call through its caller.
	errAborted error

	mu      sync.Mutex
	running map[*context.CancelCauseFunc]struct{}
}

func (i *Instance) bind(spec Spec) {
	body := &inProcess{errAborted: aborted(), running: map[*context.CancelCauseFunc]struct{}{}}
	body.life, body.end = context.WithCancel(context.Background())
	i.body, i.Handlers = body, wire.Program(*spec.Code).Handlers(promised(i.manifest))
	for name, f := range i.Handlers {
		// Hooks stay bare, so that they cost nanoseconds.
		if !strings.HasPrefix(name, wire.HookPrefix) {
			i.Handlers[name] = neverNil(name, body.supervise(wire.Bounded(f)))
		}
	}
	anyTool := i.Handlers[wire.AnyTool]
	delete(i.Handlers, wire.AnyTool)
	i.declareOnLoad(spec.Declare, func(string) wire.Func { return anyTool })
}

// supervise lets abort end the wait for a bounded handler, and checks its result.
func (b *inProcess) supervise(f wire.Func) wire.Func {
	return func(ctx context.Context, c wire.Call, in json.RawMessage) (json.RawMessage, error) {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		defer b.track(&cancel)()
		out, err := f(ctx, c, in)
		switch {
		case err != nil && context.Cause(ctx) == b.errAborted:
			return nil, aborted()
		case err == nil && len(out) > 0 && !json.Valid(out):
			return nil, wire.Errorf(wire.PluginFault, "the result of %s is not valid JSON", c.Event())
		}
		return out, err
	}
}

func (b *inProcess) track(cancel *context.CancelCauseFunc) (forget func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.running[cancel] = struct{}{}
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.running, cancel)
	}
}

func (b *inProcess) abort() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for cancel := range b.running {
		(*cancel)(b.errAborted)
	}
}

func (b *inProcess) close() {
	b.abort()
	b.end()
}

func (b *inProcess) done() <-chan struct{} { return b.life.Done() }
func (b *inProcess) err() error            { return errors.New("the plugin was stopped") }
