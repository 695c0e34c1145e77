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

// strandLocked keeps the claim of a guard whose folder has gone with its whole
// plugin directory, as on a volume that is away. It reports whether it did.
func (s *Survey) strandLocked(p *place) bool {
	root := RootOf(p.dir, s.settings.Dirs)
	if p.shown == nil || !p.shown.Manifest.HasGuard() || root == "" || len(loader.Missing([]string{root})) == 0 {
		return false
	}
	if p.stranded == nil {
		p.stranded = fmt.Errorf("the plugin directory %s is gone: restore it, or to remove this guard, create it empty or take it out of the settings", root)
		s.announceLocked(p.Name)
	}
	return true
}
