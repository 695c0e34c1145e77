package mcpserver

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/server/internal/access"
	"github.com/plughost/plughost/server/internal/spent"
)

const (
	// queryTimeout bounds each use of the database.
	queryTimeout = 2 * time.Second
	// answerGrace is how long a host that stops still takes answers to its open questions.
	answerGrace = 15 * time.Second
	// An answer is tried for longer than its question waits in an outage, so that it is not lost to a short one.
	answerPatience, answerInterval = 2 * shortOutage, 250 * time.Millisecond
)

// Fleet is what hosts share so that a client's requests may go to any of them. The zero value is a single host's.
type Fleet struct {
	Values fleet.Values
	// Secret returns the key of session ids, or nil until the host has joined.
	Secret func() []byte
	Spent  *spent.List
}

func (e *Endpoint) inFleet() bool { return e.news != nil }

// afterGrace returns a channel that is closed when a host of a fleet gives up its open
// questions. Their answers can still reach it while it stops, through the other hosts.
func (e *Endpoint) afterGrace() <-chan struct{} {
	over := make(chan struct{})
	go func() {
		defer close(over)
		<-e.host.Closing()
		select {
		case <-time.After(answerGrace):
		case <-e.host.Done():
		}
	}()
	return over
}

// A message is what decides where and how a request is served. A batch has none of it.
type message struct {
	ID     json.RawMessage
	Method string
	Params struct {
		RequestState string
		RequestID    json.RawMessage
	}
}

func (m message) isCall() bool   { return m.ID != nil && m.Method != "" }
func (m message) isAnswer() bool { return m.ID != nil && m.Method == "" }

// serveInFleet serves a request that any host may have got. Body is as the client sent it.
func (s *Server) serveInFleet(w http.ResponseWriter, r *http.Request, body []byte) error {
	var m message
	_ = json.Unmarshal(body, &m) // the SDK refuses what does not fit
	session, stateless := r.Header.Get(sessionHeader), r.Header.Get(revisionHeader) >= firstStateless
	serve := func(w http.ResponseWriter) error { return s.serveAlone(w, r, body) }
	switch listen, resumed := listenIn(r); {
	case resumed:
		s.serveListen(w, listen, true)
		return nil
	case stateless && m.Method == listenMethod:
		s.serveListen(w, r, false)
		return nil
	case stateless && s.questions.Find(m.Params.RequestState) != nil: // its call is under way, even if the host is stopping
		return serve(w)
	case stateless && s.desk.Elsewhere(m.Params.RequestState) && !isClosed(s.host.Closing()) && s.forwardRetry(w, r, body, m):
		return nil
	case !stateless && session != "":
		serve = func(w http.ResponseWriter) error { return s.serveSession(w, r, body, m) }
	case !stateless && m.Method == "initialize":
		serve = func(w http.ResponseWriter) error { return s.serveHandshake(w, r, body) }
	case r.Header.Get("Upgrade") == wire.PipeProtocol && isClosed(s.host.Closing()):
		return errShuttingDown()
	}
	if m.isCall() {
		return s.unlessTooLate(w, serve)
	}
	return serve(w)
}

func needsDatabase(what string, cause error) error {
	return wire.Errorf(wire.Unavailable, "%s needs the fleet's database: %v", what, cause)
}

// forwardRetry takes a stateless client's answers to the host where their call waits. It declines if none does.
func (s *Server) forwardRetry(w http.ResponseWriter, r *http.Request, body []byte, m message) (served bool) {
	if s.hasMoved(r.Context(), m.Params.RequestState) {
		return false
	}
	served, err := s.desk.Forward(w, r, s.caller, body, m.Params.RequestState)
	if err != nil { // clients show the message of no other kind of error
		writeError(w, m.ID, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "unavailable: " + err.Error()})
	}
	return served || err != nil
}

func writeError(w http.ResponseWriter, id json.RawMessage, err error) {
	writeJSON(w, jsondoc.Encode(object{"jsonrpc": "2.0", "id": id, "error": err}))
}

// forwardAnswer takes a session's answer to the host that asked, or drops it if nobody waits for it.
// It goes on in the background, since some clients send nothing else while an answer is under way.
func (s *Server) forwardAnswer(w http.ResponseWriter, r *http.Request, body []byte, id string) error {
	if isClosed(s.host.Closing()) { // there may be no time for that, and a balancer can try another host
		if _, err := s.desk.Forward(discard{}, r, s.caller, body, id); err != nil {
			return errShuttingDown()
		}
		w.WriteHeader(http.StatusAccepted)
		return nil
	}
	release, err := s.backlog.Add(len(body))
	if err != nil {
		return err
	}
	ctx, done := context.WithTimeout(s.caller.Life(), answerPatience)
	r = r.Clone(ctx)
	unhold := s.host.Hold()
	go func() {
		defer release()
		defer unhold()
		defer done()
		for ; ctx.Err() == nil; time.Sleep(answerInterval) {
			if _, err := s.desk.Forward(discard{}, r, s.caller, body, id); err == nil {
				return
			}
		}
	}()
	w.WriteHeader(http.StatusAccepted)
	return nil
}

// serveForwarded serves what another host has got for a call that waits here.
func (e *Endpoint) serveForwarded(w http.ResponseWriter, r *http.Request, from access.Identity) {
	body, _ := io.ReadAll(r.Body) // it is in memory
	for _, s := range e.allServers() {
		if s.caller.Identity() != from {
			continue
		}
		setBody(r, withRawCopy(body))
		if r.Header.Get(revisionHeader) >= firstStateless {
			s.serveStateless(w, r, body)
			return
		} else if c := s.sessions.replica(r.Header.Get(sessionHeader)); c != nil {
			c.transport.ServeHTTP(w, r)
			return
		}
	}
	var m message
	if _ = json.Unmarshal(body, &m); m.isAnswer() { // the other host has read it
		w.WriteHeader(http.StatusAccepted)
	} else {
		writeError(w, m.ID, errQuestionOver())
	}
}

// post makes a request with one message, as a client would.
func post(ctx context.Context, message string) *http.Request {
	r, _ := http.NewRequestWithContext(ctx, http.MethodPost, "/mcp", strings.NewReader(message)) // the method and path are valid
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Accept", "application/json, text/event-stream")
	return r
}
