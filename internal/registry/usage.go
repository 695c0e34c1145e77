package registry

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wire"
)

// A meter measures one tool or offer, over all versions of its plugin. A nil
// meter measures nothing, so hooks never read the clock.
type meter struct {
	failures, timeouts atomic.Int64
	latency            Stopwatch
}

func (p *plugin) meter(key string) *meter {
	m, _ := p.meters.LoadOrStore(key, new(meter))
	return m.(*meter)
}

func (m *meter) begin() (began time.Time) {
	if m != nil {
		began = time.Now()
	}
	return began
}

func (m *meter) end(began time.Time, err error) {
	if m == nil {
		return
	}
	m.latency.Add(time.Since(began))
	if e, ok := errors.AsType[*wire.Error](err); ok && e.Code != wire.Denied {
		m.failures.Add(1)
		if e.Code == wire.Timeout {
			m.timeouts.Add(1)
		}
	}
}

// Usage returns the figures of the unit's tools, and then of its offers.
func (u *Unit) Usage() []inspect.Usage {
	r := u.repertoire.Load()
	usage := make([]inspect.Usage, 0, len(r.tools)+len(r.offers))
	for _, h := range slices.Concat(r.tools, r.offers) {
		kind, name, _ := strings.Cut(h.key, "/")
		reading := h.meter.latency.read()
		p95 := reading.percentile(95)
		usage = append(usage, inspect.Usage{
			Kind: kind, Name: name, Calls: reading.count,
			Failures: h.meter.failures.Load(), Timeouts: h.meter.timeouts.Load(),
			P50MS: milliseconds(reading.percentile(50)), P95MS: milliseconds(p95),
			TimeoutMS: milliseconds(h.site.Timeout), SuggestedTimeoutMS: milliseconds(p95 + p95*3/10),
			Latency: reading.histogram(),
		})
	}
	return usage
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
