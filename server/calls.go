package server

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/wire"
)

func (s *server) listEvents(w http.ResponseWriter, _ *request) error {
	return reply(w, object{"events": s.host.Events()})
}

func (s *server) listTools(w http.ResponseWriter, _ *request) error {
	return reply(w, object{"tools": list(s.host.Tools())})
}

func (s *server) callTool(w http.ResponseWriter, r *request) error {
	return s.runTask(w, r, func(task *host.Task, args json.RawMessage) (object, error) {
		result, err := task.CallTool(r.Context(), r.PathValue("tool"), args)
		return object{"result": result}, err
	})
}

func (s *server) emit(w http.ResponseWriter, r *request) error {
	return s.runTask(w, r, func(task *host.Task, payload json.RawMessage) (object, error) {
		outcome, err := task.Emit(r.Context(), r.PathValue("event"), payload)
		answer := object{"payload": outcome.Payload, "context": object{}}
		if values := task.Context(); values != nil {
			answer["context"] = values
		}
		if outcome.Answer != nil {
			answer["answer"], answer["by"] = outcome.Answer, outcome.By
		}
		if outcome.Retry != nil {
			answer["retry"], answer["by"] = outcome.Retry, outcome.By
		}
		return answer, err
	})
}

// runTask runs work on the request's body, as one task, and sends its answer
// or its error, with the trace if that was asked for.
func (s *server) runTask(w http.ResponseWriter, r *request, work func(*host.Task, json.RawMessage) (object, error)) error {
	traced, err := r.flag("trace")
	if err != nil {
		return err
	}
	confirmed, err := r.flag("confirm")
	if err != nil {
		return err
	}
	input, err := r.jsonBody()
	if err != nil {
		return err
	}
	task := s.host.NewTask(host.TaskOptions{Source: "http", Trace: traced, Confirm: confirmer(r.roles, confirmed)})
	answer, err := work(task, input)
	var trace any
	if traced {
		trace = list(task.Trace())
	}
	if err != nil {
		writeError(w, err, trace)
		return nil
	}
	if traced {
		answer["trace"] = trace
	}
	return reply(w, answer)
}

// confirmer approves what an admin confirmed in advance. That does not cover a
// tool that a plugin chose in place of the one that was asked for.
func confirmer(roles role, confirmed bool) func(context.Context, host.Confirmation) (bool, error) {
	return func(_ context.Context, c host.Confirmation) (bool, error) {
		var remedy string
		switch {
		case !roles.has(admin):
			remedy = "the call token cannot confirm"
		case c.RedirectedBy != "":
			remedy = "it was chosen by the plugin " + c.RedirectedBy + ", so call it yourself to confirm"
		case !confirmed:
			remedy = "repeat the call with ?confirm=true, or --confirm on the command line"
		default:
			return true, nil
		}
		return false, wire.Errorf(wire.ConfirmationRequired, "tool %q (%s risk) needs confirmation: %s", c.Tool, c.Risk, remedy)
	}
}
