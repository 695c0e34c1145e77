package loader

import (
	"context"
	"encoding/json"
	"sync/atomic"

	"github.com/plughost/plughost/internal/wire"
)

// backlog keeps a handler that runs in the host from counting as stuck while
// others are ending, since it may be waiting behind them for a lock.
type backlog struct{ begun, ended atomic.Int64 }

// watch takes a bounded handler.
func (b *backlog) watch(f wire.Func) wire.Func {
	return func(ctx context.Context, c wire.Call, in json.RawMessage) (json.RawMessage, error) {
		b.begun.Add(1)
		out, err := f(ctx, c, in)
		if abandoned, ok := err.(*wire.Abandoned); ok {
			return nil, &wire.Abandoned{Err: abandoned.Err, Wait: func() bool { return b.wait(abandoned) }}
		}
		b.ended.Add(1)
		return out, err
	}
}

// wait gives up once no call ends, or as many have as could be ahead.
func (b *backlog) wait(call *wire.Abandoned) (ended bool) {
	defer b.ended.Add(1)
	rivals := b.begun.Load() - 1
	for {
		before := b.ended.Load()
		if call.Wait() {
			return true
		}
		if before == b.ended.Load() || before >= rivals {
			return false
		}
	}
}
