package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/wire"
)

// maxRunValues bounds a body that is decoded whole.
const maxRunValues = 10_000

func (s *server) runAgent(w http.ResponseWriter, r *request) error {
	var body struct {
		Input          json.RawMessage
		Session, Agent string
		Headers        map[string]string
	}
	q := r.query("stream", "trace")
	err := cmp.Or(q.err, decodeStrictly(r, &body, `{"input": "...", "session": "...", "agent": "...", "headers": {"NAME": "..."}}`))
	streamed, traced := q.flag("stream"), q.flag("trace")
	if err := cmp.Or(err, q.err); err != nil {
		return err
	}
	if err := r.caller.Spend(); err != nil {
		return s.recorded(r, "run", body.Agent, err)
	}
	t := newRelayedTask(r.caller, "/v1/run/", streamed)
	return s.startTask(w, r, t, body.Input, func(ctx context.Context) outcome {
		request := agent.Request{
			Input: body.Input, Session: body.Session, Agent: body.Agent, Headers: body.Headers,
			Caller: r.caller.Name, Source: source, Trace: traced, ConfirmsLater: !r.caller.Rule().Generated,
			Allow: r.caller.Allows, AllowAgent: r.caller.AllowsAgent, Limit: r.caller.Spend,
		}
		queued := s.queue.confirmer(r.caller)
		request.Confirm = func(ctx context.Context, call host.Confirmation) (bool, error) {
			if r.caller.Rule().Generated || r.confirmsItself() {
				return s.asker(t)(ctx, call)
			}
			return queued.confirm(ctx, call)
		}
		if streamed {
			request.Progress = func(p agent.Progress) { t.report(ctx, p) }
		}
		result, err := s.agent.Run(ctx, request)
		ended := outcome{answer: object{"output": result.Output}, err: err, trace: traceFor(r, traced, result.Trace), approval: queued.waiting()}
		if ended.approval != nil && err == nil { // the model has answered, but a program must not take the task for done
			ended.err, ended.output = approvalNeeded(r.caller, *ended.approval), result.Output
		}
		return ended
	})
}

func decodeStrictly(r *request, into any, shape string) error {
	body, err := r.jsonBody()
	if err != nil {
		return err
	}
	if err := host.CheckJSON("the body", body, maxRunValues); err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return wire.Errorf(wire.Invalid, "the body must look like %s: %v", shape, err)
	}
	if decoder.InputOffset() < int64(len(body)) {
		return wire.Errorf(wire.Invalid, "the body must be one JSON object")
	}
	return nil
}
