package registry

import (
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/replay"
	"github.com/plughost/plughost/internal/wire"
)

// maxTaped is how many of its own calls are kept with a sampled one.
const maxTaped = 64

// Sample has up to size recent calls of a plugin's read-only tools kept, and returns them. With 0 it keeps none.
func (r *Registry) Sample(name string, size int) *replay.Sample {
	kept := &r.plugin(name).sample
	switch sample := kept.Load(); {
	case size == 0:
		kept.Store(nil)
	case sample == nil:
		kept.Store(replay.NewSample(size))
	case sample.Size() != size:
		sample.Resize(size)
	}
	return kept.Load()
}

// A tape has the calls that a handler makes, with their answers. A replay gets
// those answers, so it needs neither another plugin nor the hooks around that.
type tape struct {
	sample           *replay.Sample
	backgroundWrites int64 // of its version, when it began

	mu     sync.Mutex
	nested []replay.Nested
}

// newTape returns nil unless the call may be replayed. One that somebody has approved runs once.
func (c *call) newTape() *tape {
	h := c.handler
	sample := h.version.plugin.sample.Load()
	if sample == nil || h.tool == nil || !h.tool.ReadOnly || c.approvedBy != "" || c.from.task.replay != nil || h.version.isBeside() {
		return nil
	}
	return &tape{sample: sample, backgroundWrites: h.version.backgroundWrites.Load()}
}

// noteNested puts a call that f's handler has made on its tape, and on those of its plugin's handlers that led to it.
func (f *callFrame) noteNested(request wire.ToolRequest, result json.RawMessage, err error) {
	failure, answered := errors.AsType[*wire.Error](err)
	if err != nil && !answered {
		return
	}
	for at := f; !at.isRoot() && at.handler.version == f.handler.version; at = at.parent {
		if t := at.tape; t != nil {
			t.mu.Lock()
			if len(t.nested) < maxTaped {
				t.nested = append(t.nested, replay.Nested{Tool: request.Tool, Args: withoutNull(request.Args), Result: result, Err: failure})
			}
			t.mu.Unlock()
		}
	}
}

// offer gives the sample a call that has run in frame, unless its caller has left.
func (c *call) offer(frame *callFrame, run observe.Run) {
	if _, answered := run.Err.(*wire.Error); run.Err != nil && !answered {
		return
	}
	t := frame.tape
	t.mu.Lock()
	nested := slices.Clip(t.nested)
	t.mu.Unlock()
	t.sample.Add(replay.Call{
		Tool: c.handler.tool.Name, Args: c.args, Meta: c.meta, Caller: frame.CallerName(), Source: frame.Source(), Context: frame.Context(), Nested: nested,
		Secrets: c.from.secretArgs(), Entangled: t.backgroundWrites != c.handler.version.backgroundWrites.Load(),
		Fatal: run.Fault && (errors.Is(run.Err, wire.Timeout) || c.handler.version.ended()),
	})
}

// secretArgs returns the writeOnly text in the arguments of the calls that led to f's. A plugin may pass that on.
func (f *callFrame) secretArgs() (secrets []string) {
	for at := f; !at.isRoot(); at = at.parent {
		if tool := at.handler.tool; tool != nil {
			secrets = append(secrets, stringsLost(at.args, tool.RedactArgs(at.args))...)
		}
	}
	return secrets
}
