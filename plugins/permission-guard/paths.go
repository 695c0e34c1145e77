package main

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// maxPath is the longest path that the system opens.
const maxPath = 4096

// leadsInto reports whether file may be, or be inside, what pattern names.
func leadsInto(file, pattern string) bool {
	patterns := spellings(pattern)
	return slices.ContainsFunc(spellings(file), func(file string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool { return inside(file, pattern) })
	})
}

// spellings lists where a path can lead. Some tools take ".." out before they
// follow links, and others after.
func spellings(file string) []string {
	if home, err := os.UserHomeDir(); err == nil && (file == "~" || strings.HasPrefix(file, "~/")) {
		file = home + file[1:]
	}
	clean := path.Clean(file)
	return []string{clean, followLinks(clean), followLinks(file)}
}

// followLinks resolves as much of an absolute path as exists.
func followLinks(file string) string {
	if !path.IsAbs(file) || len(file) > maxPath {
		return path.Clean(file)
	}
	reached := "/"
	for name := range strings.SplitSeq(file, "/") {
		reached = path.Join(reached, name)
		if target, err := filepath.EvalSymlinks(reached); err == nil {
			reached = target
		}
	}
	return reached
}

func inside(file, pattern string) bool {
	names, globs := segments(file), segments(pattern)
	if !path.IsAbs(pattern) {
		for i := range names {
			if beginsWith(names[i:], globs) {
				return true
			}
		}
	}
	if !path.IsAbs(file) {
		// Only the tool knows where a relative path starts, so it could be any
		// folder on the way to the pattern.
		for i := range globs {
			if beginsWith(names, globs[i:]) {
				return true
			}
		}
	}
	return beginsWith(names, globs)
}

// segments ignores case, as the file systems of macOS do.
func segments(file string) []string {
	return slices.DeleteFunc(strings.Split(strings.ToLower(file), "/"), func(name string) bool {
		return name == "" || name == "." || name == ".."
	})
}

func beginsWith(names, globs []string) bool {
	return len(names) >= len(globs) && slices.EqualFunc(globs, names[:len(globs)], func(glob, name string) bool {
		matched, _ := path.Match(glob, name)
		return matched
	})
}
