package store

import (
	"bytes"
	"encoding/binary"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// IsScript reports whether a file's name says that it is code.
func IsScript(name string) bool {
	return slices.Contains([]string{".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".php", ".pl", ".jar", ".dll"}, path.Ext(name))
}

// withoutStrays takes out of a version's items those that a run by hand has left
// in the author's folder, at a path where the plugin has data of its own making.
func withoutStrays(items []item, sources []source, program []string) (kept []item, strays []string) {
	if !slices.ContainsFunc(sources, func(c source) bool { return len(c.written) > 0 }) {
		return items, nil
	}
	stored := make(map[string]string, len(items))
	for _, item := range items {
		stored[item.Path] = item.source
	}
	for _, item := range items {
		if item.kind() == File && !IsScript(item.Path) && !slices.Contains(program, item.Path) &&
			slices.ContainsFunc(sources, func(c source) bool { return c.created(item.Path) }) &&
			(item.packaged || gitIgnores(stored, item.Path) || holdsNothing(stored, item.Path)) {
			strays = append(strays, item.Path)
		}
	}
	// A log goes with its database, whichever way that goes.
	strays = slices.DeleteFunc(strays, func(relative string) bool {
		main, isSidecar := databaseOf(relative)
		return isSidecar && stored[main] != ""
	})
	return slices.DeleteFunc(items, func(item item) bool {
		main, _ := databaseOf(item.Path)
		return item.kind() == File && (slices.Contains(strays, item.Path) || slices.Contains(strays, main))
	}), strays
}

// created reports whether the copy has data at a path, which descends from no file of the author's.
func (c source) created(relative string) bool {
	return c.base(relative) == "" && c.stamp(relative).Kind == File && within(relative, c.written) && !within(relative, c.mixed)
}

// gitIgnores reports whether the .gitignore files among the stored ones cover a file.
func gitIgnores(stored map[string]string, relative string) bool {
	var rules []string
	at := ""
	for name := range strings.SplitSeq(relative, "/") {
		rules = append(rules, gitRules(at, readStart(stored[path.Join(at, ".gitignore")], compareLimit))...)
		at = path.Join(at, name)
		ignored := false
		for _, rule := range rules {
			glob, onlyDirs := strings.CutSuffix(rule[1:], "/")
			if (!onlyDirs || at != relative) && doublestar.MatchUnvalidated(glob, at) {
				ignored = rule[0] != '!'
			}
		}
		if ignored {
			return true
		}
	}
	return false
}

// gitRules returns the lines of dir's .gitignore as globs from the top, each after a "!" or a space.
func gitRules(dir string, text []byte) (rules []string) {
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		glob, negated := strings.CutPrefix(strings.TrimRight(line, " \r\n"), "!")
		if glob == "" || line[0] == '#' {
			continue
		}
		if !strings.Contains(strings.TrimSuffix(glob, "/"), "/") {
			glob = "**/" + glob
		}
		glob = strings.TrimPrefix(dir+"/"+strings.TrimPrefix(glob, "/"), "/")
		sign := " "
		if negated {
			sign = "!"
		}
		rules = append(rules, sign+strings.ReplaceAll(glob, "{", `\{`))
	}
	return rules
}

// holdsNothing reports whether a stored file is empty, or a small SQLite database without a row.
func holdsNothing(stored map[string]string, relative string) bool {
	const pageSizeAt, leafOfTable, leafOfIndex = 16, 13, 10
	content := readStart(stored[relative], compareLimit)
	switch {
	case len(readStart(stored[relative+"-wal"], 1)) > 0:
		return false
	case len(content) < 512 || len(content) == compareLimit || !bytes.HasPrefix(content, []byte(databaseHeader)):
		return len(content) == 0
	}
	size := int(binary.BigEndian.Uint16(content[pageSizeAt:]))
	if size < 512 || len(content)%size != 0 {
		return false
	}
	// The first page has the schema. Each other must be a leaf with no cells.
	for page := range slices.Chunk(content[size:], size) {
		if page[0] != leafOfTable && page[0] != leafOfIndex || binary.BigEndian.Uint16(page[3:]) != 0 {
			return false
		}
	}
	return true
}

// readStart returns a file's first bytes, and none if it cannot be read.
func readStart(path string, limit int) []byte {
	file, err := OpenRegular(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, int64(limit)))
	return start
}

// WouldSetAside returns the plugin's files that would give way to those of a
// folder, were it loaded now: sorted, and at most ListLimit.
func (s *Store) WouldSetAside(name string, tree *Tree, program []string) (paths []string) {
	var items []item
	trees := map[string]*Tree{"": tree}
	maps.Copy(trees, tree.Packages)
	for dir, tree := range trees {
		for _, item := range listingOf(tree) {
			item.Path, item.source, item.packaged = path.Join(dir, item.Path), path.Join(tree.Source, item.Path), dir != ""
			items = append(items, item)
		}
	}
	sources := s.peek(name)
	items, _ = withoutStrays(items, sources, program)
	for _, item := range items {
		if slices.ContainsFunc(sources, func(c source) bool {
			return item.Sum != c.base(item.Path) && within(item.Path, c.written) && c.stamp(item.Path).Kind != 0 &&
				(item.Sum != dirSum || c.stamp(item.Path).Kind != Directory)
		}) {
			paths = append(paths, item.Path)
		}
	}
	return shortList(paths)
}
