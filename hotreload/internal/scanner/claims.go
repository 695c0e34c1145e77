package scanner

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/plughost/plughost/hotreload/internal/source"
	"github.com/plughost/plughost/loader"
)

// Changes returns the claims that have changed since it was last called. A name
// that no folder claims any longer maps to nil.
func (s *Scanner) Changes() map[string]*source.Claim {
	s.mu.Lock()
	defer s.mu.Unlock()
	changes := make(map[string]*source.Claim, len(s.changedNames))
	for name := range s.changedNames {
		changes[name] = s.claimOf(s.claimants[name])
	}
	clear(s.changedNames)
	return changes
}

// claimOf gives a name to the highest version. Among equal versions a folder that
// exists beats one that is missing, so a renamed folder stays the same plugin.
func (s *Scanner) claimOf(claimants []*folder) *source.Claim {
	if len(claimants) == 0 {
		return nil
	}
	rank := map[bool]int{true: 1}
	slices.SortFunc(claimants, func(a, b *folder) int {
		return cmp.Or(b.Version.Compare(a.Version), rank[a.missing]-rank[b.missing], cmp.Compare(a.dir, b.dir))
	})
	winner := claimants[0]
	claim := &source.Claim{
		Folder: winner.published, Changing: winner.changing, RootGone: winner.rootGone, Guards: winner.guards, SyntaxError: winner.syntaxError,
		EditConfig: func(edit func([]byte) ([]byte, error)) error { return loader.EditConfig(winner.dir, edit) },
		Invalidate: func() { s.invalidate(winner) },
	}
	for _, loser := range claimants[1:] {
		if !loser.missing {
			claim.Shadowed = append(claim.Shadowed, loser.dir)
		}
	}
	return claim
}

// publishLocked makes a reading the folder's claim.
func (s *Scanner) publishLocked(f *folder, reading *loader.Folder) {
	if f.published == nil || f.stale || f.rootGone != nil || f.changing != "" || !sameContent(f.published, reading) {
		s.withdrawLocked(f)
		if f.published == nil || f.published.Digest != reading.Digest {
			s.queueCheckLocked(f, reading)
		}
		f.published, f.Identity, f.guards = reading, f.identify(reading), f.latestGuards
		s.claimants[f.Name] = append(s.claimants[f.Name], f)
		s.markChangedLocked(f.Name)
	}
	f.lostAt, f.stale, f.changing, f.rootGone = time.Time{}, false, "", nil
}

func (s *Scanner) withdrawLocked(f *folder) {
	if f.published == nil {
		return
	}
	s.claimants[f.Name] = slices.DeleteFunc(s.claimants[f.Name], func(other *folder) bool { return other == f })
	if len(s.claimants[f.Name]) == 0 {
		delete(s.claimants, f.Name)
	}
	s.markChangedLocked(f.Name)
}

func (s *Scanner) remove(f *folder) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.withdrawLocked(f)
	delete(s.folders, f.dir)
	if s.watcher != nil {
		s.afterLocked(0, s.scanAndUpdate) // the scan watches what is left of the folder for a new manifest
	}
}

func (s *Scanner) markChangedLocked(name string) {
	if name != "" {
		s.changedNames[name] = true
		s.options.Changed()
	}
}

func sameContent(a, b *loader.Folder) bool {
	return a.Digest == b.Digest && a.Debug == b.Debug && bytes.Equal(a.Config, b.Config) && fmt.Sprint(a.Err, a.Unmet) == fmt.Sprint(b.Err, b.Unmet)
}

// RootOf returns the plugin directory that an absolute path is in, or "".
func RootOf(path string, roots []string) string {
	for _, root := range roots {
		absolute, _ := filepath.Abs(root)
		if relative, err := filepath.Rel(absolute, path); err == nil && filepath.IsLocal(relative) {
			return root
		}
	}
	return ""
}

// Missing returns those of the paths that are no directory.
func Missing(dirs []string) []string {
	return slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool {
		info, err := os.Stat(dir)
		return err == nil && info.IsDir()
	})
}

// keepGuardLocked keeps the claim of a guard whose folder has gone with its whole
// plugin directory, as on an unmounted volume. It reports whether it did.
func (s *Scanner) keepGuardLocked(f *folder, missingRoot string) bool {
	if f.published == nil || !f.published.Manifest.HasGuard() || missingRoot == "" {
		return false
	}
	if f.rootGone == nil {
		f.rootGone = fmt.Errorf("the plugin directory %s is gone: restore it, or to remove this guard, create it empty or take it out of the settings", missingRoot)
		s.markChangedLocked(f.Name)
	}
	return true
}
