package workcopy

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/plughost/plughost/internal/versions"
)

func IsScript(name string) bool {
	return slices.Contains([]string{".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".sh", ".rb", ".php", ".pl", ".jar", ".dll"}, path.Ext(name))
}

// withoutStrays takes the strays out of a version's items: files that a run by hand
// has left in the author's folder, at a path where the plugin has data of its own making.
func withoutStrays(items []versions.Item, copies []scanned, program []string) (kept []versions.Item, strays []string) {
	if !slices.ContainsFunc(copies, func(c scanned) bool { return len(c.written) > 0 }) {
		return items, nil
	}
	stored := make(map[string]string, len(items))
	for _, item := range items {
		stored[item.Path] = item.StoredAt
	}
	for _, item := range items {
		if item.Kind == versions.File && !IsScript(item.Path) && !slices.Contains(program, item.Path) &&
			slices.ContainsFunc(copies, func(c scanned) bool { return c.created(item.Path) }) &&
			(item.Packaged || gitIgnores(stored, item.Path) || holdsNothing(stored, item.Path)) {
			strays = append(strays, item.Path)
		}
	}
	// A log goes with its database, whichever way that goes.
	strays = slices.DeleteFunc(strays, func(relative string) bool {
		main, isSidecar := databaseOf(relative)
		return isSidecar && stored[main] != ""
	})
	return slices.DeleteFunc(items, func(item versions.Item) bool {
		main, _ := databaseOf(item.Path)
		return item.Kind == versions.File && (slices.Contains(strays, item.Path) || slices.Contains(strays, main))
	}), strays
}

// created reports whether the copy has data at a path, which descends from no file of the author's.
func (c scanned) created(relative string) bool {
	return c.base(relative) == "" && c.stamp(relative).Kind == versions.File && within(relative, c.written) && !within(relative, c.mixed)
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
	content, hasLog := readStart(stored[relative], compareLimit), len(readStart(stored[relative+"-wal"], 1)) > 0
	return !hasLog && (len(content) == 0 || len(content) < compareLimit && isEmptyDatabase(content))
}
