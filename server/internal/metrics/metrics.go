// Package metrics shows a host's figures to Prometheus. It counts nothing
// itself: each scrape reads the status of the plugins.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
)

// Handler serves the metrics of h and of this process, from a registry of its own.
func Handler(h *host.Host) http.Handler {
	r := prometheus.NewRegistry()
	r.MustRegister(newCollector(h), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(r, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

type collector struct {
	host *host.Host
	all  []*prometheus.Desc

	ready, plugins                            *prometheus.Desc
	info, broken, pinned, running             *prometheus.Desc
	calls, faults, crashes, reloads, drains   *prometheus.Desc
	toolDurations, toolFailures, toolTimeouts *prometheus.Desc
}

func newCollector(h *host.Host) *collector {
	c := &collector{host: h}
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		desc := prometheus.NewDesc("plughost_"+name, help, labels, nil)
		c.all = append(c.all, desc)
		return desc
	}
	c.ready = describe("ready", "1 if the host is ready.")
	c.plugins = describe("plugins", "Plugins in each state.", "state")
	c.info = describe("plugin_info", "Always 1. The labels give a plugin's version and state.", "plugin", "version", "state")
	c.broken = describe("plugin_error", "1 if a plugin has an error, such as a refused change.", "plugin")
	c.pinned = describe("plugin_pinned", "1 if a rollback holds a plugin at its version.", "plugin")
	c.running = describe("running_calls", "Calls that run in a plugin now.", "plugin")
	c.calls = describe("calls_total", "Calls of a plugin's handlers.", "plugin")
	c.faults = describe("faults_total", "Calls that ended in an exception, a timeout or a crash.", "plugin")
	c.crashes = describe("crashes_total", "Times that a plugin's process ended unasked.", "plugin")
	c.reloads = describe("reloads_total", "Changes of a plugin's code or config, by outcome.", "plugin", "outcome")
	c.drains = describe("drain_duration_seconds", "How long a version's running calls took to end.", "plugin")
	c.toolDurations = describe("tool_duration_seconds", "How long a tool's calls took, without their hooks.", "plugin", "tool")
	c.toolFailures = describe("tool_failures_total", "Calls of a tool that ended in any error but a denial.", "plugin", "tool")
	c.toolTimeouts = describe("tool_timeouts_total", "Calls of a tool that passed their deadline.", "plugin", "tool")
	return c
}

func (c *collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range c.all {
		out <- desc
	}
}

func (c *collector) Collect(metrics chan<- prometheus.Metric) {
	out := sink(metrics)
	out.flag(c.ready, c.host.Ready() == nil)
	inState := map[host.State]int64{
		"idle": 0, "starting": 0, "active": 0, "stopping": 0, "draining": 0, "unloading": 0,
		"reloading": 0, "stopped": 0, "degraded": 0, "blocked": 0, "failed": 0, "disabled": 0,
	}
	for _, p := range c.host.Plugins() {
		inState[p.State]++
		c.collectPlugin(out, p)
	}
	for state, count := range inState {
		out.gauge(c.plugins, count, string(state))
	}
}

func (c *collector) collectPlugin(out sink, p host.Status) {
	out.gauge(c.info, 1, p.Name, p.Version, string(p.State))
	out.flag(c.broken, p.Error != "", p.Name)
	out.flag(c.pinned, p.Pinned, p.Name)
	out.gauge(c.running, p.Counts.Running, p.Name)
	out.counter(c.calls, p.Counts.Calls, p.Name)
	out.counter(c.faults, p.Counts.Faults, p.Name)
	out.counter(c.crashes, p.Counts.Crashes, p.Name)
	// A counter that only appears at 1 would hide its first step from increase().
	for _, outcome := range []string{"replaced", "reconfigured", "rolled_back", "refused"} {
		out.counter(c.reloads, p.Counts.Outcomes[outcome], p.Name, outcome)
	}
	out.histogram(c.drains, p.Counts.Drains, p.Name)
	for _, use := range p.Usage {
		if use.Kind == "tool" {
			out.histogram(c.toolDurations, use.Latency, p.Name, use.Name)
			out.counter(c.toolFailures, use.Failures, p.Name, use.Name)
			out.counter(c.toolTimeouts, use.Timeouts, p.Name, use.Name)
		}
	}
}

// A sink drops a series that Prometheus would refuse: a broken plugin goes by
// its folder's name, which need not be UTF-8.
type sink chan<- prometheus.Metric

func (s sink) send(metric prometheus.Metric, err error) {
	if err == nil {
		s <- metric
	}
}

func (s sink) counter(desc *prometheus.Desc, value int64, labels ...string) {
	s.send(prometheus.NewConstMetric(desc, prometheus.CounterValue, float64(value), labels...))
}

func (s sink) gauge(desc *prometheus.Desc, value int64, labels ...string) {
	s.send(prometheus.NewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...))
}

func (s sink) flag(desc *prometheus.Desc, set bool, labels ...string) {
	var value int64
	if set {
		value = 1
	}
	s.gauge(desc, value, labels...)
}

func (s sink) histogram(desc *prometheus.Desc, h inspect.Histogram, labels ...string) {
	if h.Count > 0 {
		s.send(prometheus.NewConstHistogram(desc, uint64(h.Count), h.Sum.Seconds(), h.Buckets, labels...))
	}
}
