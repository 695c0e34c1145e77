package server

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/server/internal/intake"
)

const (
	confirmationLimit = 10 * time.Minute
	maxWaitingTasks   = 256
)

// confirmFunc is the type of [host.TaskOptions.Confirm].
type confirmFunc = func(context.Context, host.Confirmation) (bool, error)

// A question asks whether one call may run. It has an id while its task waits,
// which is good for one answer.
type question struct {
	ID           string          `json:"id,omitempty"`
	Tool         string          `json:"tool"`
	Args         json.RawMessage `json:"args"`
	Risk         string          `json:"risk"`
	RedirectedBy string          `json:"redirected_by,omitempty"`

	task   *relayedTask
	answer chan bool
}

func newQuestion(c host.Confirmation) *question {
	return &question{Tool: c.Tool, Args: c.MaskedArgs(), Risk: c.Risk, RedirectedBy: c.RedirectedBy}
}

// asker ends the task's current request with a question, and waits for the next.
// An open question does not keep the host from closing.
func (s *server) asker(t *relayedTask) confirmFunc {
	return func(ctx context.Context, c host.Confirmation) (bool, error) {
		q := newQuestion(c)
		q.ID, q.task, q.answer = rand.Text(), t, make(chan bool, 1)
		if !s.waiting.add(q) {
			return false, wire.Errorf(wire.ConfirmationRequired, "tool %q needs confirmation, but %d tasks already wait for one", c.Tool, maxWaitingTasks)
		}
		defer s.waiting.take(q.ID)
		ctx, cancel := context.WithTimeout(ctx, confirmationLimit)
		defer cancel()
		for unasked := t.questions; ; {
			select {
			case unasked <- q:
				unasked = nil
			case yes := <-q.answer:
				return yes, nil
			case <-s.host.Closing():
				return false, errors.New("the host is shutting down")
			case <-ctx.Done():
				if unasked == nil {
					t.cancel() // no request is left to hear of it
				}
				return false, ctx.Err()
			}
		}
	}
}

// answerQuestion answers one question, and from there on stands in for the request that started the task.
func (s *server) answerQuestion(w http.ResponseWriter, r *request) error {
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
	q := s.waiting.take(r.PathValue("confirmation"))
	if q == nil {
		return wire.Errorf(wire.NotFound, "no task waits for this confirmation: it was answered, or its time is up")
	}
	q.answer <- *body.Approve
	return q.task.relay(w, r)
}

// inAdvance approves what an admin confirmed with the request. That does not cover
// a tool that a plugin chose in place of the one that was asked for. An admin's
// refused call goes to refused.
func inAdvance(roles role, confirmed bool, refused func(*question)) confirmFunc {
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
		if roles.has(admin) {
			refused(newQuestion(c))
		}
		return false, wire.Errorf(wire.ConfirmationRequired, "tool %q (%s risk) needs confirmation: %s", c.Tool, c.Risk, remedy)
	}
}

// waitingRoom holds the questions that have no answer yet.
type waitingRoom struct {
	inputs intake.Backlog // of the tasks that may come to wait here

	mu   sync.Mutex
	byID map[string]*question
}

func (r *waitingRoom) add(q *question) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.byID) >= maxWaitingTasks {
		return false
	}
	if r.byID == nil {
		r.byID = map[string]*question{}
	}
	r.byID[q.ID] = q
	return true
}

// take removes a question and returns it, or nil.
func (r *waitingRoom) take(id string) *question {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer delete(r.byID, id)
	return r.byID[id]
}
