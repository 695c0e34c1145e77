package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/errgroup"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/server/internal/pending"
)

const answerTimeout = 5 * time.Minute

var (
	errTooManyAsked = errors.New("too many calls are waiting for an answer; try again later")
	errClientGone   = errors.New("the client has gone")
)

// A round is what a call asks its client at once: a confirmation, or a server's questions.
type round struct {
	call  *call
	asked []host.Question
	// movable is set for a confirmation before which no tool has run, in a fleet.
	movable *host.Confirmation
}

// A question is a round that waits for its answers, one for each that is asked.
type question = pending.Question[round, []json.RawMessage]

// asker returns the way by which servers ask the client of a call that r begins.
func (s *Server) asker(r *request, c *call) func(context.Context, string, []host.Question) ([]json.RawMessage, error) {
	// A stateless client may bring answers along unasked. They are good for one round, and never for a confirmation.
	var first sync.Once
	var brought map[string]json.RawMessage
	if r.state == "" { // or they answer a confirmation that has moved here
		brought = r.answers
	}
	return func(ctx context.Context, plugin string, asked []host.Question) (answers []json.RawMessage, _ error) {
		for i, q := range asked {
			if asked[i].Key = cmp.Or(q.Key, "question"); q.Method == wire.Elicitation {
				q.Params = labelled(q.Params, plugin)
			}
			asked[i].Params = marked(q.Params, plugin)
		}
		if first.Do(func() { answers = answersTo(asked, brought) }); answers != nil {
			return answers, nil
		}
		return s.ask(ctx, r, round{call: c, asked: asked})
	}
}

// ask puts a round to the client of the call that r began, unless its answer could not get here.
func (s *Server) ask(ctx context.Context, r *request, this round) ([]json.RawMessage, error) {
	if s.inFleet() && !r.piped {
		if err := s.news.outage(); err != nil {
			return nil, needsDatabase("a question to an MCP client", err)
		}
	}
	return s.questions.Ask(ctx, this, this.call.questions)
}

// marked says in _meta which plugin a message is from, and takes out what only the host may say there.
func marked(params json.RawMessage, plugin string) json.RawMessage {
	fields := members(params)
	meta := members(jsondoc.Members(params)["_meta"])
	maps.DeleteFunc(meta, func(key string, _ any) bool { return strings.HasPrefix(key, "plughost/") || key == "progressToken" })
	meta["plughost/plugin"], fields["_meta"] = plugin, meta
	return jsondoc.Encode(fields)
}

// labelled begins an elicitation's message with who asks, so that it cannot pass for a
// confirmation. No control character is left that could wipe that from a terminal.
func labelled(params json.RawMessage, plugin string) json.RawMessage {
	fields := members(params)
	message := spellOut(textOf(jsondoc.Members(params)["message"]), func(c rune) bool {
		return unicode.IsControl(c) && c != '\n' && c != '\t'
	})
	fields["message"] = "The plugin " + plugin + " asks:\n\n" + message
	return jsondoc.Encode(fields)
}

// askSession asks a client that has a session. The question can outlast the request
// that ctx belongs to, if the server meant another call of that client.
func (s *Server) askSession(ctx context.Context, session *mcp.ServerSession, q *question) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(q.Open, cancel)()
	if s.sessions.replica(session.ID()) != nil {
		contact := s.news.inContact()
		defer context.AfterFunc(contact, func() { q.Answer(nil, needsDatabase("a question to an MCP client", context.Cause(contact))) })()
	}
	group, ctx := errgroup.WithContext(ctx)
	answers := make([]json.RawMessage, len(q.About.asked))
	for i, asked := range q.About.asked {
		group.Go(func() (err error) {
			answers[i], err = s.send(ctx, session, asked.Method, asked.Params)
			return err
		})
	}
	q.Answer(answers, group.Wait())
}

// keep has q wait for a stateless client's next request, or answers it if there is no room.
// Its id stays good when a server stops waiting: the call may go on, and its result is the client's.
func (s *Server) keep(q *question) bool {
	deadline, _ := q.Open.Deadline()
	while, cancel := context.WithDeadline(context.Background(), deadline)
	if !s.questions.Keep(while, q) {
		cancel()
		q.Answer(nil, errTooManyAsked)
		return false
	}
	context.AfterFunc(while, cancel)
	if q.About.movable != nil {
		go s.leaveOnClosing(q)
	}
	return true
}

// inputRequired is the result that puts q to a stateless client.
func inputRequired(q *question) object {
	requests := object{}
	for _, asked := range q.About.asked {
		requests[asked.Key] = object{"method": asked.Method, "params": asked.Params}
	}
	return object{"resultType": "input_required", "requestState": q.ID, "inputRequests": requests}
}

// resume gives a waiting call the answers that a stateless client's request brings,
// and serves it from there on. If r lacks one, it returns the question again.
func (s *Server) resume(ctx context.Context, r *request) (object, error) {
	if q := s.questions.Find(r.state); q != nil {
		switch answers := answersTo(q.About.asked, r.answers); {
		case !q.About.call.subject.equal(r.subject):
			return nil, invalidParams("this question is for another call")
		case answers == nil:
			return inputRequired(q), nil
		case s.questions.Take(q.ID) != nil:
			q.Answer(answers, nil)
			return s.relay(ctx, r, q.About.call)
		}
	} else if s.desk.Elsewhere(r.state) {
		return s.resumeMoved(ctx, r)
	}
	return nil, errQuestionOver()
}

func errQuestionOver() error {
	return invalidParams("this question has expired or been used; make the call again")
}

// answersTo returns nil unless each question has an answer of its own kind.
func answersTo(asked []host.Question, given map[string]json.RawMessage) (answers []json.RawMessage) {
	telltale := map[string]string{wire.Elicitation: "action", wire.Sampling: "role", wire.Roots: "roots"}
	for _, q := range asked {
		if jsondoc.Members(given[q.Key])[telltale[q.Method]] == nil {
			return nil
		}
		answers = append(answers, given[q.Key])
	}
	return answers
}
