package host

import (
	"context"
	"encoding/json"

	"github.com/plughost/plughost/registry"
)

// Offer is a function of a plugin that is neither tool nor hook, such as a model,
// a skill or a slot. The host only routes to it: its meaning is its caller's.
type Offer struct {
	Plugin, Kind, Name string
	// Spec is its entry in the manifest.
	Spec json.RawMessage
	// Degraded says that the plugin's last calls were all faults.
	Degraded bool
}

// Offers lists what can be invoked of one kind, in load order.
func (h *Host) Offers(kind string) (offers []Offer) {
	for _, c := range h.registry.List(kind) {
		if c.Tool == nil {
			offers = append(offers, Offer{c.Plugin, kind, c.Name, c.Spec, c.Degraded})
		}
	}
	return offers
}

// InvokeOptions let a caller listen in on the offer that it invokes.
type InvokeOptions struct {
	// Chunk receives the pieces of a streamed result. It must not block. Calls of
	// it do not overlap, and none comes after Invoke has returned.
	Chunk func(json.RawMessage)
	// CallTool takes the tool calls that the handler makes. Its task is the plugin's own.
	CallTool func(ctx context.Context, from *Task, tool string, args json.RawMessage) (json.RawMessage, error)
}

// Invoke runs the serving version of an offer, which is known by its Plugin,
// Kind and Name. A plugin's task reaches only that plugin's offers, and those of
// its dependencies.
//
// A skill, prompt or resource takes the tool path. No hook sees the call of any
// other kind: package agent has events of its own around models and slots.
func (t *Task) Invoke(ctx context.Context, offer Offer, input any, options InvokeOptions) (json.RawMessage, error) {
	request := registry.Request{Kind: offer.Kind, Name: offer.Plugin + "/" + offer.Name, Input: input, Chunk: options.Chunk}
	if options.CallTool != nil {
		request.CallTool = func(ctx context.Context, from registry.Task, tool string, args json.RawMessage) (json.RawMessage, error) {
			return options.CallTool(ctx, &Task{from}, tool, args)
		}
	}
	return t.task.Call(ctx, request)
}
