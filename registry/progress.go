package registry

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/plughost/plughost/internal/hostevent"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

// progress takes a call's chunks past on_tool_progress, in order. They come from
// a plugin's connection, which must never wait for a hook.
type progress struct {
	review func(json.RawMessage) (json.RawMessage, error)
	hooked func() bool
	send   func(json.RawMessage)
	worker sync.WaitGroup

	mu     sync.Mutex
	queue  []json.RawMessage // its first is with the hooks
	size   int
	closed bool
}

func (c *call) newProgress(ctx context.Context, send func(json.RawMessage)) *progress {
	return &progress{
		send:   send,
		hooked: func() bool { return c.isHeard(hostevent.OnToolProgress) },
		review: func(chunk json.RawMessage) (json.RawMessage, error) {
			outcome, err := c.from.emit(ctx, c.event(hostevent.OnToolProgress, callPayload{Chunk: jsondoc.Disambiguate(chunk)}))
			return jsondoc.Members(outcome.Payload)["chunk"], err
		},
	}
}

// put takes a chunk. It drops one that would make more than a message's worth wait.
func (p *progress) put(chunk json.RawMessage) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.closed || p.size+len(chunk) > wire.MaxMessage:
	case len(p.queue) == 0 && !p.hooked():
		p.send(chunk)
	default:
		p.queue, p.size = append(p.queue, slices.Clone(chunk)), p.size+len(chunk)
		if first := p.queue[0]; len(p.queue) == 1 {
			p.worker.Go(func() { p.work(first) })
		}
	}
}

// work empties the queue. A denial drops one chunk. A hook that fails ends the
// progress, or each chunk could cost the call another timeout.
func (p *progress) work(chunk json.RawMessage) {
	for more := true; more; {
		reviewed, err := p.review(chunk)
		if err == nil {
			p.send(reviewed)
		}
		p.mu.Lock()
		p.queue, p.size = p.queue[1:], p.size-len(chunk)
		if err != nil && !errors.Is(err, wire.Denied) {
			p.queue, p.closed = nil, true
		}
		if more = len(p.queue) > 0; more {
			chunk = p.queue[0]
		}
		p.mu.Unlock()
	}
}

// close takes no more chunks, and waits for those that it has.
func (p *progress) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.worker.Wait()
}
