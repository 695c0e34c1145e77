package server

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wire"
)

func (s *server) listApprovals(w http.ResponseWriter, r *request) error {
	q, state := r.query("state"), string(inspect.Pending)
	if q.Has("state") {
		state = q.choice("state", string(inspect.Pending), string(inspect.Approved), string(inspect.Denied), "all")
	}
	if q.err != nil {
		return q.err
	}
	approvals, err := s.approvalsFor(r)
	if err != nil {
		return err
	}
	approvals = slices.DeleteFunc(approvals, func(a inspect.Approval) bool { return state != "all" && string(a.State) != state })
	return reply(w, object{"approvals": list(approvals)})
}

// approvalsFor returns those that a request may know of.
func (s *server) approvalsFor(r *request) ([]inspect.Approval, error) {
	owner := r.caller.Name
	if r.roles.has(viewer) {
		owner = ""
	}
	approvals, err := s.queue.store.Approvals(r.Context(), owner)
	if err != nil {
		return nil, storeFailure(err)
	}
	return slices.DeleteFunc(approvals, func(a inspect.Approval) bool {
		void := a.State == inspect.Approved && !mayAnswer(s.auth.callers.ByName(a.AnsweredBy), a)
		return void || s.auth.callers.ByName(a.Caller) == nil || r.roles.has(viewer) && !r.caller.Allows(a.Tool)
	}), nil
}

func (s *server) findApproval(r *request) (inspect.Approval, error) {
	approvals, err := s.approvalsFor(r)
	if err != nil {
		return inspect.Approval{}, err
	}
	id := r.PathValue("approval")
	if at := slices.IndexFunc(approvals, func(a inspect.Approval) bool { return strings.EqualFold(a.ID, id) }); at >= 0 {
		return approvals[at], nil
	}
	return inspect.Approval{}, wire.Errorf(wire.NotFound, "there is no approval %.40q: it may have been used, or have expired", id)
}

func (s *server) showApproval(w http.ResponseWriter, r *request) error {
	a, err := s.findApproval(r)
	if err != nil {
		return err
	}
	if !r.roles.has(viewer) { // the tool and the arguments may be a plugin's or a hook's
		return reply(w, object{"id": a.ID, "state": a.State, "expires": a.Expires})
	}
	return reply(w, a)
}

func (s *server) answerApproval(w http.ResponseWriter, r *request) error {
	approve, err := readVerdict(r)
	if err != nil {
		return err
	}
	a, err := s.findApproval(r)
	switch {
	case err != nil:
		return err
	case approve && !mayAnswer(r.caller, a):
		return wire.Errorf(wire.Denied, "nobody approves their own call; ask another approver")
	case a.State != inspect.Pending:
		return wire.Errorf(wire.Conflict, "%s has been %s already, by %s", a.ID, a.State, a.AnsweredBy)
	}
	a.State, a.AnsweredBy, a.Expires = inspect.Denied, r.caller.Name, s.queue.expiry()
	if approve {
		a.State = inspect.Approved
	}
	switch answered, err := s.queue.store.AnswerApproval(r.Context(), a); {
	case err != nil:
		return storeFailure(err)
	case !answered:
		return wire.Errorf(wire.Conflict, "%s has just been answered by someone else, or has expired", a.ID)
	}
	plugin, _, _ := strings.Cut(a.Tool, "/")
	s.host.Note(host.OnBehalfOf(r.Context(), a.AnsweredBy), plugin, string(a.State),
		fmt.Sprintf("the call of %s that %s asked for as %s was %s", a.Tool, a.Caller, a.ID, a.State))
	return reply(w, a)
}

// readVerdict reads the body that answers an approval or a confirmation.
func readVerdict(r *request) (approve bool, _ error) {
	const shape = `{"approve": true}`
	var body struct{ Approve *bool }
	if err := decodeStrictly(r, &body, shape); err != nil {
		return false, err
	} else if body.Approve == nil {
		return false, wire.Errorf(wire.Invalid, "the body must be %s, or the same with false", shape)
	}
	return *body.Approve, nil
}
