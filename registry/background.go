package registry

import (
	"context"
	"encoding/json"
	"sync/atomic"

	"github.com/plughost/plughost/internal/wire"
)

// A request that belongs to no running call comes from a thread of the plugin's, or from a handler that
// uses a context which it has kept. The host cannot tell which, and a replay must not write in the second way.

// background returns the way into the host for such requests. Each is a task of its own.
func (v *Version) background() func(context.Context, string, json.RawMessage) (json.RawMessage, error) {
	r := v.registry
	h := r.newVersion(v.Manifest, nil, "").lifecycleHandler("background", 0)
	h.version.gate.Store(uint32(gateRefusing))
	return func(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
		root := r.newRoot(Caller{Source: sourceHost})
		root.task.background, root.task.picks = v.plugin, v.picks()
		frame := root.push(h)
		if v.plugin.sample.Load() != nil && !frame.onlyReads(ctx, method, params) {
			v.backgroundWrites.Add(1) // so the calls that now run are not replayed
			if err := v.replayRun.Load().outlast(ctx); err != nil {
				return nil, err
			}
		}
		return frame.Ask(ctx, method, params)
	}
}

func isQuery(method string) bool { return method == wire.AskPlugins || method == wire.AskSharedConfig }

func (f *callFrame) onlyReads(ctx context.Context, method string, params json.RawMessage) bool {
	var request wire.ToolRequest
	if method != wire.AskCallTool || json.Unmarshal(params, &request) != nil {
		return isQuery(method)
	}
	h, err := f.resolve(ctx, kindTool, request.Tool)
	return err == nil && h.tool.ReadOnly
}

// A replayRun is a replay that is running in a candidate, whose code may write where the old version's did not.
type replayRun struct {
	ended   chan struct{}
	cut     bool        // it did not end by itself; set before ended is closed
	delayed atomic.Bool // a request has had to outlast it
}

// outlast has a request wait for the replay, which may be nil. A thread is only
// delayed by that. If the replay then times out, it was waiting for the request.
func (run *replayRun) outlast(ctx context.Context) error {
	if run == nil {
		return nil
	}
	run.delayed.Store(true)
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-run.ended:
	}
	if run.cut {
		return wire.Errorf(wire.Denied, "a replay may have made this request, through a context that it has kept")
	}
	return nil
}
