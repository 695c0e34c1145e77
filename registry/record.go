package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/plughost/plughost/internal/hostevent"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/protocol/jsonscan"
	"github.com/plughost/plughost/internal/wire"
)

// What a record keeps of a name that a caller made up, and a notice of a value that is too large.
const (
	maxName       = 512
	maxKeptValue  = 1 << 10
	maxKeptMember = 4 << 10
)

// record makes the one record of a call that has ended, for the observer and for
// on_tool_done. It does so even if the caller has hung up.
func (c *call) record(ctx context.Context, result json.RawMessage, err error) {
	record := observe.Call{
		ID: c.id, Caller: c.from.task.caller.Name, ApprovedBy: c.approvedBy, Source: c.from.callSource(), Kind: c.kind, Name: c.name[:min(len(c.name), maxName)],
		Args: c.args, Result: result, Err: err, Outcome: "ok", Plugin: c.answeredBy,
		Attempts: c.attempts, Runs: c.runs, Began: c.began, Duration: time.Since(c.began),
	}
	if c.called != c.name {
		record.Called = c.called
	}
	if c.handler != nil {
		record.Plugin, record.Version = cmp.Or(c.answeredBy, c.handler.plugin()), c.handler.version.RecordedVersion()
	}
	if err != nil {
		record.Outcome, record.Stage = outcomeOf(err), c.stage
	}
	if failure, ok := errors.AsType[*wire.Error](err); ok {
		record.Plugin = failure.Plugin
	}
	c.from.task.registry.observer.Call(record)
	if c.isHeard(hostevent.OnToolDone) {
		c.from.post(ctx, doneNotice(record))
	}
}

// recordApproval has an approved call put on disk before it runs.
func (c *call) recordApproval(ctx context.Context) {
	c.from.task.registry.observer.Approved(ctx, observe.Call{
		ID: c.id, Caller: c.from.task.caller.Name, ApprovedBy: c.approvedBy, Source: c.from.callSource(), Kind: c.kind, Name: c.name,
		Version: c.handler.version.RecordedVersion(), Began: c.began, Duration: time.Since(c.began),
	})
}

// outcomeOf names the error of a call or a hook in one word.
func outcomeOf(err error) string {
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

type donePayload struct {
	callPayload
	Called     string   `json:"called,omitempty"`
	Outcome    string   `json:"outcome"`
	Stage      string   `json:"stage,omitempty"`
	Plugin     string   `json:"plugin,omitempty"`
	DurationMS float64  `json:"duration_ms"`
	Cut        []string `json:"cut,omitempty"`
}

func doneNotice(c observe.Call) notice {
	done := donePayload{
		callPayload: callPayload{
			CallID: c.ID, Tool: c.Name, Kind: payloadKind(c.Kind), Args: c.Args, Result: jsondoc.Disambiguate(c.Result), Attempt: c.Attempts,
		},
		Called: c.Called, Outcome: c.Outcome, Stage: c.Stage, Plugin: c.Plugin, DurationMS: observe.Milliseconds(c.Duration),
	}
	done.Error, _ = errors.AsType[*wire.Error](c.Err)
	if c.Args == nil {
		done.Args, done.Cut = json.RawMessage("{}"), []string{"args"}
	}
	whole, short := sync.OnceValue(func() json.RawMessage { return jsondoc.Encode(done) }), sync.OnceValue(done.shortened)
	return notice{
		name: hostevent.OnToolDone, kind: c.Kind, tools: []string{c.Name, cmp.Or(c.Called, c.Name)},
		payload: func(room int) json.RawMessage {
			if len(done.Args)+len(done.Result) > room || len(whole()) > room {
				return short()
			}
			return whole()
		},
	}
}

// shortened encodes a notice with its large members cut, and named in "cut".
func (e donePayload) shortened() json.RawMessage {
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
	return jsondoc.Encode(e)
}

// cut puts a mark in the place of a large value. An object stays one, with the
// small members that there is room for.
func cut(value json.RawMessage) json.RawMessage {
	if !jsondoc.IsObject(value) {
		return jsondoc.Encode(cutMark(len(value)))
	}
	kept, room := map[string]json.RawMessage{}, maxKeptMember
	jsonscan.Each(value, func(quotedKey, member []byte) {
		if len(member) > maxKeptValue {
			member = jsondoc.Encode(cutMark(len(member)))
		}
		if size := len(quotedKey) + len(member) + len(":,"); size <= room {
			kept[jsonscan.Unquote(quotedKey)], room = member, room-size
		}
	})
	return jsondoc.Encode(kept)
}

func cutMark(size int) string { return fmt.Sprintf("[cut: %d bytes]", size) }
