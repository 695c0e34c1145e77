// Package public cuts a host's answers down to what may be read without a token:
// what manifests declare, and the host's own states and counts.
//
// Each function copies the fields that are allowed, so a new field is private
// until it is added here.
package public

import (
	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/redact"
)

// Withheld stands in for the text of an error, which may quote a call, a log or a file.
const Withheld = "the details need the admin token"

// Plugin returns the public part of a status.
func Plugin(p host.Status) host.Status {
	open := redact.Status(p, Withheld)
	open.ConfigSchema = outline(p.ConfigSchema)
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
