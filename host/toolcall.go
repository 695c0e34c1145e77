package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/plughost/plughost/internal/registry"
	"github.com/plughost/plughost/internal/wire"
)

// maxAttempts bounds a tool call with its retries.
const maxAttempts = 3

// The stages of the path that are not events.
const (
	stageArguments    = "arguments"
	stageConfirmation = "confirmation"
	stageRun          = "run"
)

// Confirmation asks whether a risky tool may run with exactly these arguments.
type Confirmation struct {
	Tool string // "plugin/tool"
	Args json.RawMessage
	Risk string
	// Source is the task's source, or "plugin:NAME" if a plugin makes the call.
	Source string
	// RedirectedBy names the plugin whose retry chose this tool in place of the one that was called.
	RedirectedBy string
}

// A toolCall is one trip along the tool path, which is the same from every door and plugin.
type toolCall struct {
	Task
	id           string // made when a hook first needs it
	tool         *registry.Handler
	args         json.RawMessage
	attempt      int
	redirectedBy string
	answeredBy   string
	stage        string // how far it has come
}

// runError is a failure of the tool or its arguments. Unlike that of a hook, it
// is open to on_tool_error.
type runError struct{ cause *Error }

func (e runError) Error() string { return e.cause.Message }

func (c *toolCall) run(ctx context.Context, name string) (result json.RawMessage, err error) {
	if c.tool, err = c.origin.FindTool(ctx, name); err != nil {
		return nil, err
	}
	began := time.Now()
	defer func() { c.announceDone(ctx, began, result, err) }()

	for c.attempt = 1; ; c.attempt++ {
		result, err = c.try(ctx)
		if failure, ok := err.(runError); ok {
			var again bool
			if result, again, err = c.recover(ctx, failure.cause); again {
				continue
			}
		}
		if err != nil {
			return nil, err
		}
		return c.review(ctx, result)
	}
}

// try is the path up to the tool's result.
func (c *toolCall) try(ctx context.Context) (json.RawMessage, error) {
	if c.stage = stageArguments; !registry.IsObject(c.args) {
		return nil, wire.Errorf(Invalid, "the arguments of %s must be a JSON object", c.tool)
	}
	answer, err := c.announce(ctx)
	if err != nil {
		return nil, err
	}
	origin := c.origin
	if progress := c.options().Progress; progress != nil && origin.Caller() == "" {
		origin = origin.With(registry.Tap{Chunk: progress})
	}
	for confirmed := false; ; {
		c.stage = stageArguments
		if err := c.tool.Tool.CheckArgs(c.args); err != nil {
			message := c.host.registry.Scrub("the arguments of " + c.tool.FullName + " do not fit: " + err.Error())
			return nil, runError{&Error{Code: Invalid, Message: message, Plugin: c.tool.Plugin()}}
		}
		if !confirmed && c.host.needsConfirmation(c.tool.Tool) {
			if err := c.confirm(ctx); err != nil {
				return nil, err
			}
			confirmed = true
		}
		if answer != nil {
			return answer, nil
		}
		c.stage = stageRun
		result, err := origin.Invoke(ctx, c.tool, c.args)
		if err != registry.ErrReplaced {
			if e, ok := err.(*Error); ok && e.Code != Denied && e.Code != ConfirmationRequired {
				err = runError{e}
			}
			return result, err
		}
		// The version that took its place has a schema and a risk of its own.
		successor, err := origin.FindTool(ctx, c.tool.FullName)
		if err != nil {
			return nil, err
		}
		c.tool = successor
	}
}

func (c *toolCall) confirm(ctx context.Context) error {
	c.stage = stageConfirmation
	tool, ask := c.tool, c.options().Confirm
	if ask == nil {
		return wire.Errorf(ConfirmationRequired, "tool %q (%s risk) needs confirmation, and this caller cannot give it", tool.FullName, tool.Tool.Risk)
	}
	yes, err := ask(ctx, Confirmation{
		Tool: tool.FullName, Args: c.args, Risk: string(tool.Tool.Risk), Source: c.origin.Source(), RedirectedBy: c.redirectedBy,
	})
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	} else if err != nil {
		return cmp.Or(ctx.Err(), error(wire.Errorf(ConfirmationRequired, "tool %q was not confirmed: %v", tool.FullName, err)))
	}
	if !yes {
		return wire.Errorf(Denied, "the call of %q was not approved", tool.FullName)
	}
	return nil
}

// recover lets on_tool_error answer in the tool's place, or ask for another attempt.
func (c *toolCall) recover(ctx context.Context, failure *Error) (answer json.RawMessage, again bool, err error) {
	outcome, err := c.emit(ctx, onToolError, toolEvent{Error: failure, Attempt: c.attempt})
	switch {
	case err != nil:
		return nil, false, err
	case outcome.Answer != nil:
		c.answeredBy = outcome.By
		return outcome.Answer, false, nil
	case outcome.Retry == nil || c.attempt == maxAttempts:
		return nil, false, failure
	}
	var retry wire.ToolRequest
	if err := json.Unmarshal(outcome.Retry, &retry); err != nil {
		return nil, false, misuse(outcome.By, `its retry must be an object with "tool", a string, and "args"`)
	}
	next, err := c.origin.FindTool(ctx, cmp.Or(retry.Tool, c.tool.FullName))
	if err != nil {
		return nil, false, err
	}
	if next.FullName != c.tool.FullName {
		c.redirectedBy = outcome.By
	}
	if c.tool, c.answeredBy = next, ""; len(retry.Args) > 0 && string(retry.Args) != "null" {
		c.args = retry.Args
	}
	return nil, true, nil
}

func misuse(plugin, message string) *Error {
	return &Error{Code: PluginFault, Message: `plugin "` + plugin + `" failed: ` + message, Plugin: plugin}
}
