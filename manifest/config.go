package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/redact"
	"github.com/plughost/plughost/internal/reference"
)

// Config is a checked config. It must not be changed.
type Config struct {
	// JSON is what the plugin gets, with presets and defaults filled in and
	// ${env:NAME} resolved. It is compact with sorted keys, so the layout, order
	// and comments of the file make no difference to it.
	JSON json.RawMessage
	// Redacted is JSON with each secret replaced by "[redacted]". A value is
	// secret if the schema calls it writeOnly, or it has a ${env:NAME}.
	Redacted json.RawMessage
	// Shared is an object with what other plugins may read: the members that
	// [Manifest.SharedConfig] names. It never holds a secret.
	Shared json.RawMessage
	// Secrets are the texts to redact from logs and errors, longest first.
	Secrets []string
}

// ParseConfig reads the text of a config.json, fills in presets and defaults,
// resolves ${env:NAME} through lookup, such as [os.LookupEnv], and checks the
// result against the manifest's schema. A source with no value in it is {}, and a
// nil lookup finds no variable. Any error is [Problems], which name the file as shownPath.
func (m *Manifest) ParseConfig(shownPath string, source []byte, lookup func(string) (string, bool)) (*Config, error) {
	written, faults := jsondoc.ParseOptional(source)
	b := configBuilder{written: written, faults: faults, host: hostEnvironment{lookup: lookup}, secrets: jsondoc.PathSet{}}
	if written != nil {
		b.build(m)
	}
	var problems Problems
	problems.add(shownPath, b.faults...)
	if err := problems.Err(); err != nil {
		return nil, err
	}
	redacted, hidden := b.secrets.Replace(b.value, redact.Placeholder)
	shared := map[string]any{}
	for _, key := range m.SharedConfig {
		if value, set := jsondoc.Lookup(redacted, jsondoc.Path{key}); set {
			shared[key] = value
		}
	}
	return &Config{
		JSON:     jsondoc.Encode(b.value),
		Redacted: jsondoc.Encode(redacted),
		Shared:   jsondoc.Encode(shared),
		Secrets:  longestFirst(append(hidden, b.host.values...)),
	}, nil
}

// HasSecrets reports whether the schema of the config calls anything writeOnly.
func (m *Manifest) HasSecrets() bool { return m.configSchema.HasSecrets() }

// SecretPaths returns the sorted JSON Pointers of the values in a config that the
// schema calls writeOnly, in any of its branches. The config need not be valid,
// and is decoded as for [Manifest.CompleteConfig]. If it is too large to search,
// the pointer "" makes all of it secret.
func (m *Manifest) SecretPaths(config any) []string {
	secrets := jsondoc.PathSet{}
	m.configSchema.MarkSecrets(config, secrets)
	return slices.Sorted(maps.Keys(secrets))
}

// isSecret reports whether a value at path would be writeOnly.
func (m *Manifest) isSecret(path jsondoc.Path) bool {
	var sample any
	for _, key := range slices.Backward(path) {
		sample = map[string]any{key: sample}
	}
	return slices.Contains(m.SecretPaths(sample), path.Pointer())
}

// howToSetSecret names the command, unless a shell would take the key for more than a word.
func (m *Manifest) howToSetSecret(key string) string {
	if notInNames.MatchString(key) {
		key = "KEY"
	}
	return fmt.Sprintf("set it with `plughost config %s --secret %s`", m.Name, key)
}

type configBuilder struct {
	written *jsondoc.Node
	value   any
	host    hostEnvironment
	secrets jsondoc.PathSet
	faults  []jsondoc.Fault
}

func (b *configBuilder) build(m *Manifest) {
	rules := m.configSchema
	if !jsondoc.IsObject(b.written.Value) && rules == nil {
		b.report(nil, `want an object, such as {"key": "value"}`)
	}
	completed, err := m.CompleteConfig(b.written.Value)
	if err != nil {
		b.report(nil, err.Error())
		return
	}
	unresolved := b.resolve(completed)
	if rules != nil {
		rules.MarkSecrets(b.value, b.secrets)
		for _, mismatch := range rules.Check(b.value, b.secrets) {
			if !unresolved[mismatch.Path.Pointer()] {
				if _, set := jsondoc.Lookup(b.value, mismatch.Path); !set && m.isSecret(mismatch.Path) {
					mismatch.Message += "; " + m.howToSetSecret(strings.Join(mismatch.Path, "."))
				}
				b.report(mismatch.Path, mismatch.Message)
			}
		}
	}
	for pointer := range b.secrets {
		if path := jsondoc.ParsePointer(pointer); len(path) > 0 {
			if _, shared := slices.BinarySearch(m.SharedConfig, path[0]); shared {
				b.report(path[:1], `holds a secret, but the manifest's "shared_config" shows it to other plugins; write a plain value, or stop sharing it`)
			}
		}
	}
}

// resolve sets b.value to value with its references replaced, and marks those as
// secrets. It returns the paths where that failed.
func (b *configBuilder) resolve(value any) (unresolved map[string]bool) {
	unresolved = map[string]bool{}
	references := reference.Expander{Lookups: reference.Lookups{reference.Env: b.host.read}}
	b.value = jsondoc.Rewrite(value, func(path jsondoc.Path, value any) (any, bool) {
		text, ok := value.(string)
		if !ok {
			return nil, false
		}
		known := len(b.host.values)
		text, errs := references.Expand(text, reference.Env)
		if len(b.host.values) > known {
			b.secrets[path.Pointer()] = true
		}
		for _, err := range errs {
			unresolved[path.Pointer()] = true
			b.report(path, err.Error())
		}
		return text, true
	})
	return unresolved
}

func (b *configBuilder) report(path jsondoc.Path, message string) {
	// A value that is there but was not written came from a default or a preset.
	if _, present := jsondoc.Lookup(b.value, path); present && b.written.Find(path...) == nil {
		message += " (this is the manifest's default)"
	}
	b.faults = append(b.faults, b.written.FaultAt(path, message))
}

// finder returns the function that finds the value of a ${config.KEY}. A key that the config lacks is split at its dots.
func (m *Manifest) finder(c *Config) func(key string) (any, error) {
	decoded := sync.OnceValue(func() (config any) {
		if c != nil {
			config, _ = jsondoc.Decode(c.JSON) // nil, and so without keys, if it is not JSON
		}
		return config
	})
	return func(key string) (any, error) {
		for _, path := range []jsondoc.Path{{key}, strings.Split(key, ".")} {
			if value, ok := jsondoc.Lookup(decoded(), path); ok {
				return value, nil
			}
		}
		if m.isSecret(strings.Split(key, ".")) || m.isSecret(jsondoc.Path{key}) {
			return nil, reference.Unset(fmt.Sprintf("the config has no %s; %s", jsondoc.Describe(key), m.howToSetSecret(key)))
		}
		return nil, reference.Unset(fmt.Sprintf("the config has no %s; set it in %s, or give it a default", jsondoc.Describe(key), ConfigFileName))
	}
}

func (r *reader) sharedConfig(node *jsondoc.Node) []string {
	keys := r.words(node, `a list of the config's keys, such as ["units"]`)
	sample, secrets := map[string]any{}, jsondoc.PathSet{}
	for _, key := range keys {
		sample[key] = nil
	}
	r.manifest.configSchema.MarkSecrets(sample, secrets)
	for i, key := range keys {
		if secrets.Covers(jsondoc.Path{key}) {
			r.Report(node.Children[i].Fault(`%s is "writeOnly" in the schema, and a secret cannot be shared; remove it`, jsondoc.Describe(key)))
		}
	}
	return sortedSet(keys)
}
