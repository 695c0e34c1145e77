// Package public cuts a host's answers down to what may be read without a token:
// what manifests declare, and the host's own states and counts.
//
// Each function copies the fields that are allowed, so a new field is private
// until it is added here.
package public

import (
	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
)

// Withheld stands in for the text of an error, which may quote a call, a log or a file.
const Withheld = "the details need the admin token"

// Plugin returns the public part of a status.
func Plugin(p host.Status) host.Status {
	open := host.Status{
		Name: p.Name, Version: p.Version, State: p.State, Incoming: p.Incoming, Pinned: p.Pinned, ProbationUntil: p.ProbationUntil, RetryAt: p.RetryAt,
		Guard: p.Guard, Required: p.Required, Refusing: p.Refusing,
		PID: p.PID, Confinement: p.Confinement, Digest: p.Digest, Dir: p.Dir, Shadowed: p.Shadowed,
		Description: p.Description, Category: p.Category, Dependencies: p.Dependencies, OptionalDependencies: p.OptionalDependencies,
		Events: p.Events, Tools: p.Tools, Reads: p.Reads, Writes: p.Writes, ConfigSchema: outline(p.ConfigSchema),
		Counts: p.Counts, Usage: p.Usage, History: make([]inspect.PastVersion, len(p.History)),
	}
	for i, past := range p.History {
		open.History[i] = inspect.PastVersion{
			Version: past.Version, Digest: past.Digest, Time: past.Time, Proven: past.Proven, Obstacle: withhold(past.Obstacle),
		}
	}
	open.Error = withhold(p.Error)
	return open
}

// Tool returns the public part of a tool's description.
func Tool(t host.Tool) host.Tool {
	return host.Tool{
		Name: t.Name, Alias: t.Alias, Plugin: t.Plugin, Description: t.Description, Parameters: parameters(t.Parameters),
		Risk: t.Risk, Confirm: t.Confirm, Concurrent: t.Concurrent, Degraded: t.Degraded,
	}
}

// Skill returns the public part of a skill's description.
func Skill(s agent.Skill) agent.Skill {
	return agent.Skill{
		Name: s.Name, Alias: s.Alias, Plugin: s.Plugin, Description: s.Description, Category: s.Category,
		Keywords: s.Keywords, Parameters: parameters(s.Parameters), Instructions: s.Instructions,
	}
}

// withhold keeps only the fact that there is a text.
func withhold(text string) string {
	if text == "" {
		return ""
	}
	return Withheld
}
