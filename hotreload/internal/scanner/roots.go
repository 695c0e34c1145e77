package scanner

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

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
