package configedit

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/redact"
	"github.com/plughost/plughost/internal/reference"
	"github.com/plughost/plughost/manifest"
)

// minRecognized is the length from which a secret is recognized at another path.
// A shorter one, such as "1" or "admin", is as likely to be there by chance.
const minRecognized = 8

// Version is a version of a plugin, with its config as written. Either may be nil.
type Version struct {
	Manifest *manifest.Manifest
	Source   []byte
}

// Secrets is what any of the versions of one plugin calls secret, so that a schema
// that renames or mistypes a property does not reveal its value. The zero value
// redacts nothing.
type Secrets struct {
	// Values are the secrets that the configs spell out, sorted.
	Values []string
	// Inherited holds the sorted hashes of those that a version has and does not mark itself.
	Inherited []string

	manifests []*manifest.Manifest // those that mark anything
	hashes    map[string]bool      // of the values that are secret wherever they stand
}

// SecretsOf returns the secrets of some versions. With an earlier Inherited, a
// value stays secret when the version that marked it is gone.
func SecretsOf(versions []Version, inherited []string) Secrets {
	s := Secrets{hashes: map[string]bool{}}
	for _, hash := range inherited {
		s.hashes[hash] = true
	}
	for _, v := range versions {
		if m := v.Manifest; m != nil && m.HasSecrets() && !slices.Contains(s.manifests, m) {
			s.manifests = append(s.manifests, m)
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
	slices.Sort(s.Values)
	s.Values = slices.Compact(s.Values)
	for _, text := range s.Values {
		s.hashes[hashOf(text)] = true
	}
	s.Inherited = s.unmarked(versions, configs)
	return s
}

func (s Secrets) empty() bool { return len(s.manifests)+len(s.hashes) == 0 }

// valuesIn returns the secrets in a config as written. A reference is not one.
func (s Secrets) valuesIn(config any) []string {
	_, values := s.pathsIn(config).Replace(config, redact.Placeholder)
	return slices.DeleteFunc(values, func(text string) bool { return reference.EnvNames(text) != nil })
}

// unmarked returns the hashes of the known secrets that a version would show.
func (s Secrets) unmarked(versions []Version, configs map[string]any) []string {
	hashes := map[string]bool{}
	for _, v := range versions {
		config := configs[string(v.Source)]
		shown, _ := markedBy(config, v.Manifest).Replace(config, redact.Placeholder)
		jsondoc.Walk(shown, func(_ jsondoc.Path, value any) {
			if hash, ok := s.recognize(value); ok {
				hashes[hash] = true
			}
		})
	}
	return slices.Sorted(maps.Keys(hashes))
}

// Redact takes a config that its own version has redacted, and also redacts what
// any other version calls secret.
func (s Secrets) Redact(shown json.RawMessage) json.RawMessage {
	if s.empty() {
		return shown
	}
	value, _ := jsondoc.Decode(shown) // the host has encoded it
	redacted, _ := s.pathsIn(value).Replace(value, redact.Placeholder)
	return jsondoc.Encode(redacted)
}

// markedBy returns the paths in a config that one of the manifests, which may be nil, calls secret.
func markedBy(config any, manifests ...*manifest.Manifest) jsondoc.PathSet {
	paths := jsondoc.PathSet{}
	for _, m := range manifests {
		if m != nil {
			for _, pointer := range m.SecretPaths(config) {
				paths[pointer] = true
			}
		}
	}
	return paths
}

// pathsIn returns the paths in a config that are marked, or that hold a known secret.
func (s Secrets) pathsIn(config any) jsondoc.PathSet {
	paths := markedBy(config, s.manifests...)
	jsondoc.Walk(config, func(path jsondoc.Path, value any) {
		if _, ok := s.recognize(value); ok {
			paths[path.Pointer()] = true
		}
	})
	return paths
}

func (s Secrets) recognize(value any) (hash string, known bool) {
	if text := jsondoc.TextOf(value); len(text) >= minRecognized {
		hash = hashOf(text)
	}
	return hash, s.hashes[hash]
}

func hashOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
