package server

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/wire"
)

const (
	confirmationLimit = 10 * time.Minute
	maxWaitingTasks   = 256
	// lineLimit is how long a client may take to read a line, since its task waits meanwhile.
	lineLimit = time.Minute
)

// A agentTask is a task of the agent, whose news one request at a time relays.
type agentTask struct {
	streamed, traced bool
	cancel           context.CancelFunc
	progress         chan agent.Progress
	questions        chan *question

	ended  chan struct{} // closed once the two below are set
	result agent.Result
	err    error
}

// A question asks whether one call may run. Its id is good for one answer.
type question struct {
	ID           string          `json:"id"`
	Tool         string          `json:"tool"`
	Args         json.RawMessage `json:"args"`
	Risk         string          `json:"risk"`
	RedirectedBy string          `json:"redirected_by,omitempty"`

	task   *agentTask
	answer chan bool
}

func (t *agentTask) start(ctx context.Context, d *runDoor, request agent.Request) {
	ctx, t.cancel = context.WithCancel(ctx)
	request.Trace = t.traced
	request.Confirm = func(ctx context.Context, c host.Confirmation) (bool, error) { return t.ask(ctx, &d.waiting, c) }
	if t.streamed {
		request.Progress = func(p agent.Progress) {
			select {
			case t.progress <- p:
			case <-ctx.Done():
			}
		}
	}
	go func() {
		defer t.cancel()
		defer close(t.ended)
		t.result, t.err = d.agent.Run(ctx, request)
	}()
}

// ask ends the current request with a question, and waits for the next.
func (t *agentTask) ask(ctx context.Context, room *waitingRoom, c host.Confirmation) (bool, error) {
	q := &question{rand.Text(), c.Tool, c.Args, c.Risk, c.RedirectedBy, t, make(chan bool, 1)}
	if !room.add(q) {
		return false, wire.Errorf(wire.ConfirmationRequired, "tool %q needs confirmation, but %d tasks already wait for one", c.Tool, maxWaitingTasks)
	}
	defer room.take(q.ID)
	ctx, cancel := context.WithTimeout(ctx, confirmationLimit)
	defer cancel()
	select {
	case t.questions <- q:
	case <-ctx.Done():
		return false, ctx.Err()
	}
	select {
	case yes := <-q.answer:
		return yes, nil
	case <-ctx.Done():
		t.cancel() // no request is left to hear of it
		return false, ctx.Err()
	}
}

// relay reports on the task until it ends or asks. If the client leaves, the task is cancelled.
func (t *agentTask) relay(w http.ResponseWriter, r *request) error {
	lines := lineWriter{w: w}
	for {
		select {
		case p := <-t.progress:
			if lines.write(p) != nil {
				t.cancel()
				return nil
			}
		case q := <-t.questions:
			return t.conclude(&lines, http.StatusPreconditionRequired, object{"confirmation": q, "error": wire.Errorf(wire.ConfirmationRequired,
				`tool %q (%s risk) needs confirmation: with the admin token, POST {"approve": true} to /v1/run/%s`, q.Tool, q.Risk, q.ID)})
		case <-t.ended:
			status, answer := http.StatusOK, object{"output": t.result.Output}
			if t.err != nil {
				failure := classify(t.err)
				status, answer = statusOf(failure.Code), object{"error": failure}
			}
			if t.traced {
				answer["trace"] = list(t.result.Trace)
			}
			return t.conclude(&lines, status, answer)
		case <-r.Context().Done():
			t.cancel()
			return nil
		}
	}
}

// conclude sends the last word. An error that precedes a stream keeps its status.
func (t *agentTask) conclude(lines *lineWriter, status int, answer object) error {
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
	_ = connection.SetWriteDeadline(time.Now().Add(lineLimit)) // not every writer has deadlines, or can flush
	defer connection.SetWriteDeadline(time.Time{})
	defer connection.Flush()
	return newEncoder(l.w).Encode(line)
}

// waitingRoom holds the questions that have no answer yet.
type waitingRoom struct {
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
