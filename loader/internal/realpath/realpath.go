// Package realpath follows links, and compares paths by where they lead.
package realpath

import (
	"os"
	"path/filepath"
)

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

// Exists reports whether path leads to anything.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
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

// Hops returns each path that a chain of links names. It is empty if path is no link.
func Hops(path string) (hops []string) {
	const longestChain = 40
	for range longestChain {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			dir, err := filepath.EvalSymlinks(filepath.Dir(path))
			if err != nil {
				break
			}
			target = filepath.Join(dir, target)
		}
		path = filepath.Clean(target)
		hops = append(hops, path)
	}
	return hops
}
