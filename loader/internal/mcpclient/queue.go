package mcpclient

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// ErrQueued is the timeout of a request that seems to have been still
// waiting for a server to finish earlier ones.
var ErrQueued = fmt.Errorf("the server is busy with earlier requests: %w", context.DeadlineExceeded)

// queue tracks which requests a process has answered. Their ids count up.
// Many servers handle one at a time, and the rest wait in the pipe.
type queue struct {
	latest  atomic.Int64 // the highest id that has been answered
	answers atomic.Int64
}

// A queuePosition is where a request stands in a queue.
type queuePosition struct {
	queue  *queue
	id     int64
	behind bool // an earlier request was unanswered when it was sent
}

func (q *queue) sent(id int64) *queuePosition { return &queuePosition{q, id, q.latest.Load() < id-1} }

// answered is called by one goroutine.
func (q *queue) answered(id int64) {
	q.latest.Store(max(q.latest.Load(), id))
	q.answers.Add(1)
}

// queued reports whether the request had to wait, and no later one has
// overtaken it. A request to a remote server has a nil position.
func (p *queuePosition) queued() bool { return p != nil && p.behind && p.queue.latest.Load() < p.id }

// Answers reports whether a process reacts to a ping, in any way. It may stay
// silent for first, and after each answer to an earlier request for next.
func (p *Pipe) Answers(c *Client, first, next time.Duration) bool {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	reacted := make(chan struct{})
	go func() {
		defer close(reacted)
		_ = c.session.Load().Ping(ctx, nil) // a refusal is an answer too
	}()
	for timeout := first; ; timeout = next {
		before := p.queue.answers.Load()
		select {
		case <-reacted:
			return true
		case <-time.After(timeout):
		}
		if p.queue.answers.Load() == before {
			return false
		}
	}
}
