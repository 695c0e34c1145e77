package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// A figure is one row of the table.
type figure struct {
	key, unit    string
	moreIsBetter bool
	// One of these is the target: atLeast for the lead over the best rival, and
	// atMost for our value as a multiple of the rival's, or by itself if there is none.
	atLeast, atMost float64
	rounds          int // if it is not the lab's
	setUp           func(*lab) (contest, error)
}

// A contest is the sides of one figure.
type contest struct {
	ours   side
	rivals []side
	beside []side // shown, and not compared
}

// A side gives one value each round.
type side struct {
	name    string
	measure func() (float64, error)
}

// A score is a side's median.
type score struct {
	name  string
	value float64
}

type result struct {
	figure
	ours           score
	rivals, beside []score
}

// measure lets the sides take turns, in a new order each round, so that a
// change in the machine's load meets them all alike.
func (l *lab) measure(f figure) (result, error) {
	c, err := f.setUp(l)
	if err != nil {
		return result{}, err
	}
	sides := slices.Concat([]side{c.ours}, c.rivals, c.beside)
	values := make([][]float64, len(sides))
	for range cmp.Or(f.rounds, l.rounds) {
		for _, i := range rand.Perm(len(sides)) {
			runtime.GC()
			value, err := sides[i].measure()
			if err != nil {
				return result{}, fmt.Errorf("%s: %w", sides[i].name, err)
			}
			values[i] = append(values[i], value)
		}
	}
	scores := make([]score, len(sides))
	for i, s := range sides {
		scores[i] = score{s.name, median(values[i])}
	}
	return result{f, scores[0], scores[1 : 1+len(c.rivals)], scores[1+len(c.rivals):]}, nil
}

// value is what the target is about.
func (r result) value() float64 {
	if len(r.rivals) == 0 {
		return r.ours.value
	}
	byValue := func(a, b score) int { return cmp.Compare(a.value, b.value) }
	if r.moreIsBetter || r.atMost > 0 {
		return r.ours.value / slices.MaxFunc(r.rivals, byValue).value
	}
	return slices.MinFunc(r.rivals, byValue).value / r.ours.value
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

// latency returns the median time of a call in microseconds, after a warm-up.
func (l *lab) latency(call func() error) (float64, error) {
	var times []time.Duration
	for _, window := range []time.Duration{l.window / 4, l.window} {
		times = times[:0]
		for start := time.Now(); len(times) == 0 || time.Since(start) < window; {
			took, err := timed(call)
			if err != nil {
				return 0, err
			}
			times = append(times, took)
		}
	}
	return float64(median(times)) / float64(time.Microsecond), nil
}

// crowd has all callers repeat call for as long as more says so.
func crowd(call func() error, more func() bool) error {
	var group errgroup.Group
	for range callers {
		group.Go(func() (err error) {
			for err == nil && more() {
				err = call()
			}
			return err
		})
	}
	return group.Wait()
}

func timed(f func() error) (time.Duration, error) {
	start := time.Now()
	err := f()
	return time.Since(start), err
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func startProfile(path string) (stop func(), err error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return func() { pprof.StopCPUProfile(); file.Close() }, pprof.StartCPUProfile(file)
}
