package manifest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/redact"
)

// Expanded is what a manifest says to run or to reach, with its references replaced.
type Expanded struct {
	// Command is nil if the manifest has no "command".
	Command []string
	// Server is nil if the manifest has no "mcp".
	Server *MCP
	// Env holds NAME=value, sorted by name.
	Env []string
	// Secrets are the texts to redact from what the plugin prints, longest first:
	// those of its config, each value of a ${env:NAME}, and what looks like a credential.
	Secrets []string
	// Warnings are those of the manifest, and of the config.
	Warnings Problems
}

// Expand replaces ${env:NAME} through lookup, such as [os.LookupEnv],
// ${config.KEY} from config, and ${data_dir} by dataDir. A nil config has no
// keys, and a nil lookup finds no variable. If the references are only to be
// checked, dataDir may be "". ${plugin_dir} stays, for whoever runs the plugin.
// Any error is [Problems].
func (m *Manifest) Expand(config *Config, lookup func(string) (string, bool), dataDir string) (*Expanded, error) {
	x := newExpansion(config, lookup, dataDir)
	var problems Problems
	e := m.templates.render(func(t template) []string {
		texts, errs := x.texts(t)
		problems.add(m.file, t.faults(errs)...)
		return texts
	})
	e.Server, e.Warnings = cmp.Or(e.Server, m.MCP), m.Warnings // a Part's server has no references
	if err := problems.Err(); err != nil {
		return nil, err
	}
	secrets := slices.Concat(x.host.values, credentialsIn(e.Command), credentialsIn(e.Env), e.Server.credentials())
	for _, part := range m.Parts {
		if part.Server != nil {
			secrets = slices.Concat(secrets, credentialsIn(part.Env), part.Server.MCP.credentials())
		}
	}
	if config != nil {
		secrets = append(secrets, config.Secrets...)
		e.Warnings = slices.Concat(e.Warnings, config.mistakenReferences())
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
	secrets = append(secrets, s.OAuth.ClientSecret)
	for name, value := range s.Headers {
		secrets = append(secrets, redact.Credentials(name, value)...)
	}
	return secrets
}
