package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/wire"
)

// maxRounds is how often a guard may change one payload.
const maxRounds = 4

// An edit is a change that a guard made to a payload.
type edit struct {
	guard      *Handler
	saw, wrote json.RawMessage
}

// EmitToGuards runs only an event's guards, but for those of one plugin.
func (o *Origin) EmitToGuards(ctx context.Context, e Event, except string) (wire.Outcome, error) {
	excepted := slices.DeleteFunc(slices.Clone(o.hooks(&e)), func(h *Handler) bool { return h.Plugin() != except })
	return o.askGuards(ctx, e, wire.Outcome{Payload: e.Payload}, excepted, nil)
}

// CheckGuards returns the error of a guard of e that is known to be down, or for
// which e.Payload is too large already, so that work whose result it would refuse is not begun.
func (o *Origin) CheckGuards(ctx context.Context, e Event) error {
	for _, h := range o.hooks(&e) {
		if !h.isGuard() || o.skips(h) {
			continue
		}
		if err := h.checkSize(e.Payload); err != nil {
			return err
		}
		if h.version.Gate() == Refusing {
			seat, err := o.admit(ctx, h)
			if err == nil {
				h.release(seat)
			} else if err != ErrReplaced {
				return err
			}
		}
	}
	return nil
}

// A GuardSet is the guards of an event at one moment, each with its config.
type GuardSet map[*Handler]*manifest.Config

// Guards returns the guards that e has now.
func (o *Origin) Guards(e Event) GuardSet {
	set := GuardSet{}
	for _, h := range o.hooks(&e) {
		if h.isGuard() {
			set[h] = h.version.config.Load()
		}
	}
	return set
}

// Recheck shows a payload that can no longer change to the guards that are not
// as they were in asked. The others have judged it, and may count their calls.
func (o *Origin) Recheck(ctx context.Context, e Event, asked GuardSet) error {
	for _, h := range o.hooks(&e) {
		if config, known := asked[h]; !h.isGuard() || known && config == h.version.config.Load() && h.version.Gate() == Open {
			continue
		}
		changed, err := o.runHook(ctx, h, &e, e.Payload)
		if _, ends := err.(*wire.Verdict); ends || changed != nil && !sameValue(e.Payload, changed) {
			return h.errorf(wire.Conflict, "the guard %q changed while the call waited, and would alter it; call again", h.Plugin())
		} else if err != nil {
			return err
		}
	}
	return nil
}

// askGuards runs guards until each has seen the final payload. Seen are the
// hooks that have. A guard's change or answer counts here as it does in the chain.
func (o *Origin) askGuards(ctx context.Context, e Event, outcome wire.Outcome, seen []*Handler, edits []edit) (wire.Outcome, error) {
	seen = slices.Clip(seen)
	for {
		e.Payload = outcome.Payload // one that names another tool has other guards
		hooks := o.hooks(&e)
		i := slices.IndexFunc(hooks, func(h *Handler) bool { return h.isGuard() && !slices.ContainsFunc(seen, h.is) })
		if i < 0 {
			return outcome, nil
		}
		h := hooks[i]
		changed, err := o.runHook(ctx, h, &e, outcome.Payload)
		if verdict, ok := err.(*wire.Verdict); !ok && err != nil {
			return wire.Outcome{}, err
		} else if ok && verdict.Answer != nil {
			changed = e.accept(verdict, h, &outcome)
		}
		earlier := slices.DeleteFunc(slices.Clone(edits), func(earlier edit) bool { return !h.is(earlier.guard) })
		if changed = freshChange(earlier, outcome.Payload, changed); changed == nil {
			seen = append(seen, h)
			continue
		}
		if len(earlier) == maxRounds {
			return wire.Outcome{}, h.errorf(wire.Conflict, "the guard %q and another keep undoing each other's changes to %s", h.Plugin(), e.Name)
		}
		edits = append(edits, edit{h, outcome.Payload, changed})
		outcome.Payload, seen = changed, []*Handler{h}
	}
}

// freshChange returns what a guard made of a payload, or nil if that is nothing
// new. What the guard wrote earlier and still stands is not changed again, so
// that one which adds a prefix adds it once.
func freshChange(earlier []edit, payload, changed json.RawMessage) json.RawMessage {
	if changed == nil {
		return nil
	}
	for _, e := range earlier {
		changed = keepWritten(e.saw, e.wrote, payload, changed, 0)
	}
	if sameValue(payload, changed) {
		return nil
	}
	return changed
}

// keepWritten returns next, with now's value wherever that is one that the guard wrote.
func keepWritten(saw, wrote, now, next json.RawMessage, depth int) json.RawMessage {
	const maxDepth = 8 // each level reads the text again
	if sameValue(now, next) || sameValue(now, wrote) && !sameValue(saw, wrote) {
		return now
	}
	if depth == maxDepth || !IsObject(now) || !IsObject(next) {
		return next
	}
	sawMembers, wroteMembers, nowMembers, nextMembers := Members(saw), Members(wrote), Members(now), Members(next)
	differs := len(nowMembers) != len(nextMembers)
	for key, member := range nextMembers {
		if current, ok := nowMembers[key]; ok {
			nextMembers[key] = keepWritten(sawMembers[key], wroteMembers[key], current, member, depth+1)
		}
		differs = differs || !bytes.Equal(nextMembers[key], nowMembers[key])
	}
	if !differs {
		return now
	}
	return jsondoc.Encode(nextMembers)
}

// sameValue sees through spelling only in small values, since a decoded one takes many times its size.
func sameValue(a, b json.RawMessage) bool {
	const maxDecoded = 1 << 20
	if bytes.Equal(a, b) || len(a)+len(b) > maxDecoded {
		return bytes.Equal(a, b)
	}
	first, errFirst := jsondoc.Decode(a)
	second, errSecond := jsondoc.Decode(b)
	return errFirst == nil && errSecond == nil && reflect.DeepEqual(first, second)
}
