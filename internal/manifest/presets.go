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
	items := r.list(node, "a list such as ["+example+"]")
	if len(items) > maxPresets {
		r.report(node.Fault("found %d presets, want at most %d", len(items), maxPresets))
	}
	for _, item := range items {
		fields := r.object(item, "an object such as "+example)
		settings := func(name string) map[string]any {
			node := fields.field(name)
			if node == nil && fields.node != nil {
				r.report(item.FaultAt(jsondoc.Path{name}, "is required, as in "+example))
			}
			values, _ := as[map[string]any](r, node, "an object with keys of the config")
			return values
		}
		presets = append(presets, preset{when: settings("when"), then: settings("then")})
		fields.close()
	}
	return presets
}

// complete returns a config with what its presets imply, and then the schema's
// defaults. A default can set a preset off, but another preset cannot.
func (m *Manifest) complete(written any) (any, error) {
	plain, err := m.configSchema.Complete(written)
	if err != nil || len(m.presets) == 0 {
		return plain, err
	}
	for _, preset := range m.presets {
		if includes(plain, preset.when) {
			written = underlay(written, preset.then)
		}
	}
	return m.configSchema.Complete(written)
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

// underlay returns value with the members of fallback that it lacks, at any depth.
func underlay(value, fallback any) any {
	object, isObject := value.(map[string]any)
	members, hasMembers := fallback.(map[string]any)
	if !isObject || !hasMembers {
		return value
	}
	merged := maps.Clone(members)
	for key, member := range object {
		merged[key] = underlay(member, members[key])
	}
	return merged
}
