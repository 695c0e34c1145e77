package mcpclient

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// ErrQueued is the deadline of a request that, for all one can tell, was still
// waiting for a server to finish earlier ones.
var ErrQueued = fmt.Errorf("the server is busy with earlier requests: %w", context.DeadlineExceeded)

// backlog follows a process's way through its requests, whose ids count up.
// Many servers handle one at a time, and the rest wait in the pipe.
type backlog struct {
	latest  atomic.Int64 // the highest id that has been answered
	answers atomic.Int64
}

// A ticket is a request's place in a backlog.
type ticket struct {
	backlog *backlog
	id      int64
	behind  bool // an earlier request was unanswered when it was sent
}

func (b *backlog) sent(id int64) *ticket { return &ticket{b, id, b.latest.Load() < id-1} }

// answered is called by one goroutine.
func (b *backlog) answered(id int64) {
	b.latest.Store(max(b.latest.Load(), id))
	b.answers.Add(1)
}

// queued reports whether the request had to wait, and no later one has
// overtaken it. A request to a remote server has a nil ticket.
func (t *ticket) queued() bool { return t != nil && t.behind && t.backlog.latest.Load() < t.id }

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
	for patience := first; ; patience = next {
		before := p.backlog.answers.Load()
		select {
		case <-reacted:
			return true
		case <-time.After(patience):
		}
		if p.backlog.answers.Load() == before {
			return false
		}
	}
}
