// Package realpath compares paths by where they lead.
package realpath

import "path/filepath"

// Of returns an absolute path with its links followed, as far as it exists.
func Of(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Of(parent), filepath.Base(path))
	}
	return path
}

// Within reports whether path is one of dirs or below it. It follows no links.
func Within(path string, dirs ...string) bool {
	for _, dir := range dirs {
		if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
			return true
		}
	}
	return false
}
