// Package pending holds the questions that wait for a client's answer: the host's
// confirmations, and what MCP servers ask.
//
// The call itself waits for each. So no hook runs twice, and an answer fits no other call.
// In a fleet, the request that answers is brought to the host where the call waits: see [Desk].
package pending

import (
	"context"
	"errors"
	"sync"
	"time"
)

// Max is how many questions one door keeps for a later request.
const Max = 256

// ErrNoAnswer means that a question was handed on, and that the call stopped waiting for its answer.
var ErrNoAnswer = errors.New("the user did not answer in time")

// Questions are the open questions of one door, whose ids are good at no other.
// About is the door's own record of what is asked, and by which call.
type Questions[About, Reply any] struct {
	timeout time.Duration
	desk    *Desk

	mu   sync.Mutex
	kept map[string]kept[About, Reply] // by id
}

type kept[About, Reply any] struct {
	question *Question[About, Reply]
	release  func() bool
	unexpect func()
}

// New returns a door's questions. Each is open for timeout, or until the desk closes.
func New[About, Reply any](timeout time.Duration, desk *Desk) *Questions[About, Reply] {
	return &Questions[About, Reply]{timeout: timeout, desk: desk, kept: map[string]kept[About, Reply]{}}
}

type Question[About, Reply any] struct {
	About About
	ID    string
	// Open ends when the call no longer waits for the answer.
	Open context.Context

	answers chan answer[Reply] // has room for the one answer
}

type answer[Reply any] struct {
	reply Reply
	err   error
}

// Ask hands a question to the request that next reads from to, and waits for its answer.
func (qs *Questions[About, Reply]) Ask(ctx context.Context, about About, to chan<- *Question[About, Reply]) (none Reply, _ error) {
	ctx, cancel := context.WithTimeout(ctx, qs.timeout)
	defer cancel()
	q := &Question[About, Reply]{about, qs.desk.NewID(), ctx, make(chan answer[Reply], 1)}
	for {
		select {
		case to <- q:
			to = nil
		case a := <-q.answers:
			return a.reply, a.err
		case <-qs.desk.closing:
			return none, errors.New("the host is shutting down")
		case <-ctx.Done():
			if to == nil {
				return none, ErrNoAnswer
			}
			return none, ctx.Err()
		}
	}
}

// Answer ends the wait. An error says why nobody could reply. The first answer counts.
func (q *Question[About, Reply]) Answer(reply Reply, err error) {
	select {
	case q.answers <- answer[Reply]{reply, err}:
	default:
	}
}

// Keep makes q known by its id for as long as while lasts, so that a later request
// can answer it. It reports false if [Max] questions are kept already.
func (qs *Questions[About, Reply]) Keep(while context.Context, q *Question[About, Reply]) bool {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if len(qs.kept) >= Max {
		return false
	}
	if while.Err() == nil {
		qs.kept[q.ID] = kept[About, Reply]{q, context.AfterFunc(while, func() { qs.Take(q.ID) }), qs.desk.Expect(q.ID)}
	}
	return true
}

// Find returns a kept question, or nil.
func (qs *Questions[About, Reply]) Find(id string) *Question[About, Reply] {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	return qs.kept[id].question
}

// Take is Find for the one request that is to answer: later ones get nil.
func (qs *Questions[About, Reply]) Take(id string) *Question[About, Reply] {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	k, found := qs.kept[id]
	if found {
		k.release()
		k.unexpect()
		delete(qs.kept, id)
	}
	return k.question
}
