package registry

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/plughost/plughost/inspect"
)

// The buckets run from about 15 µs to 1,024 s.
const (
	bucketsPerDoubling = 4
	doublings          = 26
	smallestBucket     = 1.0 / (1 << 16) // seconds
	bucketCount        = doublings*bucketsPerDoubling + 1
)

func upperBound(bucket int) float64 {
	return smallestBucket * math.Exp2(float64(bucket)/bucketsPerDoubling)
}

// Stopwatch collects durations without a lock. The zero value is ready, and
// small until it is used.
type Stopwatch struct {
	total   atomic.Int64
	buckets atomic.Pointer[[bucketCount]atomic.Int64]
}

// Add counts one duration.
func (s *Stopwatch) Add(d time.Duration) {
	if s.buckets.Load() == nil {
		s.buckets.CompareAndSwap(nil, new([bucketCount]atomic.Int64))
	}
	bucket := math.Ceil(math.Log2(max(d.Seconds()/smallestBucket, 1)) * bucketsPerDoubling)
	s.buckets.Load()[min(int(bucket), bucketCount-1)].Add(1)
	s.total.Add(int64(d))
}

// Histogram returns what has been counted so far.
func (s *Stopwatch) Histogram() inspect.Histogram { return s.read().histogram() }

type reading struct {
	count  int64
	total  time.Duration
	atMost []int64 // by bucket
}

func (s *Stopwatch) read() reading {
	r := reading{total: time.Duration(s.total.Load())}
	if buckets := s.buckets.Load(); buckets != nil {
		r.atMost = make([]int64, bucketCount)
		for i := range buckets {
			r.count += buckets[i].Load()
			r.atMost[i] = r.count
		}
	}
	return r
}

func (r reading) percentile(percent int64) time.Duration {
	for i, n := range r.atMost {
		if n > 0 && n*100 >= r.count*percent {
			return time.Duration(upperBound(i) * float64(time.Second))
		}
	}
	return 0
}

// histogram keeps the bounds that are powers of four.
func (r reading) histogram() inspect.Histogram {
	h := inspect.Histogram{Count: r.count, Sum: r.total}
	if r.count > 0 {
		h.Buckets = map[float64]uint64{}
		for i := 0; i < bucketCount-1; i += 2 * bucketsPerDoubling {
			h.Buckets[upperBound(i)] = uint64(r.atMost[i])
		}
	}
	return h
}
