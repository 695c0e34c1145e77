package loader

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/plughost/plughost/internal/wire"
)

// inflight gives a backend its abort, by tracking the calls that run in it.
type inflight struct {
	// cause tells this backend's abort from one that reached a call through its caller.
	cause   error
	running sync.Map // its keys are *context.CancelCauseFunc
}

func newInflight() *inflight { return &inflight{cause: errAborted()} }

// abortable lets abort end the wait for a bounded handler, and checks its result.
func (i *inflight) abortable(f wire.Func) wire.Func {
	return func(ctx context.Context, c wire.Call, in json.RawMessage) (json.RawMessage, error) {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		i.running.Store(&cancel, nil)
		defer i.running.Delete(&cancel)
		out, err := f(ctx, c, in)
		switch {
		case err != nil && context.Cause(ctx) == i.cause:
			return nil, errAborted()
		case err == nil && len(out) > 0 && !json.Valid(out):
			return nil, wire.Errorf(wire.PluginFault, "the result of %s is not valid JSON", c.Info.Event)
		}
		return out, err
	}
}

func (i *inflight) abort() {
	for cancel := range i.running.Range {
		(*cancel.(*context.CancelCauseFunc))(i.cause)
	}
}
