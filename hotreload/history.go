package hotreload

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/record"
)

// A history is what a rollback can reach. It is immutable.
type history struct {
	config   []byte          // of the current version
	versions []storedVersion // newest first
	with     []string        // the plugins that a rollback takes along if it must
}

type storedVersion struct {
	record.Version
	storedManifest
}

func (e *entry) noteHistory() {
	if e.history = nil; e.inProcess() || e.record.Current == nil && e.deployed() == nil {
		return
	}
	if e.history = (&history{config: e.current().Config}); e.deployed() != nil {
		e.history.with = e.deployed().Current.With
	}
	for _, v := range e.stack() {
		e.history.versions = append(e.history.versions, storedVersion{v, e.built.stored[v.Digest]})
	}
}

func pastVersion(v record.Version) inspect.PastVersion {
	return inspect.PastVersion{Version: v.Version, Digest: v.Digest, Time: v.Time, Proven: v.Proven}
}

// history describes the versions that a rollback can reach, newest first.
func (all views) history(v *view) []inspect.PastVersion {
	list := []inspect.PastVersion{}
	if v.history == nil {
		return list
	}
	for _, stored := range v.history.versions {
		past := pastVersion(stored.Version)
		past.Obstacle, past.Settings = all.obstacle(v, stored.storedManifest), changedSettings(v.history.config, stored.Config)
		list = append(list, past)
	}
	return list
}

// obstacle says why a rollback would be refused before anything is started, or returns "".
func (all views) obstacle(v *view, to storedManifest) string {
	switch {
	case v.whyOff != "":
		return v.whyOff
	case to.manifest == nil:
		return errorText(to.err)
	}
	for _, need := range to.manifest.Needs {
		switch other := all[need.Name]; {
		case need.Optional, slices.Contains(v.history.with, need.Name):
		case other == nil || other.target == nil:
			return fmt.Sprintf("it needs %q %s, which is not running", need.Name, need.Range)
		case !need.Range.Allows(other.target.Version):
			return fmt.Sprintf("it needs %q %s, but version %s is loaded", need.Name, need.Range, other.target.Version)
		}
	}
	var vetoes []string
	for _, other := range all {
		if other.target == nil || other.target != other.lastGood || slices.Contains(v.history.with, other.name) {
			continue
		}
		for _, need := range other.target.Needs {
			if need.Name == v.name && v.target != nil && need.Range.Allows(v.target.Version) && !need.Range.Allows(to.manifest.Version) {
				vetoes = append(vetoes, fmt.Sprintf("%q needs %q %s", other.name, v.name, need.Range))
			}
		}
	}
	slices.Sort(vetoes)
	return strings.Join(vetoes, ", and ")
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

func settingsIn(text []byte) (settings map[string]any) {
	if root, _ := jsondoc.Parse(text); root != nil {
		settings, _ = root.Value.(map[string]any)
	}
	return settings
}
