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

// A benchmark is one row of the table.
type benchmark struct {
	key, unit    string
	moreIsBetter bool
	// The target, if there is one. atLeast is for the lead over the best baseline.
	// atMost is for our value as a multiple of the baseline, or by itself without one.
	atLeast, atMost float64
	rounds          int // zero for the harness's number
	setUp           func(*harness) (comparison, error)
}

// A comparison has the variants that one benchmark measures.
type comparison struct {
	ours      variant
	baselines []variant
	extras    []variant // shown, and not compared
}

// A variant gives one value each round.
type variant struct {
	name    string
	measure func() (float64, error)
}

// A score is a variant's median.
type score struct {
	name  string
	value float64
}

type result struct {
	benchmark
	ours              score
	baselines, extras []score
}

// measure lets the variants take turns, in a new order each round, so that a
// change in the machine's load affects them all alike.
func (hn *harness) measure(b benchmark) (result, error) {
	c, err := b.setUp(hn)
	if err != nil {
		return result{}, err
	}
	variants := slices.Concat([]variant{c.ours}, c.baselines, c.extras)
	values := make([][]float64, len(variants))
	for range cmp.Or(b.rounds, hn.rounds) {
		for _, i := range rand.Perm(len(variants)) {
			runtime.GC()
			value, err := variants[i].measure()
			if err != nil {
				return result{}, fmt.Errorf("%s: %w", variants[i].name, err)
			}
			values[i] = append(values[i], value)
		}
	}
	scores := make([]score, len(variants))
	for i, s := range variants {
		scores[i] = score{s.name, median(values[i])}
	}
	return result{b, scores[0], scores[1 : 1+len(c.baselines)], scores[1+len(c.baselines):]}, nil
}

// value returns the number that is compared with the target.
func (r result) value() float64 {
	if len(r.baselines) == 0 {
		return r.ours.value
	}
	byValue := func(a, b score) int { return cmp.Compare(a.value, b.value) }
	if r.moreIsBetter || r.atMost > 0 {
		return r.ours.value / slices.MaxFunc(r.baselines, byValue).value
	}
	return slices.MinFunc(r.baselines, byValue).value / r.ours.value
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

// latency returns the median time of a call in microseconds, after a warm-up.
func (hn *harness) latency(call func() error) (float64, error) {
	var times []time.Duration
	for _, window := range []time.Duration{hn.window / 4, hn.window} {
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

// callConcurrently has all callers repeat call for as long as more says so.
func callConcurrently(call func() error, more func() bool) error {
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
