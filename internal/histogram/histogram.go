// Package histogram counts durations in buckets, each about a fifth wider than the last.
package histogram

import (
	"math"
	"time"

	"github.com/plughost/plughost/inspect"
)

// The buckets run from about 15 µs to 1,024 s. Hosts exchange them by index.
const (
	bucketsPerDoubling = 4
	doublings          = 26
	smallestBucket     = 1.0 / (1 << 16) // seconds
	lastBucket         = doublings * bucketsPerDoubling
)

func upperBound(bucket int) float64 {
	return smallestBucket * math.Exp2(float64(bucket)/bucketsPerDoubling)
}

func bucketOf(d time.Duration) int {
	return min(int(math.Ceil(math.Log2(max(d.Seconds()/smallestBucket, 1))*bucketsPerDoubling)), lastBucket)
}

// Histogram counts durations. The zero value is ready. To copy one, merge it into a new one.
type Histogram struct {
	Count int64         `json:"count"`
	Total time.Duration `json:"total_ns"`
	// Buckets ends with the last one that is in use.
	Buckets []int64 `json:"buckets"`
}

// Add counts one duration.
func (h *Histogram) Add(d time.Duration) {
	bucket := bucketOf(d)
	h.grow(bucket + 1)
	h.Buckets[bucket]++
	h.Count, h.Total = h.Count+1, h.Total+d
}

// Merge counts all that other has counted.
func (h *Histogram) Merge(other Histogram) {
	h.grow(len(other.Buckets))
	for i, n := range other.Buckets {
		h.Buckets[i] += n
	}
	h.Count, h.Total = h.Count+other.Count, h.Total+other.Total
}

func (h *Histogram) grow(buckets int) {
	if more := buckets - len(h.Buckets); more > 0 {
		h.Buckets = append(h.Buckets, make([]int64, more)...)
	}
}

// Percentile is rounded up to the end of a bucket. It is 0 if nothing was counted.
func (h *Histogram) Percentile(percent int64) time.Duration {
	var atMost int64
	for i, n := range h.Buckets {
		if atMost += n; atMost > 0 && atMost*100 >= h.Count*percent {
			return time.Duration(upperBound(i) * float64(time.Second))
		}
	}
	return 0
}

// Over counts the durations in the buckets above that of d.
func (h *Histogram) Over(d time.Duration) (count int64) {
	for _, n := range h.Buckets[min(bucketOf(d)+1, len(h.Buckets)):] {
		count += n
	}
	return count
}

// Summary keeps the bounds that are powers of four.
func (h *Histogram) Summary() inspect.Histogram {
	s := inspect.Histogram{Count: h.Count, Sum: h.Total}
	if h.Count == 0 {
		return s
	}
	s.Buckets = map[float64]uint64{}
	var atMost uint64
	for i := range lastBucket {
		if i < len(h.Buckets) {
			atMost += uint64(h.Buckets[i])
		}
		if i%(2*bucketsPerDoubling) == 0 {
			s.Buckets[upperBound(i)] = atMost
		}
	}
	return s
}
