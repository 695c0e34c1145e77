package access

import (
	"sync"
	"time"
)

// A bucket allows a burst of so many calls, and refills evenly over the period.
// In a fleet each host has the whole bucket, and takes out what the others report.
type bucket struct {
	period, perCall time.Duration

	mu   sync.Mutex
	full time.Time // when it will be full again; over a period ahead if the hosts have overdrawn it
	// What the fleet has not yet been told: the number of calls, and when the first was made.
	unreported int
	since      time.Time
}

func newBucket(calls int, period time.Duration) *bucket {
	return &bucket{period: period, perCall: period / time.Duration(calls)}
}

// take counts a call, or says how long it is until one is allowed.
func (b *bucket) take() (wait time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	full := later(b.full, now).Add(b.perCall)
	if wait = full.Sub(now) - b.period; wait > 0 {
		return wait
	}
	if b.unreported++; b.unreported == 1 {
		b.since = now
	}
	b.full = full
	return 0
}

// takeReport returns what has been taken since the last report, as the time that it needs to refill.
func (b *bucket) takeReport() (since time.Time, taken time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	taken, b.unreported = time.Duration(b.unreported)*b.perCall, 0
	return b.since, taken
}

// learn takes in when the fleet's bucket will be full, without the calls that are still to be reported.
func (b *bucket) learn(full time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.full = later(b.full, full.Add(time.Duration(b.unreported)*b.perCall))
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
