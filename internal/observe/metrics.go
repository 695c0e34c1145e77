package observe

import (
	"errors"
	"maps"
	"math"
	"sync"
	"time"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wire"
)

// Metrics is the Consumer that counts, over all versions of each plugin. The zero value is ready.
type Metrics struct {
	mu sync.Mutex
	// A plugin's figures begin with its first transition, so a call that ends
	// after Forget leaves nothing behind.
	plugins map[string]*figures
}

type figures struct {
	calls, faults, reloads int64
	outcomes               map[string]int64
	drains                 histogram
	handlers               map[string]*handlerFigures // of tools and offers
}

type handlerFigures struct {
	failures, timeouts int64
	latency            histogram
}

func (m *Metrics) Hook(run Run) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if f := m.plugins[run.Plugin]; f != nil {
		f.count(run)
	}
}

func (m *Metrics) Call(call Call) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, run := range call.Runs {
		if f := m.plugins[run.Plugin]; f != nil {
			f.count(run)
			f.measure(run)
		}
	}
}

func (f *figures) count(run Run) {
	if f.calls++; run.Fault {
		f.faults++
	}
}

func (f *figures) measure(run Run) {
	h := f.handlers[run.Handler]
	if h == nil {
		h = &handlerFigures{}
		f.handlers[run.Handler] = h
	}
	h.latency.add(run.Duration)
	if e, ok := errors.AsType[*wire.Error](run.Err); ok && e.Code != wire.Denied {
		if h.failures++; e.Code == wire.Timeout {
			h.timeouts++
		}
	}
}

func (m *Metrics) Transition(t Transition) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f := m.plugins[t.Plugin]
	if f == nil {
		if m.plugins == nil {
			m.plugins = map[string]*figures{}
		}
		f = &figures{outcomes: map[string]int64{}, handlers: map[string]*handlerFigures{}}
		m.plugins[t.Plugin] = f
	}
	if t.Drain != nil {
		f.drains.add(*t.Drain)
	}
	if t.Outcome != "" && t.Outcome != Crashed {
		if f.outcomes[string(t.Outcome)]++; t.Outcome != Refused {
			f.reloads++
		}
	}
}

func (m *Metrics) Forget(plugin string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.plugins, plugin)
}

// Fill adds a plugin's figures to its status, whose Usage names its tools and offers.
func (m *Metrics) Fill(s *inspect.Status) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f := m.plugins[s.Name]
	if f == nil {
		return
	}
	c := &s.Counts
	c.Calls, c.Faults, c.Reloads, c.Outcomes, c.Drains = f.calls, f.faults, f.reloads, maps.Clone(f.outcomes), f.drains.summary()
	for i := range s.Usage {
		u := &s.Usage[i]
		if h := f.handlers[u.Kind+"/"+u.Name]; h != nil {
			p95 := h.latency.percentile(95)
			u.Calls, u.Failures, u.Timeouts, u.Latency = h.latency.count, h.failures, h.timeouts, h.latency.summary()
			u.P50MS, u.P95MS, u.SuggestedTimeoutMS = Milliseconds(h.latency.percentile(50)), Milliseconds(p95), Milliseconds(p95+p95*3/10)
		}
	}
}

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
