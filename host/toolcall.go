package host

import (
	"context"
	"encoding/json"
	"time"

	"github.com/plughost/plughost/internal/registry"
	"github.com/plughost/plughost/internal/wire"
)

// maxAttempts bounds a tool call with its retries.
const maxAttempts = 3

// The stages of the path that are not events.
const (
	stageLookup       = "lookup"
	stageArguments    = "arguments"
	stageConfirmation = "confirmation"
	stageRun          = "run"
)

// A toolCall is one trip along the tool path, which is the same from every door
// and plugin, and for tools, skills, prompts and resources.
type toolCall struct {
	Task
	kind string // empty for a tool
	name string // as hooks know it
	args json.RawMessage
	// offer and invoke are those of Task.Invoke, unless it is a tool.
	offer  Offer
	invoke InvokeOptions

	id           string // made when a hook first needs it
	handler      *registry.Handler
	called       string // the name in the first attempt
	attempt      int
	redirectedBy string
	answeredBy   string
	stage        string // how far it has come
	reviewed     *Error // the failure that has passed on_tool_error
}

// runError is a failure of the tool or its arguments. Unlike that of a hook, it
// is open to on_tool_error.
type runError struct{ cause *Error }

func (e runError) Error() string { return e.cause.Message }

// run makes the call. However that ends, it sends one on_tool_done.
func (c *toolCall) run(ctx context.Context, args any) (result json.RawMessage, err error) {
	began := time.Now()
	c.attempt, c.stage = 1, stageLookup
	shutOut := c.enter()
	if shutOut == nil {
		defer c.leave()
	}
	defer func() { c.announceDone(ctx, began, result, err) }()

	unfit := c.setArgs(args)
	if shutOut != nil {
		return nil, shutOut
	}
	// The name is resolved even so, since listeners choose their notices by it.
	if err := c.resolve(ctx, c.name); err != nil {
		return nil, err
	}
	if c.called = c.name; unfit != nil {
		c.stage = stageArguments
		return nil, unfit
	}
	if result, err = c.persist(ctx); err != nil {
		return nil, c.reviewFailure(ctx, err)
	}
	return result, nil
}

// setArgs takes arguments that every plugin will read alike. In place of others it leaves none.
func (c *toolCall) setArgs(args any) (err error) {
	if c.args, err = encode("the arguments", args); err == nil && !registry.IsObject(c.args) {
		err = wire.Errorf(Invalid, "the arguments of %.200s must be a JSON object", c.name)
	}
	if err != nil {
		c.args, c.stage = nil, stageArguments
	}
	return err
}

// resolve finds the serving version of what is called, if this caller may call it.
func (c *toolCall) resolve(ctx context.Context, name string) (err error) {
	c.name, c.stage = name, stageLookup
	if c.kind != "" {
		c.handler, err = c.findOffer(ctx, c.offer)
	} else if c.handler, err = c.origin.FindTool(ctx, name); c.handler != nil {
		c.name = c.handler.FullName
	}
	if allow := c.options().Allow; err == nil && allow != nil && c.origin.Caller() == "" && !allow(c.name) {
		return wire.Errorf(Denied, "%s is not among the tools that this caller may use", c.name)
	}
	return err
}

// persist makes attempts until one has a result, or on_tool_error asks for no more.
func (c *toolCall) persist(ctx context.Context) (json.RawMessage, error) {
	for {
		result, err := c.try(ctx)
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
	var asked registry.GuardSet
	if c.isRisky() {
		asked = c.origin.Guards(registry.Event{Name: preToolCall, Tool: c.name})
	}
	answer, err := c.announce(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.checkResultGuards(ctx); err != nil {
		return nil, err
	}
	for confirmed := false; ; {
		c.stage = stageArguments
		if err := c.checkArgs(); err != nil {
			message := c.host.observer.Redact("the arguments of " + c.name + " do not fit: " + err.Error())
			return nil, runError{&Error{Code: Invalid, Message: message, Plugin: c.handler.Plugin()}}
		}
		if !confirmed && c.isRisky() {
			if err := c.confirm(ctx); err != nil {
				return nil, err
			}
			if err := c.recheck(ctx, asked); err != nil {
				return nil, err
			}
			confirmed = true
		}
		if answer != nil {
			return answer, nil
		}
		c.stage = stageRun
		result, err := c.execute(ctx)
		if err != registry.ErrReplaced {
			if e, ok := err.(*Error); ok && e.Code != Denied && e.Code != ConfirmationRequired {
				err = runError{e}
			}
			return result, err
		}
		// The version that took its place has a schema and a risk of its own.
		if err := c.resolve(ctx, c.name); err != nil {
			return nil, err
		}
	}
}

// checkResultGuards keeps a tool from running if its result is sure to be refused.
func (c *toolCall) checkResultGuards(ctx context.Context) error {
	c.stage = postToolCall
	return c.origin.CheckGuards(ctx, registry.Event{Name: postToolCall, Kind: c.kind, Tool: c.name, Payload: c.args})
}

func (c *toolCall) checkArgs() error {
	switch {
	case c.kind == "":
		return c.handler.Tool.CheckArgs(c.args)
	case c.invoke.Check != nil:
		return c.invoke.Check(c.args)
	}
	return nil
}

// execute runs the handler. When it returns, the caller has had all its chunks.
func (c *toolCall) execute(ctx context.Context) (json.RawMessage, error) {
	origin, options := c.origin, c.invoke
	if c.kind == "" && origin.Caller() == "" {
		options.Chunk = c.options().Progress
	}
	if options.Chunk != nil {
		progress := c.newProgress(ctx, options.Chunk)
		defer progress.close()
		options.Chunk = progress.put
	}
	if options.Chunk != nil || options.CallTool != nil {
		origin = origin.With(c.host.tap(options))
	}
	return origin.Invoke(ctx, c.handler, inputOf(c.kind, c.args))
}
