package server

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/server/internal/pending"
)

const confirmationTimeout = 10 * time.Minute

type confirmFunc = func(context.Context, host.Confirmation) (bool, error)

// A confirmation is what a task waits for. Its reply is who approves, or "" for no.
type confirmation struct {
	host.Confirmation
	task *relayedTask
}

// A question is a confirmation as a client sees it. While its task waits it has an id, good for one answer.
type question struct {
	ID           string          `json:"id,omitempty"`
	Tool         string          `json:"tool"`
	Args         json.RawMessage `json:"args"`
	Risk         string          `json:"risk"`
	RedirectedBy string          `json:"redirected_by,omitempty"`
}

func newQuestion(id string, c host.Confirmation) *question {
	return &question{ID: id, Tool: c.Tool, Args: c.MaskedArgs(), Risk: c.Risk, RedirectedBy: c.RedirectedBy}
}

// asker ends the task's current request with a question, and waits for the next.
func (s *server) asker(t *relayedTask) confirmFunc {
	return func(ctx context.Context, c host.Confirmation) (bool, error) {
		approver, err := s.questions.Ask(ctx, confirmation{c, t}, t.questions)
		if errors.Is(err, pending.ErrNoAnswer) {
			t.cancel() // no request is left to hear of it
		}
		c.SetApprover(approver)
		return approver != "", err
	}
}

// answerQuestion answers one question, and from there on stands in for the request that started the task.
func (s *server) answerQuestion(w http.ResponseWriter, r *request) error {
	approve, err := readVerdict(r)
	if err != nil {
		return err
	}
	id := r.PathValue("confirmation")
	q := s.questions.Find(id)
	owns := q != nil && q.About.task.owner == r.caller
	switch {
	case approve && !r.roles.has(admin) && r.caller.Rule().Generated:
		return wire.Errorf(wire.Denied, "the call token cannot confirm; the task waits for the admin token")
	case approve && owns && !r.confirmsItself():
		return wire.Errorf(wire.Denied, "nobody approves their own call; make it again to ask an approver")
	case q == nil && !r.caller.Rule().Generated && !r.confirmsItself():
		return wire.Errorf(wire.NotFound, "no task waits for this confirmation; an approval is answered by an approver, at /v1/approvals/ID")
	// The answer gets the task's outcome, so only the call token's tasks are open to another.
	case q == nil, !owns && !(r.roles.has(admin) && q.About.task.owner.Name == host.DefaultCaller), s.questions.Take(id) == nil:
		return wire.Errorf(wire.NotFound, "no task waits for this confirmation: it was answered, or its time is up")
	case approve:
		q.Answer(r.caller.Name, nil)
	default:
		q.Answer("", nil)
	}
	return s.relay(w, r, q.About.task)
}

// confirmsItself reports whether a request may confirm its own calls over HTTP.
func (r *request) confirmsItself() bool { return r.roles.has(admin) && r.caller.Rule().SelfApprove }

// inAdvance approves what an admin confirmed with the request. That does not cover
// a tool that a plugin chose in place of the one that was asked for. An admin's
// refused call goes to refused.
func inAdvance(isAdmin, confirmed bool, refused func(*question)) confirmFunc {
	return func(_ context.Context, c host.Confirmation) (bool, error) {
		var remedy string
		switch {
		case !isAdmin:
			remedy = "the call token cannot confirm"
		case c.RedirectedBy != "":
			remedy = "it was chosen by the plugin " + c.RedirectedBy + ", so call it yourself to confirm"
		case !confirmed:
			remedy = "repeat the call with ?confirm=true, or --confirm on the command line"
		default:
			return true, nil
		}
		if isAdmin {
			refused(newQuestion("", c))
		}
		return false, wire.Errorf(wire.ConfirmationRequired, "tool %q (%s risk) needs confirmation: %s", c.Tool, c.Risk, remedy)
	}
}
