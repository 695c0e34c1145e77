package hotreload

import (
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/hotreload/internal/survey"
	"github.com/plughost/plughost/internal/loader"
	"github.com/plughost/plughost/internal/store"
	"github.com/plughost/plughost/internal/wire"
)

// CheckDirs refuses plugin directories of which a new one does not exist, if
// plugins would go for it. That is most often a typo.
func (r *Reconciler) CheckDirs(dirs []string) error {
	missing := loader.Missing(dirs)
	r.mu.Lock()
	defer r.mu.Unlock()
	missing = slices.DeleteFunc(missing, func(dir string) bool { return slices.Contains(r.settings.Dirs, dir) })
	if len(missing) == 0 {
		return nil
	}
	dropped := r.namesLocked(func(e *entry) bool {
		return e.claim != nil && e.code == nil && survey.RootOf(e.claim.Dir, dirs) == ""
	})
	if dropped == nil {
		return nil
	}
	return wire.Errorf(wire.Invalid, "the plugin directory %s does not exist, and this change would remove %s: mend its name, or create it",
		missing[0], strings.Join(dropped, ", "))
}

// CheckStart refuses to start while a plugin directory is missing, if a guard
// that has served came from none of those that exist.
func CheckStart(state *store.Store, settings Settings) error {
	missing := loader.Missing(settings.Dirs)
	if len(missing) == 0 {
		return nil
	}
	present := slices.DeleteFunc(slices.Clone(settings.Dirs), func(dir string) bool { return slices.Contains(missing, dir) })
	records, _ := state.Records() // New reports the damaged ones
	for _, record := range records {
		off := record.Disabled || slices.Contains(settings.Disabled, record.Name)
		if off || record.Current == nil || record.Dir == "" || survey.RootOf(record.Dir, present) != "" {
			continue
		}
		m, _ := loader.New(state).Stored(record.Current.Digest, record.Dir) // nil, and so no guard, if it is gone
		if !m.HasGuard() {
			continue
		}
		if _, moved := findCandidates(present)[record.Name]; !moved {
			return wire.Errorf(wire.Invalid, "the plugin directory %s does not exist, and the guard %q, last loaded from %s, is in no other: "+
				"mend the name or mount the directory, or create it to start without the guard", missing[0], record.Name, record.Dir)
		}
	}
	return nil
}

// noteRemovalLocked forgets where a removed guard was, so that CheckStart does not ask for it.
func (r *Reconciler) noteRemovalLocked(e *entry) {
	if e.record.Dir != "" && e.manifest().HasGuard() {
		e.record.Dir = ""
		r.saveLater(e)
	}
}
