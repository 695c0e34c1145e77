package manifest

import (
	"maps"

	"github.com/plughost/plughost/internal/jsondoc"
)

const maxPresets = 100

// preset gives the defaults in then to a config that has the values in when.
type preset struct{ when, then map[string]any }

func (r *reader) presets(node *jsondoc.Node) (presets []preset) {
	const example = `{"when": {"debug": true}, "then": {"log_level": "debug"}}`
	items := r.List(node, "a list such as ["+example+"]")
	if len(items) > maxPresets {
		r.Report(node.Fault("found %d presets, want at most %d", len(items), maxPresets))
	}
	for _, item := range items {
		fields := r.Object(item, "an object such as "+example)
		settings := func(name string) map[string]any {
			node := fields.RequiredWith(name, "as in "+example)
			values, _ := jsondoc.As[map[string]any](r.Reader, node, "an object with keys of the config")
			return values
		}
		presets = append(presets, preset{when: settings("when"), then: settings("then")})
		fields.Close()
	}
	return presets
}

// CompleteConfig returns a config with what the manifest's presets imply, and
// then the defaults of its schema. A default can trigger a preset, but another
// preset cannot. Unlike [Manifest.ParseConfig], it neither resolves references
// nor validates: an error says that a limit on size or depth was passed.
//
// The config is as a [encoding/json.Decoder] with UseNumber decodes it into an any. It is
// not changed, and neither may the result be, which shares values with m.
func (m *Manifest) CompleteConfig(config any) (any, error) {
	plain, err := m.configSchema.Complete(config)
	if err != nil || len(m.presets) == 0 {
		return plain, err
	}
	for _, preset := range m.presets {
		if includes(plain, preset.when) {
			config = withFallback(config, preset.then)
		}
	}
	return m.configSchema.Complete(config)
}

// includes reports whether value is wanted, or is an object that has more.
func includes(value, wanted any) bool {
	object, isObject := value.(map[string]any)
	members, wantsObject := wanted.(map[string]any)
	if !isObject || !wantsObject {
		return jsondoc.Equal(value, wanted)
	}
	for key, wanted := range members {
		if value, set := object[key]; !set || !includes(value, wanted) {
			return false
		}
	}
	return true
}

// withFallback returns value with the members of fallback that it lacks, at any depth.
func withFallback(value, fallback any) any {
	object, isObject := value.(map[string]any)
	members, hasMembers := fallback.(map[string]any)
	if !isObject || !hasMembers {
		return value
	}
	merged := maps.Clone(members)
	for key, member := range object {
		merged[key] = withFallback(member, members[key])
	}
	return merged
}
