package manifest

import (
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
	// Parts is indexed as the manifest's Parts is.
	Parts []ExpandedPart
	// Secrets are the texts to redact from what the plugin prints, longest first:
	// those of its config, each value of a ${env:NAME}, and what looks like a credential.
	Secrets []string
	// Warnings are those of the manifest, and of the config.
	Warnings Problems
}

// ExpandedPart is the server of a [Part] with its references replaced, and zero for any other part.
type ExpandedPart struct {
	Server *MCP
	// Env holds NAME=value. The Part's own Env adds to it.
	Env []string
	// Err says which variable or key of the config it lacks. The other parts can run all the same.
	Err error
}

// Expand replaces ${env:NAME} through lookup, such as [os.LookupEnv],
// ${config.KEY} from config, and ${data_dir} by dataDir. A nil config has no
// keys, and a nil lookup finds no variable. If the references are only to be
// checked, dataDir may be "". ${plugin_dir} stays, for whoever runs the plugin.
// Any error is [Problems].
func (m *Manifest) Expand(config *Config, lookup func(string) (string, bool), dataDir string) (*Expanded, error) {
	x := m.newExpansion(config, lookup, dataDir)
	e, err := x.render(m)
	if err != nil {
		return nil, err
	}
	secrets := slices.Concat(credentialsIn(e.Command), credentialsIn(e.Env), e.Server.credentials())
	e.Parts, e.Warnings = make([]ExpandedPart, len(m.Parts)), m.Warnings
	for i, part := range m.Parts {
		if part.Server == nil {
			continue
		}
		own, err := x.render(part.Server)
		secrets = slices.Concat(secrets, credentialsIn(part.Env), credentialsIn(own.Env), own.Server.credentials())
		if e.Parts[i].Err = err; err == nil {
			e.Parts[i].Server, e.Parts[i].Env = own.Server, own.Env
		}
	}
	secrets = append(secrets, x.host.values...)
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
