package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/manifest"
)

// maxRounds is how often a guard may change one payload.
const maxRounds = 4

// An edit is a change that a guard made to a payload.
type edit struct {
	guard      *handler
	saw, wrote json.RawMessage
}

// checkGuards returns the error of a guard of e that is known to be down, or for
// which e.payload is too large already, so that work whose result it would refuse is not begun.
func (f *callFrame) checkGuards(ctx context.Context, e event) error {
	for _, h := range f.hooks(&e) {
		if !h.isGuard() || f.skips(h) {
			continue
		}
		if err := h.checkSize(e.payload); err != nil {
			return err
		}
		if h.version.loadGate() == gateRefusing {
			counted, err := f.admit(ctx, h)
			if err == nil {
				h.leave(counted)
			} else if err != errReplaced {
				return err
			}
		}
	}
	return nil
}

// A guardSet is the guards of an event at one moment, each with its config.
type guardSet map[*handler]*manifest.Config

// recheck shows a payload that can no longer change to the guards that are not
// as they were in asked. The others have judged it, and may count their calls.
func (f *callFrame) recheck(ctx context.Context, e event, asked guardSet) error {
	for _, h := range f.hooks(&e) {
		if config, known := asked[h]; !h.isGuard() || known && config == h.version.config.Load() && h.version.loadGate() == gateOpen {
			continue
		}
		changed, err := f.runHook(ctx, h, &e, e.payload)
		if _, ends := err.(*wire.Verdict); ends || changed != nil && !sameValue(e.payload, changed) {
			return h.errorf(wire.Conflict, "the guard %q changed while the call waited, and would alter it; call again", h.plugin())
		} else if err != nil {
			return err
		}
	}
	return nil
}

// askGuards runs guards until each has seen the final payload. Seen are the
// hooks that have. A guard's change or answer counts here as it does in the chain.
func (f *callFrame) askGuards(ctx context.Context, e event, outcome wire.Outcome, seen []*handler, edits []edit) (wire.Outcome, error) {
	seen = slices.Clip(seen)
	for {
		e.payload = outcome.Payload // one that names another tool has other guards
		hooks := f.hooks(&e)
		i := slices.IndexFunc(hooks, func(h *handler) bool { return h.isGuard() && !slices.ContainsFunc(seen, h.is) })
		if i < 0 {
			return outcome, nil
		}
		h := hooks[i]
		changed, err := f.runHook(ctx, h, &e, outcome.Payload)
		if verdict, ok := err.(*wire.Verdict); !ok && err != nil {
			return wire.Outcome{}, err
		} else if ok && verdict.Answer != nil {
			changed = e.applyVerdict(verdict, h, &outcome)
		}
		earlier := slices.DeleteFunc(slices.Clone(edits), func(earlier edit) bool { return !h.is(earlier.guard) })
		if changed = freshChange(earlier, outcome.Payload, changed); changed == nil {
			seen = append(seen, h)
			continue
		}
		if len(earlier) == maxRounds {
			return wire.Outcome{}, h.errorf(wire.Conflict, "the guard %q and another keep undoing each other's changes to %s", h.plugin(), e.name)
		}
		edits = append(edits, edit{h, outcome.Payload, changed})
		outcome.Payload, seen = changed, []*handler{h}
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
	if depth == maxDepth || !jsondoc.IsObject(now) || !jsondoc.IsObject(next) {
		return next
	}
	sawMembers, wroteMembers, nowMembers, nextMembers := jsondoc.Members(saw), jsondoc.Members(wrote), jsondoc.Members(now), jsondoc.Members(next)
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
