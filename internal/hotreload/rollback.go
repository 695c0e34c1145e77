package hotreload

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/depgraph"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/store"
)

// historyLocked describes the versions that a rollback can reach, newest first.
func (r *Reconciler) historyLocked(e *entry) []inspect.PastVersion {
	history := []inspect.PastVersion{}
	if e.code != nil || e.record.Current == nil {
		return history
	}
	maps.DeleteFunc(e.past, func(digest string, _ depgraph.Node) bool {
		return !slices.ContainsFunc(e.record.Stack, func(v store.Version) bool { return v.Digest == digest })
	})
	for _, v := range e.record.Stack {
		history = append(history, inspect.PastVersion{
			Version: v.Version, Digest: v.Digest, Time: v.Time, Proven: v.Proven,
			Obstacle: r.observer.Redact(r.obstacleLocked(e, v)), Settings: changedSettings(e.record.Current.Config, v.Config),
		})
	}
	return history
}

// obstacleLocked says why a rollback would be refused before anything is started, or returns "".
func (r *Reconciler) obstacleLocked(e *entry, version store.Version) string {
	if !e.present() || r.closing || r.disabledByLocked(e) != "" {
		_, reason := r.whyStoppedLocked(e)
		return reason
	}
	node, known := e.past[version.Digest]
	if !known {
		m, err := r.loader.Stored(version.Digest, e.dir())
		if err != nil {
			return err.Error()
		}
		node = m.Node()
		e.past[version.Digest] = node
	}
	for _, need := range node.Needs {
		switch other := r.entries[need.Name]; {
		case need.Optional:
		case other == nil || other.target == nil:
			return fmt.Sprintf("it needs %q %s, which is not running", need.Name, need.Range)
		case !need.Range.Allows(other.target.Version):
			return fmt.Sprintf("it needs %q %s, but version %s is loaded", need.Name, need.Range, other.target.Version)
		}
	}
	var vetoes []string
	for _, other := range r.entries {
		if other.target == nil || other.lastGood == nil || other.target != other.lastGood {
			continue
		}
		for _, need := range other.target.Needs {
			if need.Name == e.name && e.target != nil && need.Range.Allows(e.target.Version) && !need.Range.Allows(node.Version) {
				vetoes = append(vetoes, fmt.Sprintf("%q needs %q %s", other.name, e.name, need.Range))
			}
		}
	}
	slices.Sort(vetoes)
	return strings.Join(vetoes, ", and ")
}

// keepEditsLocked returns an earlier version with the config edits that were made
// since the present code was deployed, as far as its schema allows them.
func (r *Reconciler) keepEditsLocked(e *entry, version store.Version) store.Version {
	edited := e.lastGood.source
	if e.offer.usable() && e.offer.sameCode(e.lastGood) {
		edited = e.offer.source
	}
	keys := changedSettings(e.deployedConfig, edited)
	if keys == nil {
		return version
	}
	before, after := settingsIn(e.deployedConfig), settingsIn(edited)
	carry := func(keys ...string) bool {
		var ok bool
		merged := version
		if merged.Config, ok = jsondoc.Carry(pick(before, keys), pick(after, keys), version.Config); !ok {
			return false
		}
		_, err := r.recallLocked(e, merged)
		if err == nil {
			version = merged
		}
		return err == nil
	}
	if !carry(keys...) {
		for _, key := range keys {
			carry(key)
		}
	}
	return version
}

// takesBack names, as the end of a sentence, the settings that a rollback changes.
func takesBack(current, restored []byte) string {
	keys := changedSettings(current, restored)
	if keys == nil {
		return ""
	}
	return ", which takes back these settings: " + strings.Join(keys, ", ")
}

// changedSettings returns the keys in which two configs differ. It names only
// those at the top, since a key further in may be part of a secret.
func changedSettings(a, b []byte) (keys []string) {
	if bytes.Equal(a, b) {
		return nil
	}
	first, second := settingsIn(a), settingsIn(b)
	for key, value := range first {
		if other, ok := second[key]; !ok || !jsondoc.Equal(value, other) {
			keys = append(keys, key)
		}
	}
	for key := range second {
		if _, ok := first[key]; !ok {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func settingsIn(source []byte) (settings map[string]any) {
	if root, _ := jsondoc.Parse(source); root != nil {
		settings, _ = root.Value.(map[string]any)
	}
	return settings
}

// pick returns a config of only these settings.
func pick(settings map[string]any, keys []string) []byte {
	picked := map[string]any{}
	for _, key := range keys {
		if value, ok := settings[key]; ok {
			picked[key] = value
		}
	}
	return jsondoc.Encode(picked)
}
