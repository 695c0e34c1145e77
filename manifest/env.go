package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/manifest/internal/jsondoc"
)

// The two kinds of reference, as they follow "${".
const (
	envReference    = "env:"
	configReference = "config."
)

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// Environment returns the "env" field as sorted NAME=value pairs, with
// ${env:NAME} read through lookup and ${config.KEY} from config. The secrets
// are the values that came from lookup, longest first.
func (m *Manifest) Environment(config *Config, lookup func(string) (string, bool)) (env, secrets []string, err error) {
	host := hostEnvironment{lookup: lookup}
	references := expander{sources: sources{envReference: host.read, configReference: config.reader()}}
	var problems Problems
	for _, node := range m.env {
		value, errs := references.expand(node.Value.(string))
		for _, err := range errs {
			problems.add(m.file, node.Fault("%v", err))
		}
		if !hasNoNUL(value) {
			problems.add(m.file, node.Fault("the value has a NUL character, which no variable can hold"))
		}
		env = append(env, node.Key+"="+value)
	}
	if err := problems.asError(); err != nil {
		return nil, nil, err
	}
	return env, longestFirst(host.values), nil
}

// env checks all of the "env" field that can be checked without a host.
func (r *reader) env(node *jsondoc.Node) []*jsondoc.Node {
	dryRun := expander{sources: sources{
		envReference:    func(name string) (string, error) { return "", checkVariable(name) },
		configReference: func(string) (string, error) { return "", nil },
	}}
	members := r.object(node, `an object such as {"REGION": "eu"}`).members()
	for _, member := range members {
		if err := checkVariable(member.Key); err != nil {
			r.report(member.Fault("%v", err))
		}
		_, errs := dryRun.expand(r.text(member))
		for _, err := range errs {
			r.report(member.Fault("%v", err))
		}
	}
	return slices.SortedFunc(slices.Values(members), func(a, b *jsondoc.Node) int { return cmp.Compare(a.Key, b.Key) })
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

// sources resolve references, by their kind.
type sources map[string]func(name string) (string, error)

// expander replaces the references of one file.
type expander struct {
	sources sources
	added   int // bytes that references have brought in
}

// expand replaces the references in text, in one pass, so that no value is
// expanded again. A doubled "$" keeps a reference as text.
func (e *expander) expand(text string) (string, []error) {
	var expanded strings.Builder
	var errs []error
	for {
		before, after, found := strings.Cut(text, "${")
		if !found {
			return expanded.String() + text, errs
		}
		text = after
		kind := e.sources.kindOf(after)
		if kind == "" {
			expanded.WriteString(before + "${")
			continue
		}
		if strings.HasSuffix(before, "$") {
			expanded.WriteString(before + "{")
			continue
		}
		name, rest, closed := strings.Cut(after[len(kind):], "}")
		if !closed {
			return "", append(errs, fmt.Errorf(`"${%s" has no closing "}"; write "$${%[1]s" for the text itself`, kind))
		}
		value, err := e.sources[kind](name)
		if err != nil {
			errs = append(errs, err)
		}
		if e.added += len(value); e.added > MaxFileSize {
			return "", append(errs, errors.New("the references in this file bring in more than the limit of 1 MiB"))
		}
		expanded.WriteString(before + value)
		text = rest
	}
}

func (s sources) kindOf(reference string) string {
	for kind := range s {
		if strings.HasPrefix(reference, kind) {
			return kind
		}
	}
	return ""
}

// longestFirst orders secrets for scrubbing, where one may contain another.
func longestFirst(secrets []string) []string {
	secrets = slices.DeleteFunc(secrets, func(secret string) bool { return secret == "" })
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	return slices.Compact(secrets)
}
