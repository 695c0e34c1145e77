package jsondoc

import (
	"slices"
	"strings"
)

// Path leads from a value to one inside it, by names and indexes.
type Path []string

// To returns the path one step further.
func (p Path) To(key string) Path { return append(slices.Clip(p), key) }

// Pointer returns the path as a JSON Pointer.
func (p Path) Pointer() string {
	var pointer strings.Builder
	for _, key := range p {
		pointer.WriteString("/" + strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1"))
	}
	return pointer.String()
}

// ParsePointer is the inverse of [Path.Pointer].
func ParsePointer(pointer string) Path {
	path := strings.Split(pointer, "/")[1:]
	for i, key := range path {
		path[i] = strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~")
	}
	return path
}

// PathSet is a set of paths, by their JSON Pointers.
type PathSet map[string]bool

// Covers reports whether path is at or below a path of the set.
func (s PathSet) Covers(path Path) bool {
	for length := 0; len(s) > 0 && length <= len(path); length++ {
		if s[path[:length].Pointer()] {
			return true
		}
	}
	return false
}

// Replace returns a decoded value with replacement at each path of the set, and
// the strings and numbers that this has taken out. It does not change value.
func (s PathSet) Replace(value, replacement any) (replaced any, removed []string) {
	if len(s) == 0 {
		return value, nil
	}
	replaced = Rewrite(value, func(path Path, value any) (any, bool) {
		if !s[path.Pointer()] {
			return nil, false
		}
		Walk(value, func(_ Path, value any) {
			if text := TextOf(value); text != "" {
				removed = append(removed, text)
			}
		})
		return replacement, true
	})
	return replaced, removed
}
