package loader

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/plughost/plughost/internal/protocol/jsonscan"
	"github.com/plughost/plughost/internal/wire"
)

// codeBackend runs a plugin that was registered in code, in this process.
type codeBackend struct {
	*inflight
	begun, ended atomic.Int64 // calls, for waitInLine
}

func (s starter) startCode(instance *Instance) error {
	b := &codeBackend{inflight: newInflight()}
	bound, err := s.Code.Bind(helloFor(s.Manifest))
	if err != nil {
		return wire.Errorf(wire.Invalid, "%v", err)
	}
	for _, warning := range bound.Warnings {
		s.warn("%s", warning)
	}
	instance.backend, instance.Handlers = b, bound.Handlers
	for name, f := range instance.Handlers {
		if strings.HasPrefix(name, wire.HookPrefix) {
			instance.Handlers[name] = wire.ExactHook(checkedHook(f)) // a hook runs on its caller's goroutine, so it cannot be abandoned
		} else {
			instance.Handlers[name] = nullIfEmpty(name, b.abortable(b.counted(f)))
		}
	}
	anyTool := instance.Handlers[wire.AnyTool]
	delete(instance.Handlers, wire.AnyTool)
	return instance.declareTools(s, bound.Tools, func(name string) wire.Func {
		if f := instance.Handlers[name]; f != nil {
			return f
		}
		return anyTool
	})
}

// checkedHook holds a hook to returning JSON, as reading its reply does for a process.
func checkedHook(f wire.Func) wire.Func {
	return func(ctx context.Context, c wire.Call, in json.RawMessage) (json.RawMessage, error) {
		out, err := f(ctx, c, in)
		if err == nil && out != nil && !jsonscan.Valid(out) {
			return nil, errors.New("the payload that it returned is not valid JSON")
		}
		return out, err
	}
}

// counted keeps a bounded handler from counting as stuck while other calls
// are ending, since it may be waiting behind them for a lock.
func (b *codeBackend) counted(f wire.Func) wire.Func {
	return func(ctx context.Context, c wire.Call, in json.RawMessage) (json.RawMessage, error) {
		b.begun.Add(1)
		out, err := f(ctx, c, in)
		if abandoned, ok := err.(*wire.Abandoned); ok {
			return nil, &wire.Abandoned{Err: abandoned.Err, Wait: func() bool { return b.waitInLine(abandoned) }}
		}
		b.ended.Add(1)
		return out, err
	}
}

// waitInLine waits for a call that has timed out. It gives up once no other
// call ends, or as many have ended as could be ahead of it.
func (b *codeBackend) waitInLine(call *wire.Abandoned) (ended bool) {
	defer b.ended.Add(1)
	ahead := b.begun.Load() - 1
	for {
		before := b.ended.Load()
		if call.Wait() {
			return true
		}
		if before == b.ended.Load() || before >= ahead {
			return false
		}
	}
}

func (b *codeBackend) close() { b.abort() }
