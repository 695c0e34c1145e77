package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync/atomic"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/wire"
)

func (s *server) callTool(w http.ResponseWriter, r *request) error {
	tool := r.PathValue("tool")
	call, err := readCall(r)
	if err != nil {
		return s.recorded(r, "tool", tool, err)
	}
	return s.runTask(w, r, call, func(ctx context.Context, task *host.Task) (object, error) {
		result, err := task.CallTool(ctx, tool, call.input)
		return object{"result": result}, err
	})
}

func (s *server) emit(w http.ResponseWriter, r *request) error {
	event := r.PathValue("event")
	call, err := readCall(r)
	if err = cmp.Or(s.checkEvent(r, event), err); err == nil {
		err = r.caller.Spend()
	}
	if err != nil {
		return s.recorded(r, "event", event, err)
	}
	return s.runTask(w, r, call, func(ctx context.Context, task *host.Task) (object, error) {
		emitted, err := task.Emit(ctx, event, call.input)
		answer := object{"payload": emitted.Payload, "context": object{}}
		if values := task.Context(); values != nil {
			answer["context"] = values
		}
		if emitted.Answer != nil {
			answer["answer"], answer["by"] = emitted.Answer, emitted.By
		}
		if emitted.Retry != nil {
			answer["retry"], answer["by"] = emitted.Retry, emitted.By
		}
		return answer, err
	})
}

// A call is what a request for a tool or an event says beside its name.
type call struct {
	input                    json.RawMessage
	traced, confirmed, asked bool
}

func readCall(r *request) (c call, err error) {
	q := r.query("trace", "confirm")
	c.traced, c.asked = q.flag("trace"), q.Get("confirm") == "ask"
	if q.err != nil {
		return c, q.err
	}
	if c.confirmed = !c.asked && q.flag("confirm"); q.err != nil {
		return c, wire.Errorf(wire.Invalid, "?confirm= must be true or false, or ask, not %q", q.Get("confirm"))
	}
	c.input, err = r.jsonBody()
	return c, err
}

// runTask runs work as one task, and sends its answer, its error or its question.
func (s *server) runTask(w http.ResponseWriter, r *request, c call, work func(context.Context, *host.Task) (object, error)) error {
	perform := func(ctx context.Context, confirm confirmFunc) outcome {
		options := r.caller.TaskOptions(source)
		options.Trace, options.Confirm = c.traced, confirm
		task := s.host.NewTask(options)
		answer, err := work(ctx, task)
		return outcome{answer: answer, err: err, trace: traceFor(r, c.traced, task.Trace())}
	}
	switch {
	case !r.confirmsItself() && s.auth.callers.HasNamed():
		queued := s.queue.confirmer(r.caller)
		ended := perform(r.Context(), queued.confirm).seenBy(r)
		if ended.err != nil { // a plugin may have put it in its own words
			ended.approval = queued.waiting()
		}
		return ended.write(w)
	case r.confirmsItself() && c.asked:
		t := newRelayedTask(r.caller, "/v1/confirmations/", false)
		return s.startTask(w, r, t, c.input, func(ctx context.Context) outcome { return perform(ctx, s.asker(t)) })
	}
	var refused atomic.Pointer[question]
	ended := perform(r.Context(), inAdvance(r.confirmsItself(), c.confirmed, refused.Store)).seenBy(r)
	if errors.Is(ended.err, wire.ConfirmationRequired) {
		ended.question = refused.Load()
	}
	return ended.write(w)
}
