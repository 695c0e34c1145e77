package manifest

import (
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/redact"
)

// Expanded is what a manifest says to run or reach, with its references replaced.
type Expanded struct {
	Command []string // nil if the manifest has no "command"
	Server  *MCP     // nil if it has no "mcp"
	Env     []string // NAME=value, sorted
	// Secrets are all that the plugin is given, those of its config included, longest first.
	Secrets []string
	// Warnings are those of the manifest, and of the config.
	Warnings Problems
}

// Expand replaces ${env:NAME} through lookup, ${config.KEY} from config, and
// ${data_dir} by dataDir. To check the references, dataDir may be "".
func (m *Manifest) Expand(config *Config, lookup func(string) (string, bool), dataDir string) (*Expanded, error) {
	filler := m.newFiller(config, lookup, dataDir)
	e := &Expanded{Server: m.MCP, Warnings: m.Warnings} // a Part's server has no references
	for _, word := range m.command {
		e.Command = append(e.Command, filler.fill(word))
	}
	for _, variable := range m.env {
		e.Env = append(e.Env, variable.key+"="+filler.fill(variable))
	}
	if m.server != nil {
		e.Server = m.server.render(filler.fill)
	}
	if err := filler.problems.asError(); err != nil {
		return nil, err
	}
	secrets := slices.Concat(filler.host.values, credentialsIn(e.Command), credentialsIn(e.Env), e.Server.credentials())
	for _, part := range m.Parts {
		if part.Server != nil {
			secrets = slices.Concat(secrets, credentialsIn(part.Env), part.Server.MCP.credentials())
		}
	}
	if config != nil {
		secrets = append(secrets, config.Secrets...)
		e.Warnings = slices.Concat(e.Warnings, config.lookalikes())
	}
	e.Secrets = longestFirst(secrets)
	return e, nil
}

// credentialsIn finds the unmarked secrets in words such as NAME=value, or --flag and value.
func credentialsIn(words []string) (secrets []string) {
	flag := ""
	for _, word := range words {
		if name, value, ok := strings.Cut(word, "="); ok && !strings.Contains(name, "/") {
			secrets = append(secrets, redact.Credentials(name, value)...)
		}
		if strings.HasPrefix(word, "-") {
			flag = word
			continue
		}
		secrets, flag = append(secrets, redact.Credentials(flag, word)...), ""
	}
	return secrets
}

// credentials finds the unmarked secrets of a server, which may be nil.
func (s *MCP) credentials() []string {
	if s == nil {
		return nil
	}
	secrets := append(credentialsIn(s.Args), redact.Credentials("", s.URL)...)
	for name, value := range s.Headers {
		secrets = append(secrets, redact.Credentials(name, value)...)
	}
	return secrets
}
