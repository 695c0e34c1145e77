package manifest

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/manifest/internal/schema"
)

// Config is a checked config. It must not be changed.
type Config struct {
	// JSON has defaults filled and ${env:NAME} resolved. It is compact with
	// sorted keys, so layout, order and comments make no difference to it.
	JSON json.RawMessage
	// Redacted is JSON with each secret replaced by "[redacted]".
	Redacted json.RawMessage
	// Secrets are the texts to scrub from logs and errors, longest first.
	Secrets []string
}

// Blank reports whether source holds nothing but a BOM and white space.
func Blank(source []byte) bool { return jsondoc.Blank(source) }

// Void reports whether source holds no value: at most comments.
func Void(source []byte) bool {
	root, faults := jsondoc.Parse(source)
	return root == nil && len(faults) == 0
}

// ParseConfig reads a config, fills in presets and defaults, resolves
// ${env:NAME} through lookup, and checks the result against the manifest's schema.
// A source with no value in it is {}. Errors name the file as shownPath.
func (m *Manifest) ParseConfig(shownPath string, source []byte, lookup func(string) (string, bool)) (*Config, error) {
	written, faults := parseConfig(source)
	draft := configDraft{written: written, faults: faults, host: hostEnvironment{lookup: lookup}, secrets: schema.Secrets{}}
	if written != nil {
		draft.build(m)
	}
	var problems Problems
	problems.add(shownPath, draft.faults...)
	if err := problems.asError(); err != nil {
		return nil, err
	}
	redacted, hidden := hideSecrets(draft.value, draft.secrets)
	return &Config{
		JSON:     jsondoc.Encode(draft.value),
		Redacted: jsondoc.Encode(redacted),
		Secrets:  longestFirst(append(hidden, draft.host.values...)),
	}, nil
}

func parseConfig(source []byte) (*jsondoc.Node, []jsondoc.Fault) {
	root, faults := jsondoc.Parse(source)
	if root == nil && len(faults) == 0 {
		root = &jsondoc.Node{Value: map[string]any{}}
	}
	return root, faults
}

// configDraft holds the work on one config.
type configDraft struct {
	written *jsondoc.Node
	value   any
	host    hostEnvironment
	secrets schema.Secrets
	faults  []jsondoc.Fault
}

func (d *configDraft) build(m *Manifest) {
	rules := m.configSchema
	if _, ok := d.written.Value.(map[string]any); !ok && rules == nil {
		d.report(nil, `want an object, such as {"key": "value"}`)
	}
	completed, err := m.complete(d.written.Value)
	if err != nil {
		d.report(nil, err.Error())
		return
	}
	unresolved := d.resolve(completed)
	if rules != nil {
		rules.MarkSecrets(d.value, d.secrets)
		for _, mismatch := range rules.Check(d.value, d.secrets) {
			if !unresolved[mismatch.Path.Pointer()] {
				d.report(mismatch.Path, mismatch.Message)
			}
		}
	}
	holders := d.secrets.Holders()
	for _, key := range m.SharedConfig {
		if holders[key] {
			d.report(jsondoc.Path{key}, `holds a secret, but the manifest's "shared_config" shows it to other plugins; write a plain value, or stop sharing it`)
		}
	}
}

// resolve sets the draft's value, with its references replaced and marked as
// secrets. It returns the places where that failed.
func (d *configDraft) resolve(value any) (unresolved map[string]bool) {
	unresolved = map[string]bool{}
	references := expander{sources: sources{envReference: d.host.read}}
	d.value = jsondoc.Rewrite(value, func(path jsondoc.Path, value any) (any, bool) {
		text, ok := value.(string)
		if !ok {
			return nil, false
		}
		known := len(d.host.values)
		text, errs := references.expand(text)
		if len(d.host.values) > known {
			d.secrets[path.Pointer()] = true
		}
		for _, err := range errs {
			unresolved[path.Pointer()] = true
			d.report(path, err.Error())
		}
		return text, true
	})
	return unresolved
}

func (d *configDraft) report(path jsondoc.Path, message string) {
	// A value that is there but was not written came from a default or a preset.
	if _, present := jsondoc.Lookup(d.value, path); present && d.written.Find(path...) == nil {
		message += " (this is the manifest's default)"
	}
	d.faults = append(d.faults, d.written.FaultAt(path, message))
}

// reader returns the source of ${config.KEY}: a string as it is, and any other
// value as JSON. A key that the config does not have is split at its dots.
func (c *Config) reader() func(key string) (string, error) {
	decoded := sync.OnceValue(func() (config any) {
		if c != nil {
			config, _ = jsondoc.Decode(c.JSON) // nil, and so without keys, if it is not JSON
		}
		return config
	})
	return func(key string) (string, error) {
		for _, path := range []jsondoc.Path{{key}, strings.Split(key, ".")} {
			value, ok := jsondoc.Lookup(decoded(), path)
			if text, isText := value.(string); isText {
				return text, nil
			} else if ok {
				return string(jsondoc.Encode(value)), nil
			}
		}
		return "", fmt.Errorf("the config has no %s; set it in %s, or give it a default", jsondoc.Describe(key), ConfigFileName)
	}
}
