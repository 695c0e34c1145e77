package agent

import "time"

// AgeBench acts as if time had passed for the degraded tools.
func (a *Agent) AgeBench(passed time.Duration) {
	for tool, since := range a.bench.since {
		a.bench.since[tool] = since.Add(-passed)
	}
}
