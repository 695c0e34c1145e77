package server

import (
	"context"
	"net/http"
	"time"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/server/internal/access"
	"github.com/plughost/plughost/server/internal/pending"
)

// lineTimeout is how long a client may take to read a line, since its task waits meanwhile.
const lineTimeout = time.Minute

// A relayedTask can outlive its request, to wait for a confirmation. One request
// at a time relays its progress, questions and outcome.
type relayedTask struct {
	owner     *access.Caller
	streamed  bool
	answerAt  string // the route that takes the answers to its questions
	cancel    context.CancelFunc
	progress  chan agent.Progress
	questions chan *pending.Question[confirmation, string]

	ended   chan struct{} // closed once outcome is set
	outcome outcome
}

func newRelayedTask(owner *access.Caller, answerAt string, streamed bool) *relayedTask {
	return &relayedTask{
		owner: owner, answerAt: answerAt, streamed: streamed,
		progress: make(chan agent.Progress), questions: make(chan *pending.Question[confirmation, string]), ended: make(chan struct{}),
	}
}

func (s *server) startTask(w http.ResponseWriter, r *request, t *relayedTask, input []byte, work func(context.Context) outcome) error {
	done, err := s.backlog.Add(len(input))
	if err != nil {
		return err
	}
	var ctx context.Context
	ctx, t.cancel = access.Bind(context.WithoutCancel(r.Context()), t.owner.Life())
	go func() {
		defer t.cancel()
		defer close(t.ended)
		defer done()
		t.outcome = work(ctx)
	}()
	return s.relay(w, r, t)
}

// report passes on progress, as soon as a request is there to take it.
func (t *relayedTask) report(ctx context.Context, p agent.Progress) {
	select {
	case t.progress <- p:
	case <-ctx.Done():
	}
}

// relay reports on the task until it ends or asks. If the client leaves, the task is cancelled.
func (s *server) relay(w http.ResponseWriter, r *request, t *relayedTask) error {
	begun := false // to stream
	for {
		select {
		case p := <-t.progress:
			if begun = true; writeLine(w, p) != nil {
				t.cancel()
				return nil
			}
		case q := <-t.questions:
			if !s.questions.Keep(q.Open, q) {
				q.Answer("", wire.Errorf(wire.ConfirmationRequired, "tool %q needs confirmation, but %d tasks already wait for one", q.About.Tool, pending.Max))
				continue
			}
			err := wire.Errorf(wire.ConfirmationRequired,
				`tool %q (%s risk) needs confirmation: with the admin token, POST {"approve": true} to %s%s`, q.About.Tool, q.About.Risk, t.answerAt, q.ID)
			return t.conclude(w, outcome{err: err, question: newQuestion(q.ID, q.About.Confirmation)}, begun)
		case <-t.ended:
			return t.conclude(w, t.outcome.seenBy(r), begun)
		case <-r.Context().Done():
			if t.cancel(); r.life.Err() != nil {
				return t.conclude(w, outcome{err: wire.Errorf(wire.Unauthorized, "the token has been revoked, so its task was cancelled")}, begun)
			}
			return nil
		}
	}
}

// conclude sends what ends the request. An error that precedes a stream keeps its status.
func (t *relayedTask) conclude(w http.ResponseWriter, o outcome, begun bool) error {
	if t.streamed && (begun || o.err == nil || o.question != nil || o.approval != nil) {
		_ = writeLine(w, o.body()) // a client that has left cannot be told
		return nil
	}
	return o.write(w)
}

func writeLine(w http.ResponseWriter, line any) error {
	w.Header().Set("Content-Type", "application/x-ndjson")
	connection := http.NewResponseController(w)
	_ = connection.SetWriteDeadline(time.Now().Add(lineTimeout)) // not every writer has deadlines, or can flush
	defer connection.SetWriteDeadline(time.Time{})
	defer connection.Flush()
	return jsondoc.NewEncoder(w).Encode(line)
}
