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
	// Check judges the arguments of a skill, prompt or resource as the hooks left them.
	Check func(args json.RawMessage) error
}

// Invoke runs the serving version of an offer, which is known by its Plugin,
// Kind and Name. A plugin's task reaches only that plugin's offers, and those of
// its dependencies.
//
// A skill, prompt or resource takes the tool path. No hook sees the call of any
// other kind: package agent has events of its own around models and slots.
func (t *Task) Invoke(ctx context.Context, offer Offer, input any, options InvokeOptions) (json.RawMessage, error) {
	target := offer.Plugin + "/"
	if options.CallTool != nil {
		target = anyTool
	}
	defer t.host.door.aim(target)()
	if kind := pathKind(offer.Kind); kind != "" {
		call := toolCall{Task: *t, kind: kind, name: offer.Plugin + "/" + offer.Name, offer: offer, invoke: options}
		if kind == kindResource { // its URI is an argument, since a template has many
			call.name = offer.Plugin + "/" + kindResource
		}
		return call.run(ctx, argsOf(offer, input))
	}
	encoded, err := encode("the input", input)
	if err != nil {
		return nil, err
	}
	if err := t.enter(); err != nil {
		return nil, err
	}
	defer t.leave()
	origin := t.origin.With(t.host.tap(options))
	for {
		handler, err := t.findOffer(ctx, offer)
		if err != nil {
			return nil, err
		}
		if result, err := origin.Invoke(ctx, handler, encoded); err != registry.ErrReplaced {
			return result, err
		}
	}
}

// The kinds of offer that take the tool path.
const (
	kindSkill    = "skill"
	kindPrompt   = "prompt"
	kindResource = "resource"
)

// pathKind returns the kind that hooks know an offer by, or "" if they see none.
func pathKind(kind string) string {
	switch kind {
	case kindSkill, kindPrompt, kindResource:
		return kind
	case "resource_template":
		return kindResource
	}
	return ""
}

// argsOf returns an offer's input as hooks see it. One that is unfit stays as it
// is, for the tool path to refuse.
func argsOf(offer Offer, input any) any {
	encoded, err := encode("the input", input)
	switch encoded = orEmpty(encoded); {
	case err != nil:
		return input
	case offer.Kind == kindSkill || encoded != nil && !registry.IsObject(encoded):
		return encoded
	case offer.Kind == kindPrompt:
		return orEmpty(registry.Members(encoded)["arguments"])
	}
	uri := text(registry.Members(encoded)["uri"])
	if uri == "" && offer.Kind == kindResource {
		uri = offer.Name
	}
	return map[string]string{"uri": uri}
}

// inputOf undoes argsOf.
func inputOf(kind string, args json.RawMessage) json.RawMessage {
	switch kind {
	case kindPrompt:
		return marshal(map[string]json.RawMessage{"arguments": args})
	case kindResource:
		return marshal(map[string]string{"uri": text(registry.Members(args)["uri"])})
	}
	return args
}

func (t *Task) findOffer(ctx context.Context, offer Offer) (*registry.Handler, error) {
	if err := t.mayInvoke(offer); err != nil {
		return nil, err
	}
	return t.origin.FindOffer(ctx, offer.Plugin, offer.Kind, offer.Name)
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
	if err := t.mayEmit(event); err != nil {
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
