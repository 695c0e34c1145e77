package skill

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
)

// variable matches those that Claude Code replaces in instructions.
var variable = regexp.MustCompile(`\$\{(?:CLAUDE_\w+|user_config\.[\w.-]+)\}`)

// variables returns the function that gives the value of a variable for the part in a folder of the plugin.
// A path is that of the author's folder, where a client on this machine finds the plugin's scripts.
func (p Plugin) variables(folder string) func(written string) string {
	return func(written string) string {
		name := written[2 : len(written)-1]
		switch name {
		case "CLAUDE_PLUGIN_ROOT":
			return p.SourceDir
		case "CLAUDE_SKILL_DIR":
			return filepath.Join(p.SourceDir, folder)
		case "CLAUDE_PLUGIN_DATA":
			return p.DataDir
		case "CLAUDE_PROJECT_DIR":
			return "." // the client's project, which only it knows
		}
		key, isOption := strings.CutPrefix(name, "user_config.")
		value, isSet := jsondoc.Members(p.Config.Redacted)[key]
		if !isOption || !isSet {
			return written
		}
		decoded, _ := jsondoc.Decode(value)
		if text, isText := decoded.(string); isText {
			return text
		}
		return string(value)
	}
}
