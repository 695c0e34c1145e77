package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/wire"
)

// Event is one occurrence of an event.
type Event struct {
	Name    string
	Payload json.RawMessage
	// Tool is the full name of the tool that the event is about. If it is
	// empty, hooks with tool globs are matched against the payload's "tool".
	Tool string
	// Kind is "skill", "prompt" or "resource" if Tool names one of those.
	Kind string
	// Vet, if set, checks each changed payload, and returns what the next hook
	// is to see. Its error is a fault of the hook that made the change, and keeps
	// its code if it has one. Without Vet, a change must be unambiguous JSON.
	Vet func(before, after json.RawMessage) (json.RawMessage, error)
	// Closed says that a guard may return only members that the payload has.
	Closed bool
	// Absorb, if set, makes an answer the payload's last change, so that guards see it.
	Absorb func(payload, answer json.RawMessage) json.RawMessage
}

// Emit runs an event's hooks in order, and then the guards that have not seen
// the final payload.
func (o *Origin) Emit(ctx context.Context, e Event) (wire.Outcome, error) {
	hooks := o.hooks(&e)
	outcome := wire.Outcome{Payload: e.Payload}
	lastChange, stop := -1, len(hooks)
	var edits []edit

	for i, h := range hooks {
		changed, err := o.runHook(ctx, h, &e, outcome.Payload)
		verdict, ends := err.(*wire.Verdict)
		if err != nil && !ends {
			return wire.Outcome{}, err
		}
		if ends {
			changed, stop = e.accept(verdict, h, &outcome), i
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
	return o.askGuards(ctx, e, outcome, hooks[max(lastChange, 0):min(stop+1, len(hooks))], edits)
}

// accept puts h's verdict in the outcome, or returns the payload that has absorbed it.
func (e *Event) accept(verdict *wire.Verdict, h *Handler, outcome *wire.Outcome) (changed json.RawMessage) {
	outcome.By = h.Plugin()
	if verdict.Answer != nil && e.Absorb != nil {
		return e.Absorb(outcome.Payload, verdict.Answer)
	}
	outcome.Answer, outcome.Retry = verdict.Answer, verdict.Retry
	return nil
}

// Notify shows a notice to every hook. None can change it or fail its caller,
// and their faults are in their own logs.
func (o *Origin) Notify(ctx context.Context, e Event, except string) {
	for _, h := range o.hooks(&e) {
		if h.Plugin() != except {
			_, _ = o.runHook(ctx, h, &e, e.Payload)
		}
	}
}

func (o *Origin) hooks(e *Event) []*Handler {
	c := o.task.registry.table.Load().chains[e.Name]
	switch {
	case c == nil:
		return nil
	case !c.filtered && e.Kind == "":
		return c.hooks
	case e.Tool == "":
		return c.matching(e.subject())
	case e.Kind != "":
		return c.matching(e.Kind, e.Tool)
	}
	return c.forTool(e.Tool)
}

// subject returns the payload's "tool", which no glob matches if it is missing,
// and on the tool path its "kind". A struct would also take "TOOL", which no hook reads.
func (e *Event) subject() (kind, tool string) {
	members := Members(e.Payload)
	_ = json.Unmarshal(members["tool"], &tool)
	if manifest.OnToolPath(e.Name) {
		_ = json.Unmarshal(members["kind"], &kind)
	}
	return kind, tool
}

// runHook runs the serving version of h, and returns the payload if it changed.
func (o *Origin) runHook(ctx context.Context, h *Handler, e *Event, payload json.RawMessage) (json.RawMessage, error) {
	for h != nil && !o.skips(h) {
		var changed json.RawMessage
		var run observe.Run
		start, err := time.Now(), h.checkSize(payload)
		if err == nil {
			changed, err = o.invoke(ctx, h, payload, &run)
		}
		if err == ErrReplaced {
			h = o.successor(h, e)
			continue
		}
		if err == errPassedOver {
			break
		}
		if changed != nil {
			changed, err = h.vet(e, payload, changed)
			run.Err, run.Fault = err, err != nil
		}
		if run.Handler != "" {
			o.task.registry.observer.Hook(run)
		}
		if o.task.Trace {
			o.task.record(h.traceEntry(start, changed, err))
		}
		if err != nil && h.event.SkipOnFailure && isSkippable(err) {
			break
		}
		return changed, err
	}
	return nil, nil
}

// skips reports whether the call was caused directly by h, or comes from a
// lifecycle handler of its plugin or of one that switches with it. Of those
// others a guard is asked all the same, as long as a version of it is loaded.
func (o *Origin) skips(h *Handler) bool {
	if o.caller == nil {
		return false
	}
	if life := o.task.lifecycle.Load(); life != nil {
		if loaded, peer := life.peers[h.Plugin()]; peer {
			return !h.isGuard() || loaded == nil || h.Plugin() == life.handler.Plugin() || h.is(o.caller)
		}
	}
	return h.is(o.caller)
}

// successor returns the hook that stands in h's place now, or nil.
func (o *Origin) successor(h *Handler, e *Event) *Handler {
	v := o.version(h.Plugin())
	if v == nil {
		return nil
	}
	next := v.handler(h.key)
	if next == nil || e.Tool != "" && !next.event.Sees(e.Kind, e.Tool) {
		return nil
	}
	return next
}

// IsObject reports whether valid JSON is an object.
func IsObject(value json.RawMessage) bool {
	return bytes.HasPrefix(bytes.TrimSpace(value), []byte("{"))
}

// Members splits valid JSON. What is no object has no members.
func Members(object json.RawMessage) (members map[string]json.RawMessage) {
	_ = json.Unmarshal(object, &members)
	return members
}

// isSkippable is false for a denial, a verdict and a caller that hung up.
func isSkippable(err error) bool {
	e, ok := err.(*wire.Error)
	return ok && e.Code != wire.Denied
}

func (h *Handler) traceEntry(start time.Time, changed json.RawMessage, err error) inspect.TraceEntry {
	outcome := "passed"
	if changed != nil {
		outcome = "changed"
	} else if err != nil {
		outcome = OutcomeOf(err)
	}
	return inspect.TraceEntry{Plugin: h.Plugin(), Version: h.site.Version, Event: h.site.Event, Outcome: outcome, DurationMS: MillisecondsSince(start)}
}

// OutcomeOf names a call's error in one word.
func OutcomeOf(err error) string {
	if e, ok := errors.AsType[*wire.Error](err); ok {
		return string(e.Code)
	}
	if verdict, ok := err.(*wire.Verdict); ok {
		if verdict.Retry != nil {
			return "retry"
		}
		return "answered"
	}
	return "canceled"
}

// MillisecondsSince measures to the microsecond.
func MillisecondsSince(start time.Time) float64 {
	return observe.Milliseconds(time.Since(start))
}
