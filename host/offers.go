package host

import (
	"context"
	"encoding/json"

	"github.com/plughost/plughost/internal/registry"
	"github.com/plughost/plughost/internal/wire"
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
	for _, handler := range h.registry.Offers(kind) {
		offers = append(offers, Offer{handler.Plugin(), kind, handler.Offer.Name, handler.Offer.Spec, handler.Degraded()})
	}
	return offers
}

// InvokeOptions let a caller listen in on the offer that it invokes.
type InvokeOptions struct {
	// Chunk receives the pieces of a streamed result. It must not block.
	Chunk func(json.RawMessage)
	// CallTool takes the tool calls that the handler makes. Its task is the plugin's own.
	CallTool func(ctx context.Context, from *Task, tool string, args json.RawMessage) (json.RawMessage, error)
}

// Invoke runs the serving version of an offer, which is known by its Plugin,
// Kind and Name. No hook sees the call. A plugin's task reaches only that
// plugin's offers, and those of its dependencies.
func (t *Task) Invoke(ctx context.Context, offer Offer, input any, options InvokeOptions) (json.RawMessage, error) {
	encoded, err := encode("the input", input)
	if err != nil {
		return nil, err
	}
	if err := t.enter(); err != nil {
		return nil, err
	}
	defer t.leave()
	if err := t.mayInvoke(offer); err != nil {
		return nil, err
	}
	origin := t.origin.With(t.host.tap(options))
	for {
		handler, err := origin.FindOffer(ctx, offer.Plugin, offer.Kind, offer.Name)
		if err != nil {
			return nil, err
		}
		if result, err := origin.Invoke(ctx, handler, encoded); err != registry.ErrReplaced {
			return result, err
		}
	}
}

func (t *Task) mayInvoke(offer Offer) error {
	name := t.origin.Caller()
	if name == "" || name == offer.Plugin {
		return nil
	}
	caller, err := t.host.Plugin(name)
	if err != nil {
		return err
	}
	_, required := caller.Dependencies[offer.Plugin]
	if _, optional := caller.OptionalDependencies[offer.Plugin]; required || optional {
		return nil
	}
	denial := wire.Errorf(Denied, "plugin %q may not call the %s %s/%s; add %q to the dependencies in its manifest",
		name, offer.Kind, offer.Plugin, offer.Name, offer.Plugin)
	denial.Plugin = name
	return denial
}

// Notify shows an event to all its hooks as a notice: none can change it, end
// its chain or fail the caller.
func (t *Task) Notify(ctx context.Context, event string, payload any) error {
	encoded, err := encode("the payload", payload)
	if err != nil {
		return err
	}
	if err := t.enter(); err != nil {
		return err
	}
	defer t.leave()
	t.origin.Notify(ctx, registry.Event{Name: event, Payload: encoded}, "")
	return nil
}

func (h *Host) tap(options InvokeOptions) registry.Tap {
	return registry.Tap{
		Chunk: options.Chunk,
		Ask: func(ctx context.Context, from *registry.Origin, method string, params json.RawMessage) (json.RawMessage, error) {
			if method != wire.AskCallTool || options.CallTool == nil {
				return h.serve(ctx, from, method, params)
			}
			request, err := decode[wire.ToolRequest](method, params)
			if err != nil {
				return nil, err
			}
			return options.CallTool(ctx, &Task{h, from}, request.Tool, orEmpty(request.Args))
		},
	}
}
