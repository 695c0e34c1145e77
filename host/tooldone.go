package host

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/registry"
)

// What a notice keeps of a name that a caller made up, and of a notice that is too large.
const (
	maxName       = 512
	maxKeptValue  = 1 << 10
	maxKeptMember = 4 << 10
)

// Refuse sends on_tool_done for a call that a door turns away before it can make
// it, and returns the refusal. The kind is "tool" or that of an [Offer], the name is
// as the caller gave it, and args may be nil.
func (t *Task) Refuse(ctx context.Context, kind, name string, args any, refusal error) error {
	call := toolCall{Task: *t, kind: pathKind(kind), name: name, attempt: 1}
	_ = call.setArgs(args) // the notice does without bad ones
	if call.stage = stageLookup; errors.Is(refusal, Invalid) || errors.Is(refusal, TooLarge) {
		call.stage = stageArguments
	}
	call.announceDone(ctx, time.Now(), nil, refusal)
	return refusal
}

// announceDone sends on_tool_done, even if the caller has hung up.
func (c *toolCall) announceDone(ctx context.Context, began time.Time, result json.RawMessage, err error) {
	if !c.host.registry.Listens(onToolDone) {
		return
	}
	done := toolEvent{
		CallID: c.callID(), Tool: c.name[:min(len(c.name), maxName)], Kind: c.kind, Args: c.args, Result: jsondoc.Disambiguate(result),
		Attempt: c.attempt, Outcome: "ok", Plugin: c.answeredBy, DurationMS: new(registry.MillisecondsSince(began)),
	}
	if c.args == nil {
		done.Args, done.Cut = json.RawMessage("{}"), []string{"args"}
	}
	if c.called != c.name {
		done.Called = c.called
	}
	if c.handler != nil {
		done.Plugin = cmp.Or(done.Plugin, c.handler.Plugin())
	}
	if err != nil {
		done.Outcome, done.Stage = registry.OutcomeOf(err), c.stage
	}
	if failure, ok := errors.AsType[*Error](err); ok {
		done.Error, done.Plugin = failure, failure.Plugin
	}
	whole, short := sync.OnceValue(func() json.RawMessage { return marshal(done) }), sync.OnceValue(done.shortened)
	c.origin.Post(ctx, registry.Notice{
		Name: onToolDone, Kind: c.kind, Tools: []string{done.Tool, cmp.Or(done.Called, done.Tool)},
		Payload: func(room int) json.RawMessage {
			if len(done.Args)+len(done.Result) > room || len(whole()) > room {
				return short()
			}
			return whole()
		},
	})
}

// shortened encodes a notice with its large members cut, and named in "cut".
func (e toolEvent) shortened() json.RawMessage {
	if len(e.Args) > maxKeptMember {
		e.Args, e.Cut = cut(e.Args), append(e.Cut, "args")
	}
	if len(e.Result) > maxKeptMember {
		e.Result, e.Cut = cut(e.Result), append(e.Cut, "result")
	}
	if e.Error != nil && len(e.Error.Message) > maxKeptMember {
		failure := *e.Error
		failure.Message = failure.Message[:maxKeptValue] + cutMark(len(failure.Message)-maxKeptValue)
		e.Error, e.Cut = &failure, append(e.Cut, "error")
	}
	return marshal(e)
}

// cut puts a mark in the place of a large value. An object stays one, with the
// small members that there is room for.
func cut(value json.RawMessage) json.RawMessage {
	if !registry.IsObject(value) {
		return marshal(cutMark(len(value)))
	}
	kept, room := map[string]json.RawMessage{}, maxKeptMember
	decoder := json.NewDecoder(bytes.NewReader(value))
	_, _ = decoder.Token()
	for range maxKeptMember { // more than there is room for
		var member json.RawMessage
		token, _ := decoder.Token()
		key, ok := token.(string)
		if !ok || decoder.Decode(&member) != nil {
			break
		}
		if len(member) > maxKeptValue {
			member = marshal(cutMark(len(member)))
		}
		if size := len(key) + len(member) + len(`"":,`); size <= room {
			kept[key], room = member, room-size
		}
	}
	return marshal(kept)
}

func cutMark(size int) string { return fmt.Sprintf("[cut: %d bytes]", size) }
