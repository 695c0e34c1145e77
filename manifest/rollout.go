package manifest

import (
	"fmt"
	"slices"
)

// WhyNoRollout says why two versions of the plugin cannot run side by side, as far as its manifest
// tells, in a clause such as "it is a guard, and …". It is "" if the manifest has nothing against it.
func (m *Manifest) WhyNoRollout() string {
	const optIn = `; if two can run at once, set "reload": "overlap"`
	switch {
	case m.HasGuard():
		return "it is a guard, and two versions of a rule must not apply at once"
	case m.Reload == "overlap":
		return ""
	case m.Reload != "":
		return fmt.Sprintf(`its manifest says "reload": %q, so one version runs at a time`, m.Reload) + optIn
	case m.isLocalServer():
		return "it is a local MCP server, of which one version runs at a time" + optIn + " in its manifest"
	case slices.ContainsFunc(m.Parts, func(p Part) bool { return p.Server != nil && p.Server.isLocalServer() }):
		return "it has a local MCP server, of which one version runs at a time; to opt in, make that server a plugin with a " + FileName
	}
	return ""
}

func (m *Manifest) isLocalServer() bool { return m.MCP != nil && m.MCP.URL == "" }
