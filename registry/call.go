package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/wire"
)

// maxAttempts bounds a call with its retries.
const maxAttempts = 3

// The stages at which a call can fail, beside the events.
const (
	stageRate         = "rate"
	stageLookup       = "lookup"
	stageArguments    = "arguments"
	stageConfirmation = "confirmation"
	stageRun          = "run"
)

// Request is a call as a door or a plugin asks for it.
type Request struct {
	// Kind is "tool", or that of an offer, such as "skill" or "model".
	Kind string
	// Name is "plugin/name". A tool also goes by its bare name, if only one plugin has it.
	Name string
	// Input is anything that encodes to JSON.
	Input any
	// Of, if set, is the kind of what Name names, and the call is for the MCP server that
	// lists that: a completion, a subscription, or a resource that it has linked to.
	Of string
	// Subscriber is set for a subscription.
	Subscriber *wire.Subscriber

	// Chunk receives the pieces of a streamed result. It must not block.
	Chunk func(json.RawMessage)
	// CallTool, if set, takes the tool calls that the handler makes.
	CallTool func(ctx context.Context, from Task, tool string, args json.RawMessage) (json.RawMessage, error)
	// Refusal, if set, is why a door cannot make the call. The call is only recorded.
	Refusal error
}

// A call is one Request on its way through the pipeline.
type call struct {
	from    *callFrame
	request Request
	id      string
	began   time.Time

	// These are what hooks see. A retry can change the last two.
	kind string
	name string
	args json.RawMessage

	meta json.RawMessage // the client's, as the hooks left it

	unfit   error    // why the request's input cannot be the arguments
	handler *handler // what the name resolved to
	called  string   // the name in the first attempt, once that is authorised
	stage   string   // how far it has come
	runs    []observe.Run

	attempts                int
	retriedBy, redirectedBy string
	answeredBy, approvedBy  string
	reviewed                *wire.Error // the failure that on_tool_error has seen
	approvedFailure         *wire.Error // that of an attempt which was confirmed
}

// runError is a failure of the handler or its arguments. Unlike that of a hook, it
// is open to on_tool_error.
type runError struct{ cause *wire.Error }

func (e runError) Error() string { return e.cause.Message }

// Call is the pipeline: every tool, skill, prompt, resource, model and slot is
// called here, from every door and every plugin. Hooks see no models and
// slots, and only a tool is confirmed. However the call ends, it is recorded once.
func (t Task) Call(ctx context.Context, request Request) (result json.RawMessage, err error) {
	c := newCall(t.frame, request)
	if c.hasSpan() {
		var end func(error)
		ctx, end = c.startSpan(ctx)
		defer func() { end(err) }()
	}
	target := request.target()
	if err = request.Refusal; err == nil {
		if err = c.from.enter(target); err == nil {
			defer c.from.leave(target)
		}
	}
	defer func() { c.record(ctx, result, err) }()
	if err == nil {
		err = c.limit()
	}
	if err != nil {
		return nil, err
	}

	for retry := true; retry; {
		result, err = c.attempt(ctx)
		result, retry, err = c.errorHooks(ctx, result, err)
	}
	if err == nil {
		result, err = c.postHooks(ctx, result)
	}
	if err != nil {
		return nil, c.showToGuards(ctx, err)
	}
	return result, nil
}

// attempt is the pipeline up to the handler's result: resolve, authorise, convert,
// hooks, check, confirm, run.
func (c *call) attempt(ctx context.Context) (json.RawMessage, error) {
	if err := c.resolve(ctx); err != nil {
		return nil, err
	}
	c.convertArgs()
	given, meta, asked := c.args, c.meta, c.guardsIfRisky()
	answer, err := c.preHooks(ctx)
	if err == nil {
		err = c.askGuardsOfSubject(ctx)
	}
	if err != nil {
		return nil, err
	}
	for confirmed := false; ; {
		if err := c.check(); err != nil {
			return nil, err
		}
		if err := c.askGuardsOfParsedText(ctx); err != nil {
			return nil, err
		}
		if !confirmed && c.isRisky() {
			if err := c.confirm(ctx, asked); err != nil {
				c.from.tally(c.handler.version, observe.Run{Handler: c.handler.key, Err: err})
				return nil, err
			}
			if c.isHidden() { // the caller's list has changed while it was asked
				return nil, c.unknown(nil)
			}
			confirmed = true
			c.recordApproval(ctx)
			continue // guards may have come meanwhile
		}
		if answer != nil {
			return answer, nil
		}
		if result, err := c.run(ctx); err != errReplaced {
			return result, err
		}
		// The version that took its place has a schema and a risk of its own.
		if err := c.resolve(ctx); err != nil {
			return nil, err
		}
		if tool := c.handler.tool; tool != nil && !bytes.Equal(tool.ConvertArgs(given), given) {
			c.args, c.meta = given, meta // it reads them otherwise than the hooks did
			return c.attempt(ctx)
		}
	}
}

