package wire

import (
	"slices"
	"time"

	"github.com/plughost/plughost/internal/protocol"
)

// A plugin may serve one call at a time, and does not say when it begins one.
// So the host keeps the calls in the order in which it wrote them, and takes a
// reply as proof that those well before it have begun. The rest are the queue,
// and all but its head may be waiting for their turn. Three rules follow:
//
//   - A timeout starts again whenever a caller in the queue gets its answer.
//   - A call that times out behind the head is no fault of the plugin's.
//   - A call is not stuck while those ahead of it are still ending one by one.

// queue holds the calls that the plugin may not have begun, in the order of writing.
type queue struct {
	calls    []*pendingCall
	written  uint64    // how many have joined it
	answered time.Time // when a caller in it last got an answer
	overran  time.Time // when a call last timed out by its own fault; zero after an answer in time
}

// timing is what decides when a call times out, and when it is stuck.
type timing struct {
	position  uint64 // in the order of writing
	queued    bool
	start     time.Time        // of its timeout; while it is queued, see queue.start
	unblocked time.Time        // when a call that could have held it up last ended
	pauses    *protocol.Pauses // made with its first request
}

func (q *queue) join(p *pendingCall) {
	q.written++
	p.position, p.queued = q.written, true
	q.calls = append(q.calls, p)
}

// advance records a reply to p, or that p is given up.
func (q *queue) advance(p *pendingCall, now time.Time) {
	inTime := p.ended == nil
	if inTime {
		q.overran = time.Time{}
	}
	if !p.queued {
		return
	}
	// Those that stay move up towards p, so that the rest need not move.
	all, first := q.calls, slices.Index(q.calls, p)+1
	for i := first - 1; i >= 0; i-- {
		switch call := all[i]; {
		case call == p:
		case p.start.Sub(call.start) < call.sendMargin():
			first--
			all[first] = call
		default:
			q.begin(call)
		}
	}
	q.begin(p)
	clear(all[:first])
	if q.calls = all[first:]; len(q.calls) > 0 {
		q.calls[0].unblocked = now
	} else {
		q.calls = all[:0] // spares a lone caller an allocation
	}
	if inTime {
		q.answered = now
	}
}

// sendMargin is how much later a call must have been sent, for its reply to prove
// that p has begun. Threads race on their way to a lock or an event loop.
func (p *pendingCall) sendMargin() time.Duration { return min(p.info.Limit()/4, time.Second) }

func (q *queue) begin(p *pendingCall) { p.start, p.queued = q.start(p), false }

// drop forgets a call that the plugin never got.
func (q *queue) drop(p *pendingCall) {
	q.calls = slices.DeleteFunc(q.calls, func(call *pendingCall) bool { return call == p })
	p.queued = false
}

func (q *queue) waits(p *pendingCall) bool { return p.queued && q.calls[0] != p }

func (q *queue) start(p *pendingCall) time.Time {
	if p.queued {
		return later(p.start, q.answered)
	}
	return p.start
}

func (q *queue) deadline(p *pendingCall) time.Time {
	return p.pauses.Postpone(q.start(p).Add(p.info.Limit()))
}

func (q *queue) stuckAt(p *pendingCall, now time.Time) time.Time {
	if q.waits(p) {
		return now.Add(Grace)
	}
	return later(q.deadline(p), p.unblocked.Add(p.info.Limit())).Add(Grace)
}

// timedOut returns the error for a call that is past its deadline. A handler
// that overruns counts once, however many wait behind it. A call that is sent
// after that counts again, if the plugin has answered nobody in between.
func (q *queue) timedOut(p *pendingCall, now time.Time) *Error {
	reason := ""
	switch {
	case len(p.asks) > 0:
		reason = protocol.WaitedForRequest
	case q.waits(p) && (q.overran.IsZero() || p.start.Before(q.overran)):
		reason = protocol.WaitedInQueue
	default:
		q.overran = now
	}
	message, plugin := p.info.TimedOut(reason)
	return &Error{Code: Timeout, Message: message, Plugin: plugin}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// checkByLocked has expire run no later than deadline.
func (c *Conn) checkByLocked(deadline time.Time) {
	if c.timerDue.IsZero() || deadline.Before(c.timerDue) {
		c.timerDue = deadline
		c.timer.Reset(time.Until(deadline))
	}
}

// expire times out the calls that are due, and gives up the stuck ones.
func (c *Conn) expire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timerDue = time.Time{}
	now := time.Now()
	for _, p := range c.calls {
		if p.ended == nil {
			if deadline := c.queue.deadline(p); now.Before(deadline) {
				c.checkByLocked(deadline)
				continue
			}
			c.abandonLocked(p, c.queue.timedOut(p, now))
		}
		if stuck := c.queue.stuckAt(p, now); now.Before(stuck) {
			c.checkByLocked(stuck)
			continue
		}
		p.stuck = true
		c.finishLocked(p, reply{})
	}
}

// unblockLaterLocked records that p, whose caller had left, has ended. The calls
// after it may have waited for it inside the plugin, at a lock or a pool.
func (c *Conn) unblockLaterLocked(p *pendingCall, now time.Time) {
	for _, other := range c.calls {
		if other.position > p.position {
			other.unblocked = now
		}
	}
}
