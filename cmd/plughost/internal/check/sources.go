package check

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
)

var (
	sourceName = regexp.MustCompile(`\.(py|go|[cm]?[jt]sx?)$`)
	testName   = regexp.MustCompile(`(^|/)test_[^/]*$|[._](test|spec)\.\w+$`)
	importsAll = regexp.MustCompile(`\b(import|export) \*( from\b|\s*(#.*)?$)`)
	comment    = regexp.MustCompile(`(^|\s)(#|//|/\*).*|^\s*\* .*`)
)

// entryFiles returns the files in which the plugin's handlers have their names.
func (p *Plugin) entryFiles() []string {
	m := p.manifest
	switch {
	case m.Entry == "":
		return slices.DeleteFunc(slices.Clone(m.Command), func(arg string) bool { return !filepath.IsLocal(arg) })
	case path.Ext(m.Entry) == ".go":
		return slices.DeleteFunc(p.sourceFiles(), func(file string) bool { return path.Dir(file) != path.Dir(m.Entry) })
	case findIn(p.Dir, []string{m.Entry}, importsAll) != "":
		return p.sourceFiles()
	}
	return []string{m.Entry}
}

// sourceFiles returns the plugin's own code, without its tests and its packages.
func (p *Plugin) sourceFiles() (files []string) {
	if p.manifest.Entry == "" {
		return p.entryFiles()
	}
	_ = fs.WalkDir(os.DirFS(p.Dir), ".", func(file string, d fs.DirEntry, err error) error { // what cannot be read is reported elsewhere
		switch name := path.Base(file); {
		case err != nil || file == ".":
		case d.IsDir() && (name[0] == '.' || slices.Contains([]string{"node_modules", "venv", "vendor"}, name)):
			return fs.SkipDir
		case sourceName.MatchString(name) && !testName.MatchString(file) && !p.manifest.Ignores(file):
			files = append(files, file)
		}
		return nil
	})
	return files
}

// findIn returns "file:line" of the first match outside a comment, or "".
func findIn(dir string, files []string, pattern *regexp.Regexp) string {
	for _, file := range files {
		source, _ := jsondoc.ReadFile(filepath.Join(dir, file)) // a command's argument need not be a file
		if slices.Contains(source, 0) {                         // a compiled program has the names of its SDK
			continue
		}
		for i, line := range strings.Split(string(source), "\n") {
			if pattern.MatchString(line) && pattern.MatchString(comment.ReplaceAllString(line, "")) {
				return fmt.Sprintf("%s:%d", file, i+1)
			}
		}
	}
	return ""
}
