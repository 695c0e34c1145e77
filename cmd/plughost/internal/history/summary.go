package history

import (
	"context"
	"database/sql"
	"math/bits"
	"time"

	"github.com/plughost/plughost/inspect"
)

const maxSteps = 120

func (s *Store) Summary(ctx context.Context, q inspect.CallQuery) (found inspect.CallSummary, _ error) {
	s.catchUp(ctx)
	err := s.read(ctx, func(tx *sql.Tx) (err error) {
		found, err = s.summarise(q, func(oldest *sql.NullInt64) error {
			return tx.QueryRow(`SELECT coalesce((SELECT min(oldest) FROM packs), (SELECT min(time) FROM calls))`).Scan(oldest)
		}, func(s *scan) error { return s.run(tx) })
		return err
	})
	return found, err
}

// summarise is given the ways to find the time of the oldest call, and to run a scan.
func (s *Store) summarise(q inspect.CallQuery, findOldest func(*sql.NullInt64) error, run func(*scan) error) (inspect.CallSummary, error) {
	open, to := q.Since.IsZero(), q.Until
	if now := time.Now(); to.IsZero() || to.After(now) {
		to = now.Add(time.Microsecond)
	}
	q.Period, q.Paging = s.kept(inspect.Period{Since: q.Since, Until: to}), inspect.Paging{}
	from := q.Since
	if open {
		var oldest sql.NullInt64
		if err := findOldest(&oldest); err != nil {
			return inspect.CallSummary{}, err
		}
		if from = to.Truncate(time.Microsecond); oldest.Valid {
			from = time.UnixMicro(max(oldest.Int64, q.Since.UnixMicro()))
		}
	}
	t := newTally(from, to)
	err := run(newScan(q, t.add))
	return t.summary(), err
}

// stepFor returns the shortest round step of which about maxSteps cover a span.
func stepFor(span time.Duration) time.Duration {
	const day = 24 * time.Hour
	for _, seconds := range []time.Duration{1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 2 * 3600, 3 * 3600, 6 * 3600, 12 * 3600} {
		if step := seconds * time.Second; span/step <= maxSteps {
			return step
		}
	}
	return (span/maxSteps/day + 1) * day
}

// A tally counts calls in steps of time. Its times and durations are microseconds.
type tally struct {
	start, step int64
	buckets     []bucket
}

type bucket struct {
	calls, errors int64
	durations     [64 * subranges]uint32 // by rangeOf
}

func newTally(from, to time.Time) *tally {
	t := &tally{step: stepFor(to.Sub(from)).Microseconds()}
	if t.start = from.UnixMicro() - from.UnixMicro()%t.step; from.Before(to) {
		t.buckets = make([]bucket, (to.UnixMicro()-1-t.start)/t.step+1)
	}
	return t
}

func (t *tally) add(p *pack, c *packedCall) bool {
	if at := (c.time() - t.start) / t.step; c.time() >= t.start && at < int64(len(t.buckets)) {
		b := &t.buckets[at]
		b.durations[rangeOf(c.duration())]++
		if b.calls++; p.names[c.outcome()] != "ok" {
			b.errors++
		}
	}
	return true
}

func (t *tally) summary() inspect.CallSummary {
	s := inspect.CallSummary{StepMS: t.step / 1000, Buckets: make([]inspect.CallBucket, len(t.buckets))}
	for i := range t.buckets {
		b := &t.buckets[i]
		s.Buckets[i] = inspect.CallBucket{
			Time: time.UnixMicro(t.start + int64(i)*t.step), Calls: b.calls, Errors: b.errors, P50MS: b.percentile(50), P95MS: b.percentile(95),
		}
	}
	return s
}

// Each doubling of a duration is cut into so many ranges.
const (
	subrangeBits = 4
	subranges    = 1 << subrangeBits
)

func rangeOf(duration int64) int {
	duration = max(duration, 0)
	shift := max(bits.Len64(uint64(duration))-subrangeBits-1, 0)
	return shift*subranges + int(duration>>shift)
}

// percentile returns the top of the range that it lies in, in milliseconds.
func (b *bucket) percentile(percent int64) float64 {
	var atMost int64
	for at, n := range b.durations {
		if atMost += int64(n); atMost*100 >= b.calls*percent {
			shift := max(at/subranges-1, 0)
			return float64(int64(at-shift*subranges+1)<<shift-1) / 1000
		}
	}
	return 0
}
