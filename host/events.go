package host

import (
	"encoding/json"
	"errors"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/registry"
	"github.com/plughost/plughost/internal/wire"
)

// The events of the tool path.
const (
	preToolCall    = "pre_tool_call"
	onToolProgress = "on_tool_progress"
	postToolCall   = "post_tool_call"
	onToolError    = "on_tool_error"
	onToolDone     = "on_tool_done"
)

// CheckOutsideEvent returns a Denied error if event is one of the host's own,
// whose hooks trust that it really happened. Only the program that embeds the host
// may emit those, so a door that lets others name an event must ask here first.
func CheckOutsideEvent(event string) error {
	if _, own := ownEvent(event); !own {
		return nil
	}
	return wire.Errorf(Denied, "only the host sends the event %q; give your own event another name, or try a hook with examples.json", event)
}

// ownEvent reports whether an event is the host's. For one that shows what is on
// its way out, it also names that member, which a hook's answer replaces.
func ownEvent(name string) (outgoing string, own bool) {
	switch name {
	case postToolCall:
		return "result", true
	case onToolProgress:
		return "chunk", true
	case "post_model_call":
		return "response", true
	case "after_run":
		return "output", true
	case preToolCall, onToolError, onToolDone, "before_run", "before_build_messages", "pre_model_call",
		"session_persist", "on_error", "on_peer_loaded", "on_peer_unloaded":
		return "", true
	}
	return "", false
}

// newEvent returns an event with the rules that its name calls for.
func newEvent(name string, payload json.RawMessage) registry.Event {
	event := registry.Event{Name: name, Payload: payload}
	outgoing, own := ownEvent(name)
	if !own || !registry.IsObject(payload) {
		return event
	}
	if event.Vet, event.Closed = merge, true; name == preToolCall {
		event.Vet = mergeExactly
	}
	if outgoing != "" {
		event.Absorb = func(payload, answer json.RawMessage) json.RawMessage {
			return with(payload, outgoing, jsondoc.Disambiguate(answer))
		}
	}
	return event
}

// merge lays what a hook returned over the payload that it was given, so that a
// member which it leaves out stays as the hooks before it made it.
func merge(before, after json.RawMessage) (json.RawMessage, error) {
	if !wire.Valid(after) {
		return nil, errors.New("the payload that it returned is not valid JSON")
	}
	merged := registry.Members(before)
	hadArgs := registry.IsObject(merged["args"])
	for key, value := range registry.Members(jsondoc.Disambiguate(after)) {
		if key != "call_id" && key != "kind" {
			merged[key] = value
		}
	}
	if hadArgs && !registry.IsObject(merged["args"]) {
		return nil, errors.New(`"args" must stay an object`)
	}
	return marshal(merged), nil
}

// mergeExactly is merge for arguments, whose meaning the host does not guess.
func mergeExactly(before, after json.RawMessage) (json.RawMessage, error) {
	if _, err := registry.Unambiguous(before, after); err != nil {
		return nil, err
	}
	return merge(before, after)
}

// with returns an object with one member set.
func with(object json.RawMessage, key string, value json.RawMessage) json.RawMessage {
	all := registry.Members(object)
	all[key] = value
	return marshal(all)
}

// text returns a JSON string's text, and "" for any other value.
func text(value json.RawMessage) (content string) {
	_ = json.Unmarshal(value, &content)
	return content
}

// marshal encodes a value that is made of checked JSON, and so cannot fail.
func marshal(value any) json.RawMessage { return jsondoc.Encode(value) }
