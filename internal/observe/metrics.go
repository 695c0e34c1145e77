package observe

import (
	"errors"
	"maps"
	"sync"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/histogram"
	"github.com/plughost/plughost/internal/wire"
)

// Metrics is the Consumer that counts what each plugin does. The zero value is ready.
type Metrics struct {
	mu sync.Mutex
	// A plugin's figures begin with its first transition, so a call that ends
	// after Forget leaves nothing behind.
	plugins map[string]*figures
}

type figures struct {
	calls, faults, reloads int64
	outcomes               map[string]int64
	drains                 histogram.Histogram
	handlers               map[string]*handlerFigures // of tools and offers
	versions               versions
}

type handlerFigures struct {
	failures, timeouts int64
	latency            histogram.Histogram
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
			f.count(run).latency.Add(run.Duration)
			f.measure(run)
		}
	}
}

// count returns the figures of the version that ran.
func (f *figures) count(run Run) *versionFigures {
	v := f.versions.of(run.Version)
	f.calls++
	v.Calls, v.lastCall = v.Calls+1, f.calls
	if run.Fault {
		f.faults, v.Faults = f.faults+1, v.Faults+1
	} else if failureOf(run) != nil {
		v.Errors++
	}
	return v
}

// failureOf is nil for a denial too, since a handler that denies has done its work.
func failureOf(run Run) *wire.Error {
	if e, ok := errors.AsType[*wire.Error](run.Err); ok && e.Code != wire.Denied {
		return e
	}
	return nil
}

func (f *figures) measure(run Run) {
	h := f.handlers[run.Handler]
	if h == nil {
		h = &handlerFigures{}
		f.handlers[run.Handler] = h
	}
	h.latency.Add(run.Duration)
	if e := failureOf(run); e != nil {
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
		f.drains.Add(*t.Drain)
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
	c.Calls, c.Faults, c.Reloads, c.Outcomes, c.Drains = f.calls, f.faults, f.reloads, maps.Clone(f.outcomes), f.drains.Summary()
	c.Versions = f.versions.counts()
	for i := range s.Usage {
		u := &s.Usage[i]
		if h := f.handlers[u.Kind+"/"+u.Name]; h != nil {
			p95 := h.latency.Percentile(95)
			u.Calls, u.Failures, u.Timeouts, u.Latency = h.latency.Count, h.failures, h.timeouts, h.latency.Summary()
			u.P50MS, u.P95MS, u.SuggestedTimeoutMS = Milliseconds(h.latency.Percentile(50)), Milliseconds(p95), Milliseconds(p95+p95*3/10)
		}
	}
}
