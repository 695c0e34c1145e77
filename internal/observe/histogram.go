package observe

import (
	"math"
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

// A histogram counts durations. The zero value is ready, and small until it is used.
type histogram struct {
	count   int64
	total   time.Duration
	buckets []int64
}

func (h *histogram) add(d time.Duration) {
	if h.buckets == nil {
		h.buckets = make([]int64, bucketCount)
	}
	bucket := math.Ceil(math.Log2(max(d.Seconds()/smallestBucket, 1)) * bucketsPerDoubling)
	h.buckets[min(int(bucket), bucketCount-1)]++
	h.count, h.total = h.count+1, h.total+d
}

func (h *histogram) percentile(percent int64) time.Duration {
	var atMost int64
	for i, n := range h.buckets {
		if atMost += n; atMost > 0 && atMost*100 >= h.count*percent {
			return time.Duration(upperBound(i) * float64(time.Second))
		}
	}
	return 0
}

// summary keeps the bounds that are powers of four.
func (h *histogram) summary() inspect.Histogram {
	s := inspect.Histogram{Count: h.count, Sum: h.total}
	if h.count == 0 {
		return s
	}
	s.Buckets = map[float64]uint64{}
	var atMost uint64
	for i, n := range h.buckets[:bucketCount-1] {
		if atMost += uint64(n); i%(2*bucketsPerDoubling) == 0 {
			s.Buckets[upperBound(i)] = atMost
		}
	}
	return s
}
