package registry

import (
	"context"
	"encoding/json"

	"github.com/plughost/plughost/internal/hostevent"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

type event struct {
	name    string
	payload json.RawMessage
	// own says that it is one of the host's, whose payload has known members. See [event.merge].
	own bool
	// kind and tool are those of the call that it is about. If they are empty,
	// hooks with tool globs are matched against the payload's.
	kind, tool  string
	reuseFrames bool
}

// Emit runs the hooks of an event. The payload is anything that encodes to JSON,
// and nil is {}. A plugin's task may not send one of the host's own.
func (t Task) Emit(ctx context.Context, name string, payload any) (wire.Outcome, error) {
	encoded, err := encode("the payload", payload)
	if err != nil {
		return wire.Outcome{}, err
	}
	return t.emit(ctx, event{name: name, payload: encoded})
}

// EmitJSON is [Task.Emit] for a payload that is JSON already, which it takes without an allocation.
func (t Task) EmitJSON(ctx context.Context, name string, payload json.RawMessage) (wire.Outcome, error) {
	if !isFit(payload) {
		return t.Emit(ctx, name, payload)
	}
	return t.emit(ctx, event{name: name, payload: payload, reuseFrames: true})
}

func (t Task) emit(ctx context.Context, e event) (wire.Outcome, error) {
	if err := t.frame.enterEvent(e.name); err != nil {
		return wire.Outcome{}, err
	}
	defer t.frame.leave(onlyHooks)
	e.own = hostevent.Own(e.name) && jsondoc.IsObject(e.payload)
	if t.frame.tracer() != nil && !hostevent.Own(e.name) && t.frame.task.registry.Listens(e.name) {
		return t.frame.emitInSpan(ctx, e)
	}
	outcome, err := t.frame.emit(ctx, e)
	if outgoing := e.outgoing(); outgoing != "" && outcome.By != "" && outcome.Retry == nil {
		outcome.Answer = jsondoc.Members(outcome.Payload)[outgoing] // as the guards left it
	}
	return outcome, err
}

// Notify shows an event to all its hooks as a notice: none can change it, end
// its chain or fail the caller.
func (t Task) Notify(ctx context.Context, name string, payload any) error {
	encoded, err := encode("the payload", payload)
	if err != nil {
		return err
	}
	if err := t.frame.enterEvent(name); err != nil {
		return err
	}
	defer t.frame.leave(onlyHooks)
	t.frame.notify(ctx, event{name: name, payload: encoded}, "")
	return nil
}

// enterEvent is enter for an event. A plugin may not send one of the host's own.
func (f *callFrame) enterEvent(name string) error {
	if f.isRoot() {
		return f.enter(onlyHooks)
	}
	return hostevent.CheckOutside(name)
}

// emit runs an event's hooks in order, and then the guards that have not seen
// the final payload.
func (f *callFrame) emit(ctx context.Context, e event) (wire.Outcome, error) {
	hooks := f.hooks(&e)
	outcome := wire.Outcome{Payload: e.payload}
	lastChange, stop := -1, len(hooks)
	var edits []edit

	for i, h := range hooks {
		changed, err := f.runHook(ctx, h, &e, outcome.Payload)
		verdict, ends := err.(*wire.Verdict)
		if err != nil && !ends {
			return wire.Outcome{}, err
		}
		if ends {
			changed, stop = e.applyVerdict(verdict, h, &outcome), i
		}
		if changed != nil {
			if h.isGuard() {
				edits = append(edits, edit{h, outcome.Payload, changed})
			}
			outcome.Payload, lastChange = changed, i
		}
		if ends {
			break
		}
	}
	if lastChange < 0 && stop == len(hooks) {
		return outcome, nil
	}
	return f.askGuards(ctx, e, outcome, hooks[max(lastChange, 0):min(stop+1, len(hooks))], edits)
}

// notify shows a notice to the hooks of all plugins but one. Their faults are in their own logs.
func (f *callFrame) notify(ctx context.Context, e event, except string) {
	for _, h := range f.hooks(&e) {
		if h.plugin() != except {
			_, _ = f.runHook(ctx, h, &e, e.payload)
		}
	}
}
