package server

import (
	"context"
	"net/http"
	"time"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/server/internal/pending"
)

// lineTimeout is how long a client may take to read a line, since its task waits meanwhile.
const lineTimeout = time.Minute

// A relayedTask can outlive its request, to wait for a confirmation. One request
// at a time relays its progress, questions and outcome.
type relayedTask struct {
	streamed  bool
	answerAt  string // the route that takes the answers to its questions
	cancel    context.CancelFunc
	progress  chan agent.Progress
	questions chan *pending.Question[*relayedTask]

	ended   chan struct{} // closed once outcome is set
	outcome outcome
}

// An outcome is how a task ended. Its trace is nil unless one was asked for.
type outcome struct {
	answer object
	err    error
	trace  any
}

// seenBy keeps a plugin's last output from all but admins.
func (o outcome) seenBy(r *request) outcome {
	if !r.roles.has(admin) {
		o.err = host.WithoutOutput(o.err)
	}
	return o
}

// reply returns the status and the body that report it.
func (o outcome) reply() (status int, body object) {
	status, body = http.StatusOK, o.answer
	if o.err != nil {
		failure := classify(o.err)
		status, body = statusOf(failure.Code), object{"error": failure}
	}
	if o.trace != nil {
		body["trace"] = o.trace
	}
	return status, body
}

func (o outcome) write(w http.ResponseWriter) error {
	if o.err != nil {
		writeError(w, o.err, o.trace)
		return nil
	}
	_, body := o.reply()
	return reply(w, body)
}

func newRelayedTask(answerAt string, streamed bool) *relayedTask {
	return &relayedTask{
		answerAt: answerAt, streamed: streamed,
		progress: make(chan agent.Progress), questions: make(chan *pending.Question[*relayedTask]), ended: make(chan struct{}),
	}
}

// startTask begins work on an input, and relays it to the request that asked for it.
func (s *server) startTask(w http.ResponseWriter, r *request, t *relayedTask, input []byte, work func(context.Context) outcome) error {
	done, err := s.backlog.Add(len(input))
	if err != nil {
		return err
	}
	var ctx context.Context
	ctx, t.cancel = context.WithCancel(context.WithoutCancel(r.Context()))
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
	lines := lineWriter{w: w}
	for {
		select {
		case p := <-t.progress:
			if lines.write(p) != nil {
				t.cancel()
				return nil
			}
		case q := <-t.questions:
			if !s.questions.Keep(q) {
				q.Answer(false, wire.Errorf(wire.ConfirmationRequired, "tool %q needs confirmation, but %d tasks already wait for one", q.Tool, pending.Max))
				continue
			}
			return t.conclude(&lines, http.StatusPreconditionRequired, object{"confirmation": newQuestion(q.ID, q.Confirmation), "error": wire.Errorf(wire.ConfirmationRequired,
				`tool %q (%s risk) needs confirmation: with the admin token, POST {"approve": true} to %s%s`, q.Tool, q.Risk, t.answerAt, q.ID)})
		case <-t.ended:
			if !t.streamed {
				return t.outcome.seenBy(r).write(w)
			}
			status, answer := t.outcome.seenBy(r).reply()
			return t.conclude(&lines, status, answer)
		case <-r.Context().Done():
			t.cancel()
			return nil
		}
	}
}

// conclude sends what ends the request. An error that precedes a stream keeps its status.
func (t *relayedTask) conclude(lines *lineWriter, status int, answer object) error {
	if t.streamed && (lines.begun || status == http.StatusOK || answer["confirmation"] != nil) {
		_ = lines.write(answer) // a client that has left cannot be told
		return nil
	}
	return writeJSON(lines.w, status, answer)
}

type lineWriter struct {
	w     http.ResponseWriter
	begun bool
}

func (l *lineWriter) write(line any) error {
	if !l.begun {
		l.w.Header().Set("Content-Type", "application/x-ndjson")
		l.begun = true
	}
	connection := http.NewResponseController(l.w)
	_ = connection.SetWriteDeadline(time.Now().Add(lineTimeout)) // not every writer has deadlines, or can flush
	defer connection.SetWriteDeadline(time.Time{})
	defer connection.Flush()
	return jsondoc.NewEncoder(l.w).Encode(line)
}
