package server

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/internal/wire"
)

// runDoor serves the agent. A task may outlive its request, to wait for a confirmation.
type runDoor struct {
	agent   *agent.Agent
	waiting waitingRoom
}

func (s *server) runRoutes() []route {
	if s.agent == nil {
		return nil
	}
	d := &runDoor{agent: s.agent}
	return []route{
		{"POST", "/v1/run", caller, d.start},
		{"POST", "/v1/run/{confirmation}", caller, d.resume},
		{"GET", "/v1/skills", local | caller, d.listSkills},
	}
}

func (d *runDoor) listSkills(w http.ResponseWriter, r *request) error {
	category := r.query.Get("category")
	skills := slices.DeleteFunc(d.agent.Skills(), func(s agent.Skill) bool { return category != "" && s.Category != category })
	return reply(w, object{"skills": list(skills)})
}

func (d *runDoor) start(w http.ResponseWriter, r *request) error {
	var body struct {
		Input          json.RawMessage
		Session, Agent string
		Headers        map[string]string
	}
	err := decodeStrictly(r, &body, `{"input": "...", "session": "...", "agent": "...", "headers": {"NAME": "..."}}`)
	if err != nil {
		return err
	}
	t := &agentTask{progress: make(chan agent.Progress), questions: make(chan *question), ended: make(chan struct{})}
	if t.streamed, err = r.flag("stream"); err != nil {
		return err
	}
	if t.traced, err = r.flag("trace"); err != nil {
		return err
	}
	t.start(context.WithoutCancel(r.Context()), d, agent.Request{
		Input: body.Input, Session: body.Session, Agent: body.Agent, Headers: body.Headers, Source: "http",
	})
	return t.relay(w, r)
}

// resume answers one question, and from there on stands in for the request that started the task.
func (d *runDoor) resume(w http.ResponseWriter, r *request) error {
	const shape = `{"approve": true}`
	var body struct{ Approve *bool }
	switch err := decodeStrictly(r, &body, shape); {
	case err != nil:
		return err
	case body.Approve == nil:
		return wire.Errorf(wire.Invalid, "the body must be %s, or the same with false", shape)
	case *body.Approve && !r.roles.has(admin):
		return wire.Errorf(wire.Denied, "the call token cannot confirm; the task waits for the admin token")
	}
	q := d.waiting.take(r.PathValue("confirmation"))
	if q == nil {
		return wire.Errorf(wire.NotFound, "no task waits for this confirmation: it was answered, or its time is up")
	}
	q.answer <- *body.Approve
	return q.task.relay(w, r)
}

func decodeStrictly(r *request, into any, shape string) error {
	body, err := r.jsonBody()
	if err != nil {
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
