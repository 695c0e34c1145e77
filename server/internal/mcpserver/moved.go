package mcpserver

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/jsondoc"
)

// A stateless client's confirmation outlasts the host that asked for it. The tool has not begun, so a host that
// stops leaves a note of what the user is shown. The host that deletes the note makes the call anew.

var errMoved = errors.New("the host is shutting down, so another makes the call if the user approves")

// A note holds digests that are keyed by the question's id, which the database does not have.
type note struct {
	Request, Confirmation []byte
	Expires               time.Time
}

func noteKey(id string) string { return fmt.Sprintf("mcp/confirmation/%x", sha256.Sum256([]byte(id))) }

func keyedDigest(id string, parts ...any) []byte {
	mac := hmac.New(sha256.New, []byte(id))
	mac.Write(jsondoc.Encode(parts))
	return mac.Sum(nil)
}

func (s *Server) requestDigest(id string, of subject) []byte {
	return keyedDigest(id, s.caller.Identity(), of.method, of.name, decode(of.args))
}

func confirmationDigest(id string, about host.Confirmation) []byte {
	return keyedDigest(id, about.Tool, about.Risk, about.RedirectedBy, decode(about.Args))
}

// leaveOnClosing moves a kept confirmation, if the host stops while that is open.
func (s *Server) leaveOnClosing(q *question) {
	select {
	case <-s.host.Closing():
	case <-q.Open.Done():
		return
	}
	if s.questions.Take(q.ID) == nil {
		return
	}
	ctx, cancel := context.WithTimeout(q.Open, queryTimeout)
	defer cancel()
	deadline, _ := q.Open.Deadline()
	left := note{s.requestDigest(q.ID, q.About.call.subject), confirmationDigest(q.ID, *q.About.movable), deadline}
	if err := s.fleet.Values.Put(ctx, noteKey(q.ID), 0, jsondoc.Encode(left), max(time.Until(deadline), time.Second)); err != nil {
		q.Answer(nil, errShuttingDown())
	} else {
		q.Answer(nil, errMoved)
	}
}

func (s *Server) findNote(ctx context.Context, id string) (fleet.Value, error) {
	if s.fleet.Spent.Has(noteKey(id)) { // a restore may have brought it back
		return fleet.Value{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	return s.fleet.Values.Get(ctx, noteKey(id))
}

func (s *Server) hasMoved(ctx context.Context, id string) bool {
	found, _ := s.findNote(ctx, id) // forwarding reports an outage
	return found.Version != 0
}

// resumeMoved makes the call of a note, which is good for one request.
func (s *Server) resumeMoved(ctx context.Context, r *request) (object, error) {
	found, err := s.findNote(ctx, r.state)
	var left note
	switch {
	case err != nil:
	case json.Unmarshal(found.Data, &left) != nil, !hmac.Equal(left.Request, s.requestDigest(r.state, r.subject)):
		return nil, errQuestionOver()
	default:
		limited, cancel := context.WithTimeout(ctx, queryTimeout)
		defer cancel()
		err = s.fleet.Values.Delete(limited, noteKey(r.state), found.Version)
	}
	if errors.Is(err, fleet.ErrStale) {
		return nil, errQuestionOver()
	} else if err != nil {
		return nil, needsDatabase("an answer to another host's question", err)
	}
	s.fleet.Spent.Add(noteKey(r.state), left.Expires)
	r.shown.Store(&left.Confirmation)
	return s.callTool(ctx, r)
}

// movedAnswers returns what r says to a confirmation, if the user was shown exactly that. It does so once.
func (r *request) movedAnswers(about host.Confirmation, asked []host.Question) []json.RawMessage {
	if shown := r.shown.Swap(nil); shown != nil && hmac.Equal(*shown, confirmationDigest(r.state, about)) {
		return answersTo(asked, r.answers)
	}
	return nil
}
