package host

import (
	"context"
	"encoding/json"

	"github.com/plughost/plughost/internal/registry"
	"github.com/plughost/plughost/internal/wire"
)

// A Service answers a request that a plugin makes of the host. The task is the
// plugin's own: calls through it are nested in the plugin's call, and reach only
// what that plugin may reach.
type Service func(ctx context.Context, from *Task, params json.RawMessage) (json.RawMessage, error)

// Provide has service answer the plugins' requests of one name, beside those that
// the host answers itself. Package agent provides "call_skill" in this way.
func (h *Host) Provide(request string, service Service) { h.services.Store(request, service) }

// serve answers a plugin's request.
func (h *Host) serve(ctx context.Context, from *registry.Origin, method string, params json.RawMessage) (json.RawMessage, error) {
	task := &Task{h, from}
	switch method {
	case wire.AskCallTool:
		request, err := decode[wire.ToolRequest](method, params)
		if err != nil {
			return nil, err
		}
		return task.CallTool(ctx, request.Tool, orEmpty(request.Args))
	case wire.AskEmit:
		request, err := decode[wire.EmitRequest](method, params)
		if err != nil {
			return nil, err
		}
		outcome, err := task.Emit(ctx, request.Event, request.Payload)
		if err != nil {
			return nil, err
		}
		return marshal(outcome), nil
	case wire.AskPlugins:
		return marshal(h.peers()), nil
	case wire.AskSharedConfig:
		request, err := decode[wire.SharedConfigRequest](method, params)
		if err != nil {
			return nil, err
		}
		return h.reconciler.SharedConfig(request.Plugin)
	}
	if service, ok := h.services.Load(method); ok {
		return service.(Service)(ctx, task, params)
	}
	return nil, wire.Errorf(NotFound, "this host does not answer the request %.100q", method)
}

func decode[Request any](method string, params json.RawMessage) (request Request, err error) {
	if err := json.Unmarshal(params, &request); err != nil {
		return request, wire.Errorf(Invalid, "the parameters of %s cannot be read: %v", method, err)
	}
	return request, nil
}

func orEmpty(args json.RawMessage) json.RawMessage {
	if string(args) == "null" {
		return nil
	}
	return args
}
