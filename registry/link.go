package registry

import (
	"context"
	"encoding/json"
	"slices"
	"sync/atomic"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/tracing"
	"github.com/plughost/plughost/internal/wire"
)

// This file has the methods of [wire.Link]: what a running handler can do with its frame.

func (f *callFrame) TaskID() string     { return Task{f}.ID() }
func (f *callFrame) Source() string     { return f.parent.callSource() }
func (f *callFrame) CallerName() string { return f.task.caller.Name }

func (*callFrame) TraceHeaders(ctx context.Context) map[string]string { return tracing.Headers(ctx) }

func (f *callFrame) Context() map[string]json.RawMessage {
	return f.task.readable(f.handler.version.Manifest.Reads)
}

func (f *callFrame) Set(key string, value json.RawMessage) error {
	m := f.handler.version.Manifest
	if space, ok := namespace(key); ok && !slices.Contains(m.Writes, space) {
		return wire.Errorf(wire.Invalid, "plugin %q may not write context key %q; add %q to context.writes in its manifest", m.Name, key, space)
	}
	return Task{f}.Set(key, value)
}

func (f *callFrame) Chunk(value json.RawMessage) {
	if f.relay != nil {
		f.relay.Progress(value)
	}
}

func (f *callFrame) Caller() wire.Caller { return f.relay }

// Ask serves a request of the handler. Its calls and events take the same path as a door's.
func (f *callFrame) Ask(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	task, err := f.nest(method)
	if err != nil {
		return nil, err
	}
	switch method {
	case wire.AskCallTool:
		var request wire.ToolRequest
		if err := readParams(method, params, &request); err != nil {
			return nil, err
		}
		return task.frame.askTool(ctx, request)
	case wire.AskEmit:
		var request wire.EmitRequest
		if err := readParams(method, params, &request); err != nil {
			return nil, err
		}
		outcome, err := task.Emit(ctx, request.Event, request.Payload)
		if err != nil {
			return nil, err
		}
		return jsondoc.Encode(outcome), nil
	}
	if r := f.task.replay; r != nil && !isQuery(method) {
		return nil, r.refuse("it makes the request %.100q, which may change something", method)
	}
	if serve := f.task.registry.serve; serve != nil {
		return serve(ctx, task, method, params)
	}
	return nil, wire.Errorf(wire.NotFound, "this host does not answer the request %.100q", method)
}

func (f *callFrame) askTool(ctx context.Context, request wire.ToolRequest) (json.RawMessage, error) {
	switch {
	case f.task.replay != nil:
		return f.replayNested(ctx, request)
	case f.callTool != nil:
		return f.callTool(ctx, Task{f}, request.Tool, withoutNull(request.Args))
	}
	result, err := Task{f}.Call(ctx, Request{Kind: kindTool, Name: request.Tool, Input: withoutNull(request.Args)})
	f.noteNested(request, result, err)
	return result, err
}

// nest returns the task for one request of f's handler, unless calls are nested too deep.
func (f *callFrame) nest(method string) (Task, error) {
	if f.tooDeep == nil {
		first := *f
		first.tooDeep = new(atomic.Pointer[wire.Error])
		f = &first
	}
	if f.depth >= maxDepth {
		f.tooDeep.CompareAndSwap(nil, f.handler.errorf(wire.Conflict,
			"calls are nested %d deep, which is the limit: %s", maxDepth, f.path(method)))
	}
	if err := f.tooDeep.Load(); err != nil {
		return Task{}, err
	}
	return Task{f}, nil
}

func readParams(method string, params json.RawMessage, into any) error {
	if err := json.Unmarshal(params, into); err != nil {
		return wire.Errorf(wire.Invalid, "the parameters of %s cannot be read: %v", method, err)
	}
	return nil
}
