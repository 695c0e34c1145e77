package host

import (
	"context"
	"encoding/json"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/registry"
)

// A Service answers a request that a plugin makes of the host. The task is the
// plugin's own: calls through it are nested in the plugin's call, and reach only
// what that plugin may reach.
type Service func(ctx context.Context, from *Task, params json.RawMessage) (json.RawMessage, error)

// Provide has service answer the plugins' requests of one name, beside those that
// the host answers itself. Package agent provides "call_skill" in this way.
func (h *Host) Provide(request string, service Service) { h.services.Store(request, service) }

// serve answers a plugin's request that is neither a tool call nor an event.
func (h *Host) serve(ctx context.Context, from registry.Task, method string, params json.RawMessage) (json.RawMessage, error) {
	switch method {
	case wire.AskPlugins:
		return jsondoc.Encode(h.peers()), nil
	case wire.AskSharedConfig:
		var request wire.SharedConfigRequest
		if err := json.Unmarshal(params, &request); err != nil {
			return nil, wire.Errorf(Invalid, "the parameters of %s cannot be read: %v", method, err)
		}
		return h.reconciler.SharedConfig(request.Plugin)
	}
	if service, ok := h.services.Load(method); ok {
		return service.(Service)(ctx, &Task{from}, params)
	}
	return nil, wire.Errorf(NotFound, "this host does not answer the request %.100q", method)
}
