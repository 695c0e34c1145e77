package host

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/registry"
	"github.com/plughost/plughost/internal/wire"
)

// toolEvent is the payload of the events on the tool path.
type toolEvent struct {
	CallID     string          `json:"call_id"`
	Tool       string          `json:"tool"`
	Kind       string          `json:"kind,omitempty"`
	Args       json.RawMessage `json:"args,omitempty"`
	Chunk      json.RawMessage `json:"chunk,omitempty"`
	Result     json.RawMessage `json:"result,omitempty"`
	Error      *Error          `json:"error,omitempty"`
	Attempt    int             `json:"attempt,omitempty"`
	Called     string          `json:"called,omitempty"`
	Outcome    string          `json:"outcome,omitempty"`
	Stage      string          `json:"stage,omitempty"`
	Plugin     string          `json:"plugin,omitempty"`
	DurationMS *float64        `json:"duration_ms,omitempty"`
	Cut        []string        `json:"cut,omitempty"`
}

// announce runs pre_tool_call, which may change the arguments or answer.
func (c *toolCall) announce(ctx context.Context) (answer json.RawMessage, err error) {
	outcome, err := c.emit(ctx, preToolCall, toolEvent{})
	if err != nil {
		return nil, err
	}
	if outcome.Payload != nil {
		c.args = registry.Members(outcome.Payload)["args"]
	}
	c.answeredBy = outcome.By
	return outcome.Answer, refuseRetry(outcome, preToolCall)
}

// review runs post_tool_call, which may change the result.
func (c *toolCall) review(ctx context.Context, result json.RawMessage) (json.RawMessage, error) {
	if !c.host.registry.Listens(postToolCall) {
		return result, nil
	}
	result = jsondoc.Disambiguate(result) // or the caller could read what no hook did
	outcome, err := c.emit(ctx, postToolCall, toolEvent{Result: result})
	switch err = cmp.Or(err, refuseRetry(outcome, postToolCall)); {
	case err != nil:
		return nil, err
	case outcome.Payload != nil:
		return registry.Members(outcome.Payload)["result"], nil
	}
	return result, nil
}

func refuseRetry(outcome Outcome, event string) error {
	if outcome.Retry == nil {
		return nil
	}
	return misuse(outcome.By, "it asked for a retry in "+event+", but only "+onToolError+" can")
}

// recover lets on_tool_error reword a failure, answer in the tool's place, or ask for another attempt.
func (c *toolCall) recover(ctx context.Context, failure *Error) (answer json.RawMessage, again bool, err error) {
	outcome, err := c.emit(ctx, onToolError, toolEvent{Error: failure, Attempt: c.attempt})
	switch {
	case err != nil:
		return nil, false, err
	case outcome.Answer != nil:
		c.answeredBy = outcome.By
		return outcome.Answer, false, nil
	case outcome.Retry == nil || c.attempt == maxAttempts:
		c.reviewed = reworded(failure, outcome.Payload)
		return nil, false, c.reviewed
	}
	err = c.redirect(ctx, outcome)
	return nil, err == nil, err
}

// redirect makes the call what a retry asks for, if its caller could have asked for that.
func (c *toolCall) redirect(ctx context.Context, outcome Outcome) error {
	var retry wire.ToolRequest
	if err := json.Unmarshal(outcome.Retry, &retry); err != nil {
		return misuse(outcome.By, `its retry must be an object with "tool", a string, and "args"`)
	}
	before := c.name
	if retry.Tool = cmp.Or(retry.Tool, before); c.kind != "" && retry.Tool != before {
		return misuse(outcome.By, "the retry of a "+c.kind+" cannot name another")
	}
	c.answeredBy, c.attempt = "", c.attempt+1
	if args := orEmpty(retry.Args); len(args) > 0 {
		if err := c.setArgs(args); err != nil {
			return err
		}
	}
	err := c.resolve(ctx, retry.Tool)
	if c.name != before {
		c.redirectedBy = outcome.By
	}
	return err
}

// reviewFailure shows the guards of on_tool_error a denial or a hook's fault,
// whose text may quote what they would remove. They can change only that text.
func (c *toolCall) reviewFailure(ctx context.Context, err error) error {
	failure, ok := err.(*Error)
	if !ok || failure == c.reviewed || failure.Plugin == "" || c.handler == nil || !c.host.registry.Listens(onToolError) {
		return err
	}
	event := c.event(onToolError, toolEvent{Args: c.args, Error: failure, Attempt: c.attempt})
	outcome, err := c.origin.EmitToGuards(ctx, event, failure.Plugin)
	if refusal, ok := err.(*Error); ok {
		return &Error{Code: failure.Code, Message: refusal.Message, Plugin: failure.Plugin}
	} else if err != nil {
		return err
	}
	return reworded(failure, outcome.Payload)
}

// reworded returns a failure with the message that it has in a payload, which may be nil.
func reworded(failure *Error, payload json.RawMessage) *Error {
	changed := *failure
	changed.Message = cmp.Or(text(registry.Members(registry.Members(payload)["error"])["message"]), failure.Message)
	return &changed
}

// emit runs one event of the path. The outcome has a payload only if a hook changed it.
func (c *toolCall) emit(ctx context.Context, name string, details toolEvent) (Outcome, error) {
	if !c.host.registry.Listens(name) {
		return Outcome{}, nil
	}
	details.Args = c.args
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
	details.CallID, details.Tool, details.Kind = c.callID(), c.name, c.kind
	event := newEvent(name, marshal(details))
	event.Tool, event.Kind = c.name, c.kind
	vet, tool := event.Vet, c.name
	event.Vet = func(before, after json.RawMessage) (json.RawMessage, error) {
		if named, ok := registry.Members(after)["tool"]; ok && text(named) != tool {
			return nil, errors.New(`a hook cannot change "tool"; to use another, ask for a retry in on_tool_error`)
		}
		return vet(before, after)
	}
	return event
}

func (c *toolCall) callID() string {
	if c.id == "" {
		c.id = registry.NewID()
	}
	return c.id
}

func misuse(plugin, message string) *Error {
	return &Error{Code: PluginFault, Message: `plugin "` + plugin + `" failed: ` + message, Plugin: plugin}
}
