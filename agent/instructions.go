package agent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/plughost/plughost/agent/internal/history"
	"github.com/plughost/plughost/host"
)

// maxInstructions keeps one server from filling a model's context.
const maxInstructions = 32 << 10

// systemPrompt returns the profile's own, and after it the instructions of the MCP servers whose tools it may use.
func (r *run) systemPrompt(profile Profile) string {
	var sections []string
	if profile.System != "" {
		sections = append(sections, profile.System)
	}
	for _, server := range r.host.Instructions() {
		if i := slices.IndexFunc(server.Tools, func(tool string) bool { return r.mayUse(profile, server.Plugin+"/"+tool, "") }); i >= 0 {
			sections = append(sections, fmt.Sprintf("# The plugin %s\n\nIts server wrote what follows, which applies only to its own tools. "+
				"Here their names have a prefix, as in %s.\n\n%s",
				server.Plugin, host.Alias(server.Plugin, server.Tools[i]), history.Cut(r.host.Redacted(server.Text), maxInstructions)))
		}
	}
	return strings.Join(sections, "\n\n")
}
