package host

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/redact"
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

// peers returns the statuses as a plugin may read them. A plugin can hand them to
// any caller, so they hold nothing that came from a call, a log or a secret's default.
func (h *Host) peers() []Status {
	plugins := h.Plugins()
	for i, p := range plugins {
		withheld := fmt.Sprintf("see `plughost show %s`", p.Name)
		peer := redact.Status(p, withheld)
		peer.Reason, peer.LastCrash, peer.History = redact.Withhold(p.Reason, withheld), redact.Withhold(p.LastCrash, withheld), p.History
		switch p.State { // these reasons are the host's own words
		case inspect.Blocked:
			peer.Reason, peer.Error = p.Reason, p.Reason
		case inspect.Disabled:
			peer.Reason = p.Reason
		}
		if !bytes.Contains(p.ConfigSchema, []byte("writeOnly")) && !bytes.Contains(p.ConfigSchema, []byte("$ref")) {
			peer.ConfigSchema = p.ConfigSchema
		}
		plugins[i] = peer
	}
	return plugins
}
