package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/registry"
	"github.com/plughost/plughost/sdk/plugin"
)

// Outcome is what an event's hooks made of it: the Payload after their changes
// and, if a hook ended the chain, its Answer or Retry and the plugin that it is By.
type Outcome = plugin.Outcome

// TraceEntry is one run of one hook.
type TraceEntry = inspect.TraceEntry

// The callers that hold a server's two generated tokens. They share what is
// kept for a task without a caller, such as its conversations.
const (
	AdminCaller   = wire.AdminCaller
	DefaultCaller = wire.DefaultCaller
)

// TaskOptions describe a task.
type TaskOptions struct {
	// Caller names whom the task works for. Every plugin in it sees that, and each record has it.
	Caller string
	// Source is what plugins see as the origin of its calls. The default is "app".
	Source string
	// Session names the conversation or connection that the task is part of. In a canary
	// the tasks of one session go to the same version, on every host.
	Session string
	// Trace has the task keep a [Task.Trace].
	Trace bool
	// Confirm is asked before a risky tool runs anywhere in the task. Without it
	// such a call fails with ConfirmationRequired; if it says no, with Denied.
	// An *Error of its own is passed on as it is.
	Confirm func(context.Context, Confirmation) (bool, error)
	// Progress receives what a tool that the task itself calls sends ahead of
	// its result. It must not block.
	Progress func(chunk json.RawMessage)
	// Allow, if set, says what the task itself may call, by the "plugin/name" that
	// hooks see. Anything else is NotFound, also to a hook's retry, and no error
	// suggests it. It does not limit what plugins call in turn.
	Allow func(name string) bool
	// Limit, if set, is asked once for each such call. Its error refuses that,
	// as RateLimited unless it is an *Error.
	Limit func() error
	// Client answers the questions of the MCP servers that the task calls.
	Client Client
}

// Confirmation asks whether a risky tool may run with exactly these arguments.
type Confirmation struct {
	Tool string // "plugin/tool"
	// Args are as the hooks left them, secrets included. Show [Confirmation.MaskedArgs].
	Args json.RawMessage
	Risk string
	// Source is the task's source, or "plugin:NAME" if a plugin makes the call.
	Source string
	// RedirectedBy names the plugin whose retry chose this tool in place of the one that was called.
	RedirectedBy string
	// Failed is set if a hook asks to retry a call that was approved, and says how that failed.
	Failed *Error

	redact   func(json.RawMessage) json.RawMessage
	approver *string
}

// SetApprover names who approves, for the call's record. The default is the task's
// caller, or else its source. Call it before Confirm returns.
func (c Confirmation) SetApprover(name string) {
	if c.approver != nil && name != "" {
		*c.approver = name
	}
}

// MaskedArgs returns Args with "[redacted]" for what the tool's schema calls
// writeOnly, and for each secret of a plugin's config.
func (c Confirmation) MaskedArgs() json.RawMessage {
	if c.redact == nil {
		return c.Args
	}
	return c.redact(c.Args)
}

// A Task is one piece of work. All its calls, and those that plugins make on
// their behalf, share one context and one trace. It is safe for concurrent use,
// and needs no closing.
type Task struct{ task registry.Task }

// NewTask starts a task with an empty context.
func (h *Host) NewTask(options TaskOptions) *Task {
	caller := registry.Caller{Name: options.Caller, Source: cmp.Or(options.Source, "app"), Session: options.Session, Trace: options.Trace, Progress: options.Progress, Allow: options.Allow, Limit: options.Limit}
	caller.Client = options.Client.forRegistry()
	if confirm := options.Confirm; confirm != nil {
		caller.Confirm = func(ctx context.Context, c registry.Confirmation) (string, error) {
			approver := cmp.Or(caller.Name, caller.Source)
			if yes, err := confirm(ctx, Confirmation{c.Tool, c.Args, c.Risk, c.Source, c.RedirectedBy, c.Failed, c.Redact, &approver}); !yes || err != nil {
				return "", err
			}
			return approver, nil
		}
	}
	return &Task{h.registry.NewTask(caller)}
}

// Caller returns the name of whom the task works for.
func (t *Task) Caller() string { return t.task.Caller() }

// ID returns the identifier that plugins see as their task's.
func (t *Task) ID() string { return t.task.ID() }

// Set stores a value in the context, under a key of the form "namespace.key".
func (t *Task) Set(key string, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return wire.Errorf(Invalid, "context key %q: %v", key, err)
	}
	return t.task.Set(key, encoded)
}

// Context returns a copy of all that has been stored in the context.
func (t *Task) Context() map[string]json.RawMessage { return t.task.Context() }

// Trace lists the hooks that have run, in the order that they ended.
func (t *Task) Trace() []TraceEntry { return t.task.Trace() }

// Emit runs the hooks of an event. The payload is anything that encodes to JSON;
// a [json.RawMessage] is passed as it is, and nil is {}. The event may have any
// name, except that a plugin's task is held to [CheckOutsideEvent].
func (t *Task) Emit(ctx context.Context, event string, payload any) (Outcome, error) {
	return t.task.Emit(ctx, event, payload)
}

// EmitJSON is [Task.Emit] for a payload that is JSON already. Once the task has
// run the event's hooks, it allocates nothing unless a hook does.
func (t *Task) EmitJSON(ctx context.Context, event string, payload json.RawMessage) (Outcome, error) {
	return t.task.EmitJSON(ctx, event, payload)
}

// Notify shows an event to all its hooks as a notice: none can change it, end
// its chain or fail the caller.
func (t *Task) Notify(ctx context.Context, event string, payload any) error {
	return t.task.Notify(ctx, event, payload)
}

// CallTool calls "plugin/tool", or a bare name that only one plugin has, with
// every hook, guard and check on its path. The arguments must encode to an object.
func (t *Task) CallTool(ctx context.Context, tool string, args any) (json.RawMessage, error) {
	return t.task.Call(ctx, registry.Request{Kind: "tool", Name: tool, Input: args})
}

// Refuse records a call that a door turns away before it can make it, as
// on_tool_done shows, and returns the refusal. The kind is "tool" or that of an
// [Offer], the name is as the caller gave it, and args may be nil. A refusal that
// is no [Error] is recorded as Invalid.
func (t *Task) Refuse(ctx context.Context, kind, name string, args any, refusal error) error {
	recorded, ok := errors.AsType[*Error](refusal)
	if refusal != nil && !ok {
		recorded = &Error{Code: Invalid, Message: refusal.Error()}
	}
	if recorded != nil {
		_, _ = t.task.Call(ctx, registry.Request{Kind: kind, Name: name, Input: args, Refusal: recorded}) // its error is the refusal
	}
	return refusal
}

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
