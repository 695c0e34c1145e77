package host

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/registry"
	"github.com/plughost/plughost/internal/wire"
)

// Outcome is what an event's hooks made of it: the Payload after their changes
// and, if a hook ended the chain, its Answer or Retry and the plugin that it is By.
type Outcome = wire.Outcome

// TraceEntry is one run of one hook.
type TraceEntry = inspect.TraceEntry

// TaskOptions describe a task.
type TaskOptions struct {
	// Source is what plugins see as the origin of its calls. The default is "app".
	Source string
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
	// hooks see. It is also asked about a tool that a hook's retry names. It does
	// not limit what plugins call in turn.
	Allow func(name string) bool
}

// A Task is one piece of work. All its calls, and those that plugins make on
// their behalf, share one context and one trace. It is safe for concurrent use,
// and needs no closing.
type Task struct {
	host   *Host
	origin *registry.Origin
}

// NewTask starts a task with an empty context.
func (h *Host) NewTask(options TaskOptions) *Task { return &Task{h, h.newOrigin(options)} }

func (h *Host) newOrigin(options TaskOptions) *registry.Origin {
	inner := registry.TaskOptions{Source: cmp.Or(options.Source, "app"), Trace: options.Trace}
	if options.Confirm != nil || options.Progress != nil || options.Allow != nil {
		inner.Extra = options
	}
	return h.registry.NewTask(inner).Origin()
}

func (t *Task) options() TaskOptions {
	options, _ := t.origin.Task().Extra.(TaskOptions)
	return options
}

// ID returns the identifier that plugins see as their task's.
func (t *Task) ID() string { return t.origin.Task().ID() }

// Set stores a value in the context, under a key of the form "namespace.key".
func (t *Task) Set(key string, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return wire.Errorf(Invalid, "context key %q: %v", key, err)
	}
	return t.origin.Task().Set(key, encoded)
}

// Context returns a copy of all that has been stored in the context.
func (t *Task) Context() map[string]json.RawMessage { return t.origin.Task().Context() }

// Trace lists the hooks that have run, in the order that they ended.
func (t *Task) Trace() []TraceEntry { return t.origin.Task().TraceEntries() }

// Emit runs the hooks of an event. The payload is anything that encodes to JSON;
// a [json.RawMessage] is passed as it is, and nil is {}. The event may have any
// name, except that a plugin's task is held to [CheckOutsideEvent].
func (t *Task) Emit(ctx context.Context, event string, payload any) (Outcome, error) {
	encoded, err := encode("the payload", payload)
	if err != nil {
		return Outcome{}, err
	}
	return t.emit(ctx, event, encoded)
}

// EmitJSON is [Task.Emit] for a payload that is JSON already. It allocates
// nothing unless a hook does.
func (t *Task) EmitJSON(ctx context.Context, event string, payload json.RawMessage) (Outcome, error) {
	if !isFit(payload) {
		return t.Emit(ctx, event, payload)
	}
	return t.emit(ctx, event, payload)
}

func (t *Task) emit(ctx context.Context, event string, payload json.RawMessage) (Outcome, error) {
	if err := t.mayEmit(event); err != nil {
		return Outcome{}, err
	}
	if err := t.enter(); err != nil {
		return Outcome{}, err
	}
	defer t.leave()
	e := newEvent(event, payload)
	outcome, err := t.origin.Emit(ctx, e)
	if e.Absorb != nil && outcome.By != "" && outcome.Retry == nil {
		outgoing, _ := ownEvent(event)
		outcome.Answer = registry.Members(outcome.Payload)[outgoing] // as the guards left it
	}
	return outcome, err
}

func (t *Task) mayEmit(event string) error {
	if t.origin.Caller() == "" {
		return nil
	}
	return CheckOutsideEvent(event)
}

// CallTool calls "plugin/tool", or a bare name that only one plugin has, with
// every hook, guard and check on its path. The arguments must encode to an object.
func (t *Task) CallTool(ctx context.Context, tool string, args any) (json.RawMessage, error) {
	defer t.host.door.aim(tool)()
	call := toolCall{Task: *t, name: tool}
	return call.run(ctx, args)
}

// enter passes the door, unless the call is a plugin's, and so is inside already.
func (t *Task) enter() error {
	if t.origin.Caller() != "" {
		return nil
	}
	if err := t.host.registry.CheckRequired(); err != nil {
		return err
	}
	return t.host.door.enter()
}

func (t *Task) leave() {
	if t.origin.Caller() == "" {
		t.host.door.leave()
	}
}

// encode returns JSON that fits in a message, and that all parsers read alike.
func encode(what string, value any) (encoded json.RawMessage, err error) {
	encoded, raw := value.(json.RawMessage)
	switch {
	case value == nil, raw && len(encoded) == 0:
		return json.RawMessage("{}"), nil
	case isFit(encoded):
		return encoded, nil
	case len(encoded) <= wire.MaxMessage:
		if encoded, err = json.Marshal(value); err != nil {
			return nil, wire.Errorf(Invalid, "%s must be JSON: %v", what, err)
		}
	}
	if len(encoded) > wire.MaxMessage {
		return nil, wire.Errorf(TooLarge, "%s must not be over %d MB", what, wire.MaxMessage>>20)
	}
	if err := jsondoc.Ambiguity(encoded); err != nil {
		return nil, wire.Errorf(Invalid, "in %s, %v", what, err)
	}
	return encoded, nil
}

func isFit(encoded json.RawMessage) bool {
	return len(encoded) <= wire.MaxMessage && wire.Valid(encoded) && jsondoc.Ambiguity(encoded) == nil
}
