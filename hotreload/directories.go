package hotreload

import (
	"maps"
	"slices"
	"strings"

	"github.com/plughost/plughost/hotreload/internal/scanner"
	"github.com/plughost/plughost/internal/wire"
)

// checkDirs refuses plugin directories of which a new one does not exist, if
// plugins would go for it. That is most often a typo.
func (r *Reconciler) checkDirs(dirs []string) error {
	r.mu.Lock()
	old := r.settings.Dirs
	r.unlock()
	missing := slices.DeleteFunc(scanner.Missing(dirs), func(dir string) bool { return slices.Contains(old, dir) })
	if len(missing) == 0 {
		return nil
	}
	all, _ := r.published.load()
	dropped := namesOf(all, func(v *view) bool {
		return v.claim != nil && v.dir != "" && scanner.RootOf(v.dir, old) != "" && scanner.RootOf(v.dir, dirs) == ""
	})
	if dropped == nil {
		return nil
	}
	return wire.Errorf(wire.Invalid, "the plugin directory %s does not exist, and this change would remove %s: mend its name, or create it",
		missing[0], strings.Join(dropped, ", "))
}

// checkStart refuses to start while a plugin directory is missing, if a guard
// that has served came from none of those that exist. It runs before Run.
func (r *Reconciler) checkStart() error {
	missing := scanner.Missing(r.settings.Dirs)
	if len(missing) == 0 || r.settings.DefaultDirs {
		return nil
	}
	present := slices.DeleteFunc(slices.Clone(r.settings.Dirs), func(dir string) bool { return slices.Contains(missing, dir) })
	for _, name := range slices.Sorted(maps.Keys(r.entries)) {
		saved := r.entries[name].record
		off := saved.Disabled || slices.Contains(r.settings.Disabled, name)
		if off || saved.Current == nil || saved.Dir == "" || saved.Dir == r.loader.DeployedDir(name) || scanner.RootOf(saved.Dir, present) != "" {
			continue
		}
		m, _ := r.loader.Manifest(saved.Name, saved.Current.Digest, saved.Dir) // nil, and so no guard, if it is gone
		if !m.HasGuard() {
			continue
		}
		if _, moved := findParticipants(present)[name]; !moved {
			return wire.Errorf(wire.Invalid, "the plugin directory %s does not exist, and the guard %q, last loaded from %s, is in no other: "+
				"mend the name or mount the directory, or create it to start without the guard", missing[0], name, saved.Dir)
		}
	}
	return nil
}

// noteRemovalLocked forgets where a removed guard was, so that checkStart does not ask for it.
func (r *Reconciler) noteRemovalLocked(e *entry) {
	if e.record.Dir != "" && !e.inProcess() && e.manifest().HasGuard() {
		e.record.Dir = ""
		r.saveLaterLocked(e)
	}
}
