package host

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/plughost/plughost/internal/registry"
)

const (
	preToolCall  = "pre_tool_call"
	postToolCall = "post_tool_call"
	onToolError  = "on_tool_error"
	onToolDone   = "on_tool_done"
)

// toolEvent is the payload of the events on the tool path.
type toolEvent struct {
	CallID     string          `json:"call_id"`
	Tool       string          `json:"tool"`
	Args       json.RawMessage `json:"args"`
	Result     json.RawMessage `json:"result,omitempty"`
	Error      *Error          `json:"error,omitempty"`
	Attempt    int             `json:"attempt,omitempty"`
	Outcome    string          `json:"outcome,omitempty"`
	Stage      string          `json:"stage,omitempty"`
	Plugin     string          `json:"plugin,omitempty"`
	DurationMS *float64        `json:"duration_ms,omitempty"`
}

// announce runs pre_tool_call, which may change the arguments or answer.
func (c *toolCall) announce(ctx context.Context) (answer json.RawMessage, err error) {
	outcome, err := c.emit(ctx, preToolCall, toolEvent{})
	if err != nil {
		return nil, err
	}
	if outcome.Payload != nil {
		c.args = member(outcome.Payload, "args")
	}
	c.answeredBy = outcome.By
	return outcome.Answer, refuseRetry(outcome, preToolCall)
}

// review runs post_tool_call, which may change the result.
func (c *toolCall) review(ctx context.Context, result json.RawMessage) (json.RawMessage, error) {
	outcome, err := c.emit(ctx, postToolCall, toolEvent{Result: result})
	switch err = cmp.Or(err, refuseRetry(outcome, postToolCall)); {
	case err != nil:
		return nil, err
	case outcome.Payload != nil:
		return member(outcome.Payload, "result"), nil
	}
	return result, nil
}

func refuseRetry(outcome Outcome, event string) error {
	if outcome.Retry == nil {
		return nil
	}
	return misuse(outcome.By, "it asked for a retry in "+event+", but only "+onToolError+" can")
}

// announceDone sends on_tool_done, even if the caller has hung up.
func (c *toolCall) announceDone(ctx context.Context, began time.Time, result json.RawMessage, err error) {
	if !c.host.registry.Listens(onToolDone) {
		return
	}
	done := toolEvent{
		Result: result, Attempt: c.attempt, Outcome: "ok",
		Plugin: cmp.Or(c.answeredBy, c.tool.Plugin()), DurationMS: new(registry.MillisecondsSince(began)),
	}
	if err != nil {
		done.Outcome, done.Stage = registry.OutcomeOf(err), c.stage
	}
	if failure, ok := errors.AsType[*Error](err); ok {
		done.Error, done.Plugin = failure, failure.Plugin
	}
	c.origin.Notify(context.WithoutCancel(ctx), c.event(onToolDone, done), "")
}

// emit runs one event of the path. The outcome has a payload only if a hook changed it.
func (c *toolCall) emit(ctx context.Context, name string, details toolEvent) (Outcome, error) {
	if !c.host.registry.Listens(name) {
		return Outcome{}, nil
	}
	event := c.event(name, details)
	outcome, err := c.origin.Emit(ctx, event)
	if err != nil || outcome.Retry != nil && name != onToolError {
		c.stage = name
	}
	if bytes.Equal(outcome.Payload, event.Payload) {
		outcome.Payload = nil
	}
	return outcome, err
}

func (c *toolCall) event(name string, details toolEvent) registry.Event {
	if c.id == "" {
		c.id = registry.NewID()
	}
	details.CallID, details.Tool, details.Args = c.id, c.tool.FullName, c.args
	event := registry.Event{Name: name, Payload: marshal(details), Tool: details.Tool, Vet: vetChange}
	if name == postToolCall {
		event.Absorb = withResult
	}
	return event
}

func withResult(payload, result json.RawMessage) json.RawMessage {
	changed, _ := vetChange(payload, marshal(map[string]json.RawMessage{"result": result})) // a result is never refused
	return changed
}

// vetChange lays a hook's payload over the one it was given, so that it need
// return only what it changes.
func vetChange(before, after json.RawMessage) (json.RawMessage, error) {
	var merged, changes map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(before, &merged), json.Unmarshal(after, &changes)); err != nil {
		return nil, err
	}
	for key, value := range changes {
		if key != "tool" && key != "call_id" {
			merged[key] = value
		} else if key == "tool" && !sameText(value, merged[key]) {
			return nil, errors.New(`a hook cannot change "tool"; to use another, ask for a retry in on_tool_error`)
		}
	}
	if !registry.IsObject(merged["args"]) {
		return nil, errors.New(`"args" must stay an object`)
	}
	return marshal(merged), nil
}

func sameText(a, b json.RawMessage) bool {
	var first, second string
	return json.Unmarshal(a, &first) == nil && json.Unmarshal(b, &second) == nil && first == second
}

// member returns one member of an object that vetChange has passed.
func member(object json.RawMessage, key string) json.RawMessage {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(object, &members)
	return members[key]
}

// marshal encodes a value that is made of checked JSON, and so cannot fail.
func marshal(value any) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes())
}
