// Package metrics shows a host's figures to Prometheus. It counts nothing
// itself: each scrape reads the status of the plugins.
package metrics

import (
	"net/http"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/server/internal/public"
)

// Handler serves the metrics of h and of this process, from a registry of its own.
func Handler(h *host.Host) http.Handler {
	r := prometheus.NewRegistry()
	r.MustRegister(collector{h}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(r, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

type collector struct{ host *host.Host }

// Describe announces nothing, which lets Collect describe each metric where it is read.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	out := sink{metrics: metrics}
	out.flag("ready", "1 if the host is ready.", c.host.Ready() == nil)
	inState := map[string]int64{}
	for _, p := range c.host.Plugins() {
		inState[string(p.State)]++
		collectPlugin(out.with("plugin", p.Name), p)
	}
	for _, state := range public.States() {
		out.with("state", state).gauge("plugins", "Plugins in each state.", inState[state])
	}
	if c.host.InFleet() {
		out.flag("fleet_cut_off", "1 if the host cannot reach the fleet's database.", c.host.FleetErr() != nil)
		collectSelf(out, c.host.Standing())
	}
}

// collectSelf leaves out the other hosts, each of which is scraped itself.
func collectSelf(out sink, self inspect.Host) {
	out.gauge("fleet_revision", "The last of the fleet's changes that the host has taken in.", self.Revision)
	for _, p := range self.Plugins {
		if p.Deployed || p.Lagging {
			out.with("plugin", p.Name).flag("plugin_lagging", "1 if a deployed plugin is not as the fleet wants it.", p.Lagging)
		}
	}
}

func collectPlugin(out sink, p host.Status) {
	info := out.with("version", p.Version).with("state", string(p.State))
	info.gauge("plugin_info", "Always 1. The labels give a plugin's version and state.", 1)
	out.flag("plugin_error", "1 if a plugin has an error, such as a refused change.", p.Error != "")
	out.flag("plugin_pinned", "1 if a rollback holds a plugin at its version.", p.Pinned)
	out.gauge("running_calls", "Calls that run in a plugin now.", p.Counts.Running)
	out.counter("calls_total", "Calls of a plugin's handlers.", p.Counts.Calls)
	out.counter("faults_total", "Calls that ended in an exception, a timeout or a crash.", p.Counts.Faults)
	out.counter("crashes_total", "Times that a plugin's process ended unasked.", p.Counts.Crashes)
	// A counter that only appears at 1 would hide its first step from increase().
	for _, outcome := range []string{"replaced", "reconfigured", "rolled_back", "refused"} {
		out.with("outcome", outcome).counter("reloads_total", "Changes of a plugin's code or config, by outcome.", p.Counts.Outcomes[outcome])
	}
	out.histogram("drain_duration_seconds", "How long a version's running calls took to end.", p.Counts.Drains)
	for _, v := range p.Counts.Versions {
		collectVersion(out.with("version", v.Version), v)
	}
	if c := p.Candidate; c != nil {
		info := out.with("version", p.CandidateName()).with("stage", string(c.Stage))
		info.gauge("candidate_info", "1 during a rollout. The labels give the candidate's version and stage.", 1)
		out.gauge("candidate_share", "The percentage of tasks that a candidate takes.", int64(c.Share))
	}
	for _, use := range p.Usage {
		if use.Kind == "tool" {
			tool := out.with("tool", use.Name)
			tool.histogram("tool_duration_seconds", "How long a tool's calls took, without their hooks.", use.Latency)
			tool.counter("tool_failures_total", "Calls of a tool that ended in any error but a denial.", use.Failures)
			tool.counter("tool_timeouts_total", "Calls of a tool that passed their deadline.", use.Timeouts)
		}
	}
}

func collectVersion(out sink, v inspect.VersionCounts) {
	out.counter("version_calls_total", "Calls of one version's handlers.", v.Calls)
	out.counter("version_faults_total", "Calls of one version that ended in an exception, a timeout or a crash.", v.Faults)
	out.counter("version_errors_total", "Calls of one version that ended in any other error but a denial.", v.Errors)
	out.histogram("version_duration_seconds", "How long the calls of one version's tools and offers took.", v.Latency)
}

type sink struct {
	metrics        chan<- prometheus.Metric
	labels, values []string
}

func (s sink) with(label, value string) sink {
	return sink{s.metrics, append(slices.Clip(s.labels), label), append(slices.Clip(s.values), value)}
}

func (s sink) describe(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("plughost_"+name, help, s.labels, nil)
}

// send drops a series that Prometheus would refuse: a broken plugin goes by
// its folder's name, which need not be UTF-8.
func (s sink) send(metric prometheus.Metric, err error) {
	if err == nil {
		s.metrics <- metric
	}
}

func (s sink) counter(name, help string, value int64) {
	s.send(prometheus.NewConstMetric(s.describe(name, help), prometheus.CounterValue, float64(value), s.values...))
}

func (s sink) gauge(name, help string, value int64) {
	s.send(prometheus.NewConstMetric(s.describe(name, help), prometheus.GaugeValue, float64(value), s.values...))
}

func (s sink) flag(name, help string, set bool) {
	var value int64
	if set {
		value = 1
	}
	s.gauge(name, help, value)
}

func (s sink) histogram(name, help string, h inspect.Histogram) {
	if h.Count > 0 {
		s.send(prometheus.NewConstHistogram(s.describe(name, help), uint64(h.Count), h.Sum.Seconds(), h.Buckets, s.values...))
	}
}
