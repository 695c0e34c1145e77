package loader

import (
	"context"
	"errors"
	"strings"

	"github.com/plughost/plughost/internal/wire"
)

// inProcess is the body of a plugin that was registered in code.
type inProcess struct {
	*runningCalls
	backlog backlog
	life    context.Context
	end     context.CancelFunc
}

func (i *Instance) bind(spec Spec) {
	body := &inProcess{runningCalls: newRunningCalls()}
	body.life, body.end = context.WithCancel(context.Background())
	i.body, i.Handlers = body, wire.Program(*spec.Code).Handlers(introduce(i.manifest))
	for name, f := range i.Handlers {
		if strings.HasPrefix(name, wire.HookPrefix) {
			i.Handlers[name] = wire.ExactHook(f) // and not bounded, so that it costs nanoseconds
		} else {
			i.Handlers[name] = neverNil(name, body.supervise(body.backlog.watch(wire.Bounded(f))))
		}
	}
	anyTool := i.Handlers[wire.AnyTool]
	delete(i.Handlers, wire.AnyTool)
	i.declareOnLoad(spec.Declare, func(string) wire.Func { return anyTool })
}

func (b *inProcess) close() {
	b.abort()
	b.end()
}

func (b *inProcess) done() <-chan struct{} { return b.life.Done() }
func (b *inProcess) err() error            { return errors.New("the plugin was stopped") }
