package effects

import (
	"fmt"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wire"
)

// A viewer may read effects, so none quotes a candidate's reason or its differences.

// Promote returns the effects of promoting p's candidate, or why that would be refused.
func Promote(p host.Status) (effects []Effect, err error) {
	c := p.Candidate
	if c == nil {
		return nil, wire.Errorf(wire.Conflict, "plugin %q has no candidate to promote", p.Name)
	}
	switch c.Stage {
	case inspect.Comparing:
		effects = append(effects, effect(Skips, "It does not wait for the two versions' answers to be compared."))
	case inspect.Held:
		effects = append(effects, effect(Skips, "It overrules the hold: callers get the answers that differ."))
	}
	var ahead []string
	for _, share := range c.Canary {
		if share >= c.Share && share < 100 {
			ahead = append(ahead, fmt.Sprintf("%d%%", share))
		}
	}
	if ahead != nil {
		effects = append(effects, effect(Skips, "It does not wait for the canary's verdict at %s.", joined(ahead)))
	}
	return effects, nil
}

func dropping(c *inspect.Candidate) Effect {
	return effect(Cancels, "It drops the candidate %s.", label(c.Version, c.Digest))
}

func restarting(p host.Status) Effect {
	return effect(Restarts, "It begins the rollout of %s anew, and forgets what that has shown. It also restarts %s, which goes on serving.",
		label(p.Candidate.Version, p.Candidate.Digest), label(p.Version, p.Digest))
}
