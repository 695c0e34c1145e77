package wire

import (
	"slices"
	"time"
)

// A plugin may serve one call at a time, and does not say when it begins one.
// So the host keeps the calls in the order in which it wrote them, and takes a
// reply as proof that those well before it have begun. The rest are the queue,
// and all but its head may be waiting for their turn. Three rules follow:
//
//   - A timeout starts again whenever a caller in the queue gets its answer.
//   - A call that times out behind the head is no fault of the plugin's.
//   - A call is not stuck while those ahead of it are still being worked off.

// queue holds the calls that the plugin may not have begun, in the order of writing.
type queue struct {
	calls   []*pending
	written uint64    // how many have joined it
	moved   time.Time // when a caller in it last got an answer
	overran time.Time // when a call last timed out by its own fault; zero after an answer in time
}

// timing is what decides when a call times out, and when it is stuck.
type timing struct {
	place  uint64 // in the order of writing
	queued bool
	start  time.Time // of its timeout; while it is queued, see queue.start
	freed  time.Time // when a call that could have held it up last ended
	pauses *pauses   // made with its first request
}

func (q *queue) join(p *pending) {
	q.written++
	p.place, p.queued = q.written, true
	q.calls = append(q.calls, p)
}

// advance records a reply to p, or that p is given up.
func (q *queue) advance(p *pending, now time.Time) {
	inTime := p.ended == nil
	if inTime {
		q.overran = time.Time{}
	}
	if !p.queued {
		return
	}
	// Those that stay close up towards p's place, so that the rest need not move.
	all, first := q.calls, slices.Index(q.calls, p)+1
	for i := first - 1; i >= 0; i-- {
		switch call := all[i]; {
		case call == p:
		case p.start.Sub(call.start) < call.slack():
			first--
			all[first] = call
		default:
			q.begin(call)
		}
	}
	q.begin(p)
	clear(all[:first])
	if q.calls = all[first:]; len(q.calls) > 0 {
		q.calls[0].freed = now
	} else {
		q.calls = all[:0] // spares a lone caller an allocation
	}
	if inTime {
		q.moved = now
	}
}

// slack is how much later a call must have been sent, for its reply to prove
// that p has begun. Threads race on their way to a lock or an event loop.
func (p *pending) slack() time.Duration { return min(p.site.limit()/4, time.Second) }

func (q *queue) begin(p *pending) { p.start, p.queued = q.start(p), false }

// drop forgets a call that the plugin never got.
func (q *queue) drop(p *pending) {
	q.calls = slices.DeleteFunc(q.calls, func(call *pending) bool { return call == p })
	p.queued = false
}

func (q *queue) waits(p *pending) bool { return p.queued && q.calls[0] != p }

func (q *queue) start(p *pending) time.Time {
	if p.queued {
		return later(p.start, q.moved)
	}
	return p.start
}

func (q *queue) deadline(p *pending) time.Time {
	return p.pauses.postpone(q.start(p).Add(p.site.limit()))
}

// stuckAt is the earliest time at which p can count as stuck.
func (q *queue) stuckAt(p *pending, now time.Time) time.Time {
	if q.waits(p) {
		return now.Add(Grace)
	}
	return later(q.deadline(p), p.freed.Add(p.site.limit())).Add(Grace)
}

// timedOut returns the error for a call that is past its deadline. A handler
// that overruns counts once, however many wait behind it. A call that is sent
// after that counts again, if the plugin has answered nobody in between.
func (q *queue) timedOut(p *pending, now time.Time) *Error {
	switch {
	case len(p.asks) > 0:
		return p.site.timedOut(waitedForRequest)
	case q.waits(p) && (q.overran.IsZero() || p.start.Before(q.overran)):
		return p.site.timedOut(waitedInQueue)
	}
	q.overran = now
	return p.site.timedOut("")
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (c *Conn) wakeByLocked(deadline time.Time) {
	if c.alarmAt.IsZero() || deadline.Before(c.alarmAt) {
		c.alarmAt = deadline
		c.alarm.Reset(time.Until(deadline))
	}
}

// expire times out the calls that are due, and gives up the stuck ones.
func (c *Conn) expire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.alarmAt = time.Time{}
	now := time.Now()
	for _, p := range c.calls {
		if p.ended == nil {
			if deadline := c.queue.deadline(p); now.Before(deadline) {
				c.wakeByLocked(deadline)
				continue
			}
			c.abandonLocked(p, c.queue.timedOut(p, now))
		}
		if stuck := c.queue.stuckAt(p, now); now.Before(stuck) {
			c.wakeByLocked(stuck)
			continue
		}
		p.stuck = true
		c.finishLocked(p, reply{})
	}
}

// passTurnLocked records that p, whose caller had left, has ended. The calls
// after it may have waited for it inside the plugin, at a lock or a pool.
func (c *Conn) passTurnLocked(p *pending, now time.Time) {
	for _, other := range c.calls {
		if other.place > p.place {
			other.freed = now
		}
	}
}
