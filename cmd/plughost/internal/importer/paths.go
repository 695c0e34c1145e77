package importer

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/plughost/plughost/internal/disk"
)

var (
	fileName = regexp.MustCompile(`(?i)^[^@:]*\.(db3?|sqlite3?|duckdb|jsonl?|ndjson|ya?ml|toml|ini|xml|txt|md|csv|log|[mc]?[jt]s|py|sh|jar)$`)
	// pathName is a flag or a variable that takes a path.
	pathName = regexp.MustCompile(`(?i)(file|path|dir|directory|folder)$`)
	fileURL  = regexp.MustCompile(`^(sqlite3?(\+\w+)?:///|file:)`)
)

// workDir returns the folder in which a server without a "cwd" finds the files
// that it used under the client, or "" if it needs none.
func (d *draft) workDir(args []string) (dir string) {
	if d.inProject {
		dir = d.workspace
	}
	consider := func(where, name, value string) {
		path := fileURL.ReplaceAllString(value, "")
		if !isRelative(path) || strings.HasPrefix(path, "-") || strings.HasPrefix(path, "~") {
			return
		}
		switch {
		case disk.Exists(filepath.Join(d.workspace, path)):
			dir = d.workspace
		case strings.HasPrefix(path, "./"), strings.HasPrefix(path, "../"), fileName.MatchString(path),
			pathName.MatchString(name) && !strings.Contains(path, ":"):
			dir = d.workspace
			d.note(`%s names a path that is not in %s yet; if the client had it elsewhere, change "cwd"`, where, dir)
		}
	}
	flag := ""
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		if !joined {
			name, value = flag, arg
		}
		consider(fmt.Sprint("argument ", i+1), name, value)
		if flag = ""; strings.HasPrefix(arg, "-") && !joined {
			flag = arg
		}
	}
	for _, name := range keys(d.ownEnv) {
		consider(name, name, d.ownEnv[name])
	}
	if dir != "" {
		d.note("it runs in %s, where its relative paths start", dir)
	}
	return dir
}

func isRelative(path string) bool {
	return path != "" && !filepath.IsAbs(path) && !strings.HasPrefix(path, "$")
}

// resolvePath makes a path independent of where the client runs.
func (d *draft) resolvePath(start, path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return d.home() + path[1:]
	}
	if isRelative(path) {
		return filepath.Join(start, path)
	}
	return path
}
