// Package relocate keeps a running version apart from its author's folder. It
// turns absolute paths into that folder into paths into the version's copy,
// and says what the version takes from outside that copy.
package relocate

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Map turns paths into a plugin's folder into paths into its copy.
type Map struct {
	copy  string
	roots []root
}

// root is an absolute path by which a folder of the plugin is known.
type root struct {
	path     string
	relative string // the folder, relative to the plugin's
	// stays is true for the paths in the plugin's folder that are not relocated.
	stays func(relative string) bool
}

// New returns the Map for a copy of the folder that has these paths.
func New(copyDir string, stays func(relative string) bool, paths ...string) Map {
	m := Map{copy: copyDir}
	for _, path := range paths {
		m = m.with(root{path: path, relative: ".", stays: stays})
	}
	return m
}

func (m Map) with(r root) Map {
	if path.IsAbs(r.path) && r.path != "/" {
		m.roots = append(slices.Clip(m.roots), r)
	}
	return m
}

// Text relocates the paths in a text, such as an argument, a list of paths or a script.
func (m Map) Text(text string) string {
	var out strings.Builder
	done := 0
	for i := 0; i < len(text); i++ {
		if text[i] != '/' || !startsPath.MatchString(text[max(0, i-8):i]) {
			continue
		}
		for _, r := range m.roots {
			if rest, ok := strings.CutPrefix(text[i:], r.path); ok && r.moves(rest) {
				out.WriteString(text[done:i] + path.Join(m.copy, r.relative))
				done = i + len(r.path)
				i = done - 1
				break
			}
		}
	}
	return out.String() + text[done:]
}

// startsPath matches what may come before an absolute path: nothing, a
// separator, the scheme of a URL, or an option such as -I.
var startsPath = regexp.MustCompile(`(?:^|[\s=:;,"'(\[!<>@]|://+|(?:^|\s)-[A-Za-z])$`)

// moves reports whether the path that is the root followed by rest is relocated.
func (r root) moves(rest string) bool {
	if end := strings.IndexAny(rest, "\r\n\t:;,\"')]?"); end >= 0 {
		rest = rest[:end]
	}
	if strings.HasPrefix(rest, " ") {
		// The space ends the path, unless it is in the name of a neighbour.
		name, _, _ := strings.Cut(rest, "/")
		_, err := os.Lstat(r.path + name)
		return err != nil
	}
	if rest != "" && rest[0] != '/' {
		return false
	}
	word, _, _ := strings.Cut(rest, " ")
	return !slices.ContainsFunc([]string{word, rest}, func(rest string) bool {
		relative := path.Join(r.relative, "."+rest)
		return !filepath.IsLocal(relative) || relative != "." && r.stays(relative)
	})
}
