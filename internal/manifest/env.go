package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/plughost/plughost/internal/jsondoc"
)

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// EnvNames returns, sorted, the variables of the host that the manifest and a
// config can read through ${env:NAME}.
func (m *Manifest) EnvNames(configSource []byte) []string {
	values := m.configSchema.Defaults()
	for _, preset := range m.presets {
		values = append(values, preset.then)
	}
	if config, _ := jsondoc.Parse(configSource); config != nil {
		values = append(values, config.Value)
	}
	return sortedSet(append(envNamesIn(values), m.envNames...))
}

func envNamesIn(value any) (names []string) {
	finder := expander{sources: sources{envReference: func(name string) (string, error) {
		if variableName.MatchString(name) {
			names = append(names, name)
		}
		return "", nil
	}}}
	jsondoc.Walk(value, func(_ jsondoc.Path, value any) {
		if text, ok := value.(string); ok {
			finder.expand(text)
		}
	})
	return names
}

func (r *reader) env(node *jsondoc.Node) (env []template) {
	for _, member := range r.object(node, `an object such as {"REGION": "eu"}`).members() {
		if err := checkVariable(member.Key); err != nil {
			r.report(member.Fault("%v", err))
		}
		env = append(env, r.template(member, checkNoNUL))
	}
	slices.SortFunc(env, func(a, b template) int { return cmp.Compare(a.key, b.key) })
	return env
}

func checkVariable(name string) error {
	switch {
	case !variableName.MatchString(name):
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

// longestFirst orders secrets for scrubbing, where one may contain another.
func longestFirst(secrets []string) []string {
	secrets = slices.DeleteFunc(secrets, func(secret string) bool { return secret == "" })
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	return slices.Compact(secrets)
}
