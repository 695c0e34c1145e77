package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/reference"
)

// EnvNames returns, sorted, the environment variables that the plugin can read
// through ${env:NAME}: in the manifest, in its presets and defaults, and in the
// text of a config.json, which may be nil.
func (m *Manifest) EnvNames(configSource []byte) []string {
	values := m.configSchema.Defaults()
	for _, preset := range m.presets {
		values = append(values, preset.then)
	}
	if config, _ := jsondoc.Parse(configSource); config != nil {
		values = append(values, config.Value)
	}
	return sortedSet(append(reference.EnvNames(values), m.envNames...))
}

func (r *reader) env(node *jsondoc.Node) (env []template) {
	for _, member := range r.Object(node, `an object such as {"REGION": "eu"}`).Members() {
		if err := checkVariable(member.Key); err != nil {
			r.Report(member.Fault("%v", err))
		}
		env = append(env, r.template(member, checkNoNUL))
	}
	slices.SortFunc(env, func(a, b template) int { return cmp.Compare(a.key, b.key) })
	return env
}

func checkVariable(name string) error {
	switch {
	case !reference.IsVariable(name):
		// Not quoted: ${env:NAME:-fallback} may well hold a secret.
		return errors.New(`want a variable name of letters, digits and "_" that does not start with a digit`)
	case name == "PLUGHOST_TOKEN", name == "PLUGHOST_CALL_TOKEN":
		return fmt.Errorf("%s belongs to the host, and no plugin may have it", name)
	}
	return nil
}

// hostEnvironment reads variables for a plugin, and remembers what it gave out.
type hostEnvironment struct {
	lookup func(string) (string, bool) // nil if no variable is set
	values []string
}

func (h *hostEnvironment) read(name string) (string, error) {
	if err := checkVariable(name); err != nil {
		return "", err
	}
	if h.lookup != nil {
		if value, ok := h.lookup(name); ok {
			h.values = append(h.values, value)
			return value, nil
		}
	}
	return "", fmt.Errorf("the environment variable %s is not set; set it where plughost starts", jsondoc.Shorten(name))
}

// longestFirst orders secrets for redaction, where one may contain another.
func longestFirst(secrets []string) []string {
	secrets = slices.DeleteFunc(secrets, func(secret string) bool { return secret == "" })
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	return slices.Compact(secrets)
}
