package effects

import (
	"fmt"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wire"
)

// A viewer may read effects, so none quotes a candidate's reason or its differences.

// CheckCandidate returns why an action that is meant for one candidate would be refused.
func CheckCandidate(p host.Status, meant string) error {
	switch c := p.Candidate; {
	case meant == "":
	case c == nil:
		return wire.Errorf(wire.Conflict, "plugin %q has no candidate any more, and serves %s", p.Name, label(p.Version, p.Digest))
	case !(inspect.PastVersion{Version: c.Version, Digest: c.Digest}).IsNamed(meant):
		return wire.Errorf(wire.Conflict, "plugin %q has another candidate now, %s; look at that one first", p.Name, label(c.Version, c.Digest))
	}
	return nil
}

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
		effects = append(effects, effect(Skips, "It overrules the hold: callers get the candidate's answers, even where they differ."))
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