func newCall(from *callFrame, request Request) *call {
	c := &call{from: from, request: request, id: newID(), began: time.Now(), attempts: 1}
	c.kind, c.name, c.stage = request.Kind, request.Name, stageLookup
	if c.kind == kindResourceTemplate {
		c.kind = kindResource
	}
	if request.Refusal != nil {
		c.setArgs(request.Input)
		c.stage = stageLookup // where the pipeline would have found what the door did
		if errors.Is(request.Refusal, wire.Invalid) || errors.Is(request.Refusal, wire.TooLarge) {
			c.stage = stageArguments
		}
		return c
	}
	if from.isRoot() {
		c.meta = from.task.caller.Client.Meta
	}
	if request.isAboutResource() { // its URI is an argument, since a template has many
		plugin, _, _ := strings.Cut(c.name, "/")
		c.name = plugin + "/" + kindResource
	}
	c.setArgs(request.args())
	return c
}

// limit holds a caller's own calls to its rate.
func (c *call) limit() error {
	limit := c.from.task.caller.Limit
	if limit == nil || !c.from.isRoot() || !c.isHooked() {
		return nil
	}
	c.stage = stageRate
	err := limit()
	if _, known := errors.AsType[*wire.Error](err); err != nil && !known {
		return wire.Errorf(wire.RateLimited, "%v", err)
	}
	return err
}

// resolve finds the serving version of what is called, and authorises the call.
func (c *call) resolve(ctx context.Context) (err error) {
	previous := c.handler
	c.stage = stageLookup
	if c.isHidden() { // before the lookup, which may start a plugin or say why it is down
		c.handler = nil
		return c.unknown(previous)
	}
	if c.handler, err = c.from.resolve(ctx, cmp.Or(c.request.Of, c.request.Kind), c.request.Name); err == nil && c.request.Of != "" {
		c.handler, err = c.handler.sibling(c.kind)
	}
	if err != nil {
		return err
	}
	if c.kind == kindTool {
		c.name, c.request.Name = c.handler.fullName, c.handler.fullName
		if previous != nil && previous.fullName != c.name {
			c.redirectedBy = c.retriedBy
		}
	}
	return c.authorise()
}

// authorise keeps a door from internal tools, and holds a plugin to its dependencies.
func (c *call) authorise() error {
	if err := c.from.mayCall(c.handler); err != nil {
		return err
	}
	if c.called == "" {
		c.called = c.name
	}
	return nil
}

func (c *call) check() error {
	c.stage = stageArguments
	if err := c.handler.checkArgs(c.args); err != nil {
		c.from.tally(c.handler.version, observe.Run{Handler: c.handler.key, Err: err})
		return runError{c.handler.errorf(wire.Invalid, "the arguments of %s do not fit: %v", c.name, err)}
	}
	return nil
}

// run runs the handler. When it returns, the caller has had all its chunks.
func (c *call) run(ctx context.Context) (json.RawMessage, error) {
	c.stage = stageRun
	if r := c.from.task.replay; r != nil {
		if c.whyNoReplay() != "" { // another version has taken over while it waited
			return nil, r.refuse("it calls %s, which is no longer read_only", c.name)
		}
		c.handler = c.handler.forReplay()
	}
	frame, send := c.from.push(c.handler), c.request.Chunk
	frame.args, frame.tape = c.args, c.newTape()
	if frame.callTool = c.request.CallTool; (c.kind == kindTool || c.handler.origin != nil) && c.from.isRoot() && send == nil {
		send = c.from.task.caller.Progress
	}
	if send != nil || c.handler.origin != nil {
		frame.relay = &relay{ctx: ctx, call: *c, send: send}
		defer frame.relay.close()
	}
	result, run, err := frame.run(ctx, c.input())
	if run.Handler != "" {
		c.runs = append(c.runs, run)
		if c.from.tally(c.handler.version, run); frame.tape != nil {
			c.offer(frame, run)
		}
	}
	if e, ok := err.(*wire.Error); ok && e.Code != wire.Denied && e.Code != wire.ConfirmationRequired {
		return nil, runError{e}
	}
	return result, err
}
