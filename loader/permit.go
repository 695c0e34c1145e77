package loader

import (
	"errors"

	"github.com/plughost/plughost/manifest"
)

// Sandbox is the operator's policy on confinement.
type Sandbox struct {
	// Require confines every plugin in a folder, and lets it ask only for what Grants has under its name.
	Require bool
	Grants  map[string]Grant
}

// Grant is what one plugin may ask for. A path covers all that is below it,
// and Write includes Read.
type Grant struct {
	Network     bool
	Read, Write []string
	// Env names the host's variables that the plugin may read with ${env:NAME}.
	Env []string
}

// Permit says why a plugin may not run under sandbox, with the lines that would let it.
func (l *Loader) Permit(sandbox Sandbox, m *manifest.Manifest, sourceDir string, configSource []byte) error {
	if sandbox.Require {
		return errors.New("sandbox.require is set, and this build cannot confine plugins")
	}
	return nil
}
