// Package pending holds the confirmations that wait for an answer.
//
// The call itself waits for each. So no hook runs twice, and an approval fits no other call.
package pending

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/plughost/plughost/host"
)

// Max is how many questions one door keeps for a later request.
const Max = 256

// ErrNoAnswer means that a question was handed on, and that the call stopped waiting for its answer.
var ErrNoAnswer = errors.New("the user did not answer in time")

// Questions are the open questions of one door, whose ids are good at no other.
// Call is the door's own record of a call that waits.
type Questions[Call any] struct {
	timeout time.Duration
	closing <-chan struct{}

	mu   sync.Mutex
	kept map[string]*Question[Call] // by id
}

// New returns a door's questions. Each is open for timeout, or until closing is closed.
func New[Call any](timeout time.Duration, closing <-chan struct{}) *Questions[Call] {
	return &Questions[Call]{timeout: timeout, closing: closing, kept: map[string]*Question[Call]{}}
}

type Question[Call any] struct {
	host.Confirmation
	ID   string
	Call Call
	// Open ends when the call no longer waits for the answer.
	Open context.Context

	answers chan answer // has room for the one answer
}

type answer struct {
	approved bool
	err      error
}

// Ask hands a question to the request that next reads from to, and waits for its answer.
func (qs *Questions[Call]) Ask(ctx context.Context, about host.Confirmation, call Call, to chan<- *Question[Call]) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, qs.timeout)
	q := &Question[Call]{about, rand.Text(), call, ctx, make(chan answer, 1)}
	defer qs.Take(q.ID)
	defer cancel() // first, so that Keep cannot add it again
	for {
		select {
		case to <- q:
			to = nil
		case a := <-q.answers:
			return a.approved, a.err
		case <-qs.closing:
			return false, errors.New("the host is shutting down")
		case <-ctx.Done():
			if to == nil {
				return false, ErrNoAnswer
			}
			return false, ctx.Err()
		}
	}
}

// Answer ends the wait. An error says why nobody could approve or refuse. Call it once.
func (q *Question[Call]) Answer(approved bool, err error) { q.answers <- answer{approved, err} }

// Keep makes q known by its id for as long as it is open, so that a later request
// can answer it. It reports false if [Max] questions are kept already.
func (qs *Questions[Call]) Keep(q *Question[Call]) bool {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if len(qs.kept) >= Max {
		return false
	}
	if q.Open.Err() == nil {
		qs.kept[q.ID] = q
	}
	return true
}

// Find returns a kept question, or nil.
func (qs *Questions[Call]) Find(id string) *Question[Call] {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	return qs.kept[id]
}

// Take is Find for the one request that is to answer: later ones get nil.
func (qs *Questions[Call]) Take(id string) *Question[Call] {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	defer delete(qs.kept, id)
	return qs.kept[id]
}
