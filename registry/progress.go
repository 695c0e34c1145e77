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
	ctx    context.Context
	call   *call
	send   func(json.RawMessage)
	queue  queue
	failed bool // a hook has failed; only the queue's jobs use it

	mu     sync.Mutex
	queued bool // a chunk has gone through the queue, so the rest must follow it
	closed bool
}

// put takes a chunk. It drops one that would make more than a message's worth wait.
func (p *progress) put(chunk json.RawMessage) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	if p.queued = p.queued || p.call.isHeard(hostevent.OnToolProgress); !p.queued {
		p.send(chunk)
		return
	}
	chunk = slices.Clone(chunk)
	p.queue.add(func() { p.review(chunk) }, len(chunk), wire.MaxMessage)
}

// review sends a chunk as the hooks leave it. A denial drops one chunk. A hook that
// fails ends the progress, or each chunk could cost the call another timeout.
func (p *progress) review(chunk json.RawMessage) {
	if p.failed {
		return
	}
	outcome, err := p.call.from.emit(p.ctx, p.call.event(hostevent.OnToolProgress, callPayload{Chunk: jsondoc.Disambiguate(chunk)}))
	if err == nil {
		p.send(jsondoc.Members(outcome.Payload)["chunk"])
	}
	p.failed = err != nil && !errors.Is(err, wire.Denied)
}

// close takes no more chunks, and waits for those that it has.
func (p *progress) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.queue.worker.Wait()
}
