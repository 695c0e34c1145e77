package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/plughost/plughost/internal/hostevent"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

type callPayload struct {
	CallID  string          `json:"call_id"`
	Tool    string          `json:"tool"`
	Kind    string          `json:"kind,omitempty"`
	Args    json.RawMessage `json:"args,omitempty"`
	Meta    json.RawMessage `json:"meta,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Chunk   json.RawMessage `json:"chunk,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *wire.Error     `json:"error,omitempty"`
	Attempt int             `json:"attempt,omitempty"`
}

// payloadKind returns the "kind" of a payload, which that of a tool lacks.
func payloadKind(kind string) string {
	if kind == kindTool {
		return ""
	}
	return kind
}

// preHooks runs pre_tool_call, which may change the arguments or answer.
func (c *call) preHooks(ctx context.Context) (answer json.RawMessage, err error) {
	// Unfit arguments fail no earlier, since listeners choose their notices by the resolved name.
	if c.unfit != nil {
		c.stage = stageArguments
		return nil, c.unfit
	}
	outcome, err := c.emit(ctx, hostevent.PreToolCall, callPayload{Meta: c.meta})
	if err != nil {
		return nil, err
	}
	if outcome.Payload != nil {
		changed := jsondoc.Members(outcome.Payload)
		if c.args = changed["args"]; c.meta != nil {
			c.meta = changed["meta"]
		}
	}
	c.answeredBy = outcome.By
	return outcome.Answer, c.checkResultGuards(ctx)
}

// checkResultGuards keeps a handler from running if its result is sure to be refused.
func (c *call) checkResultGuards(ctx context.Context) error {
	if !c.isHeard(hostevent.PostToolCall) {
		return nil
	}
	c.stage = hostevent.PostToolCall
	return c.from.checkGuards(ctx, event{name: hostevent.PostToolCall, kind: c.kind, tool: c.name, payload: c.args})
}

// postHooks runs post_tool_call, which may change the result.
func (c *call) postHooks(ctx context.Context, result json.RawMessage) (json.RawMessage, error) {
	if !c.isHeard(hostevent.PostToolCall) {
		return result, nil
	}
	result = jsondoc.Disambiguate(result) // or the caller could read what no hook did
	outcome, err := c.emit(ctx, hostevent.PostToolCall, callPayload{Result: result})
	switch {
	case err != nil:
		return nil, err
	case outcome.Payload != nil:
		return jsondoc.Members(outcome.Payload)["result"], nil
	}
	return result, nil
}

// errorHooks takes how an attempt ended. For a runError, on_tool_error may reword
// it, answer in the handler's place, or ask for a retry. Anything else stands.
func (c *call) errorHooks(ctx context.Context, result json.RawMessage, err error) (_ json.RawMessage, retry bool, _ error) {
	failure, ok := err.(runError)
	if !ok {
		return result, false, err
	}
	outcome, err := c.emit(ctx, hostevent.OnToolError, callPayload{Error: failure.cause, Attempt: c.attempts})
	switch {
	case err != nil:
		return nil, false, err
	case outcome.Answer != nil:
		c.answeredBy = outcome.By
		return outcome.Answer, false, nil
	}
	c.reviewed = reworded(failure.cause, outcome.Payload)
	if c.reviewed.Original != "" && len(c.from.hooks(&event{name: hostevent.OnToolError, kind: c.kind, tool: c.name})) > 0 {
		c.reviewed.Original = wire.OriginalOf(c.reviewed).WithoutContent().String()
	}
	if outcome.Retry == nil || c.attempts == maxAttempts {
		return nil, false, c.reviewed
	}
	if c.approvedBy != "" {
		c.approvedFailure = c.reviewed
	}
	err = c.takeRetry(outcome)
	return nil, err == nil, err
}

// takeRetry makes the call what a retry asks for. The next attempt finds out
// whether its caller could have asked for that.
func (c *call) takeRetry(outcome wire.Outcome) error {
	var retry wire.ToolRequest
	if err := json.Unmarshal(outcome.Retry, &retry); err != nil {
		return misuse(outcome.By, `its retry must be an object with "tool", a string, and "args"`)
	}
	renames := retry.Tool != "" && retry.Tool != c.name
	if renames && c.kind != kindTool {
		return misuse(outcome.By, "the retry of a "+c.kind+" cannot name another")
	}
	c.answeredBy, c.retriedBy, c.attempts = "", outcome.By, c.attempts+1
	if args := withoutNull(retry.Args); len(args) > 0 {
		c.setArgs(args)
	}
	if renames && c.unfit == nil {
		c.name, c.request.Name = retry.Tool, retry.Tool
	}
	return c.unfit
}

// showToGuards shows the guards of on_tool_error a denial or a hook's fault,
// whose text may quote what they would remove. They can change only that text.
// The plugin whose failure it is counts as having seen it.
func (c *call) showToGuards(ctx context.Context, err error) error {
	failure, ok := err.(*wire.Error)
	if !ok || failure == c.reviewed || failure.Plugin == "" || c.called == "" || c.handler == nil || !c.isHeard(hostevent.OnToolError) {
		return err
	}
	e := c.event(hostevent.OnToolError, callPayload{Args: c.args, Error: failure, Attempt: c.attempts})
	own := slices.DeleteFunc(slices.Clone(c.from.hooks(&e)), func(h *handler) bool { return h.plugin() != failure.Plugin })
	outcome, err := c.from.askGuards(ctx, e, wire.Outcome{Payload: e.payload}, own, nil)
	if refusal, ok := err.(*wire.Error); ok {
		return &wire.Error{Code: failure.Code, Message: refusal.Message, Plugin: failure.Plugin}
	} else if err != nil {
		return err
	}
	return reworded(failure, outcome.Payload)
}

// reworded returns a failure with the message that it has in a payload, which may be nil.
func reworded(failure *wire.Error, payload json.RawMessage) *wire.Error {
	changed := *failure
	changed.Message = cmp.Or(text(jsondoc.Members(jsondoc.Members(payload)["error"])["message"]), failure.Message)
	return &changed
}

// isHeard reports whether some hook may want this event of the call.
func (c *call) isHeard(name string) bool { return c.isHooked() && c.from.task.registry.Listens(name) }

// emit runs one event of the call. The outcome has a payload only if a hook changed it.
func (c *call) emit(ctx context.Context, name string, payload callPayload) (wire.Outcome, error) {
	if !c.isHeard(name) {
		return wire.Outcome{}, nil
	}
	payload.Args = c.args
	e := c.event(name, payload)
	outcome, err := c.from.emit(ctx, e)
	if outcome.Retry != nil && name != hostevent.OnToolError {
		err = misuse(outcome.By, "it asked for a retry in "+name+", but only "+hostevent.OnToolError+" can")
	}
	if err != nil {
		c.stage = name
	}
	if bytes.Equal(outcome.Payload, e.payload) {
		outcome.Payload = nil
	}
	return outcome, err
}

func (c *call) event(name string, payload callPayload) event {
	payload.CallID, payload.Tool, payload.Kind = c.id, c.name, payloadKind(c.kind)
	return event{name: name, payload: jsondoc.Encode(payload), own: true, kind: c.kind, tool: c.name}
}

// misuse is the fault of a hook whose verdict cannot be acted on.
func misuse(plugin, message string) *wire.Error {
	return &wire.Error{Code: wire.PluginFault, Message: `plugin "` + plugin + `" failed: ` + message, Plugin: plugin}
}
