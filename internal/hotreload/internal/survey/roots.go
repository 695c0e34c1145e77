package survey

import (
	"fmt"
	"path/filepath"

	"github.com/plughost/plughost/internal/loader"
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

// keepGuardLocked keeps the claim of a guard whose folder has gone with its whole
// plugin directory, as on an unmounted volume. It reports whether it did.
func (s *Survey) keepGuardLocked(f *folder) bool {
	root := RootOf(f.dir, s.settings.Dirs)
	if f.published == nil || !f.published.Manifest.HasGuard() || root == "" || len(loader.Missing([]string{root})) == 0 {
		return false
	}
	if f.rootGone == nil {
		f.rootGone = fmt.Errorf("the plugin directory %s is gone: restore it, or to remove this guard, create it empty or take it out of the settings", root)
		s.markChangedLocked(f.Name)
	}
	return true
}
