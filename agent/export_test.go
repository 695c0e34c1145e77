package agent

import "time"

// AgeCooldown acts as if time had passed for the degraded tools.
func (a *Agent) AgeCooldown(passed time.Duration) {
	for tool, since := range a.cooldown.since {
		a.cooldown.since[tool] = since.Add(-passed)
	}
}
