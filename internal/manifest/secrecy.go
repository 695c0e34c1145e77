package manifest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/manifest/internal/schema"
)

// minTraced is the length from which a secret is known again in another place.
// A shorter one, such as "1" or "admin", is as likely to be there by chance.
const minTraced = 8

// Configured is a version of a plugin, with its config as written. Either may be nil.
type Configured struct {
	Manifest *Manifest
	Source   []byte
}

// Secrecy is what the versions of one plugin hold secret, so that a schema that
// renames or mistypes a property does not reveal its value. The zero value hides nothing.
type Secrecy struct {
	// Values are the texts to scrub from logs and errors, longest first.
	Values []string
	// Inherited are the sorted sums of those that a version has and does not mark itself.
	Inherited []string

	schemas []*schema.Schema
	sums    map[string]bool // of the values that are secret wherever they stand
}

// SecrecyOf returns the secrecy of some versions. With an earlier Inherited, a
// value stays secret when the version that marked it is gone.
func SecrecyOf(versions []Configured, inherited []string) Secrecy {
	s := Secrecy{sums: map[string]bool{}}
	for _, sum := range inherited {
		s.sums[sum] = true
	}
	for _, v := range versions {
		if rules := v.rules(); rules.HasSecrets() && !slices.Contains(s.schemas, rules) {
			s.schemas = append(s.schemas, rules)
		}
	}
	if s.empty() {
		return s
	}
	configs := map[string]any{} // by source, which versions mostly share
	for _, v := range versions {
		if _, seen := configs[string(v.Source)]; !seen {
			if written, _ := jsondoc.Parse(v.Source); written != nil {
				configs[string(v.Source)] = written.Value
				s.Values = append(s.Values, s.valuesIn(written.Value)...)
			}
		}
	}
	s.Values = longestFirst(s.Values)
	for _, text := range s.Values {
		s.sums[sumOf(text)] = true
	}
	s.Inherited = s.unmarked(versions, configs)
	return s
}

func (v Configured) rules() *schema.Schema {
	if v.Manifest == nil {
		return nil
	}
	return v.Manifest.configSchema
}

func (s Secrecy) empty() bool { return len(s.schemas)+len(s.sums) == 0 }

// valuesIn returns the secrets in a config as written. A reference is none.
func (s Secrecy) valuesIn(config any) []string {
	_, hidden := hideSecrets(config, s.places(config))
	return slices.DeleteFunc(hidden, func(text string) bool { return envNamesIn(text) != nil })
}

func (s Secrecy) unmarked(versions []Configured, configs map[string]any) []string {
	sums := map[string]bool{}
	for _, v := range versions {
		config, own := configs[string(v.Source)], schema.Secrets{}
		if rules := v.rules(); rules != nil {
			rules.MarkSecrets(config, own)
		}
		shown, _ := hideSecrets(config, own)
		jsondoc.Walk(shown, func(_ jsondoc.Path, value any) {
			if sum, ok := s.trace(value); ok {
				sums[sum] = true
			}
		})
	}
	return slices.Sorted(maps.Keys(sums))
}

// Conceal returns a redacted config without what any of the versions holds secret.
func (s Secrecy) Conceal(shown json.RawMessage) json.RawMessage {
	if s.empty() {
		return shown
	}
	value, _ := jsondoc.Decode(shown) // the host has encoded it
	redacted, _ := hideSecrets(value, s.places(value))
	return jsondoc.Encode(redacted)
}

// marked returns the places in a config that one of the schemas calls secret.
func (s Secrecy) marked(config any) schema.Secrets {
	secrets := schema.Secrets{}
	for _, rules := range s.schemas {
		rules.MarkSecrets(config, secrets)
	}
	return secrets
}

// places adds to the marked ones those that hold a known secret.
func (s Secrecy) places(config any) schema.Secrets {
	secrets := s.marked(config)
	jsondoc.Walk(config, func(path jsondoc.Path, value any) {
		if _, ok := s.trace(value); ok {
			secrets[path.Pointer()] = true
		}
	})
	return secrets
}

// trace reports whether a value is a known secret.
func (s Secrecy) trace(value any) (sum string, known bool) {
	if text, _ := textOf(value); len(text) >= minTraced {
		sum = sumOf(text)
	}
	return sum, s.sums[sum]
}

func sumOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
