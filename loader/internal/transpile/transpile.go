// Package transpile turns a plugin's TypeScript into JavaScript, file by file,
// and finds syntax errors in both languages. It runs none of the plugin's code.
package transpile

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/plughost/plughost/loader/internal/realpath"
	"github.com/plughost/plughost/loader/internal/snapshot"
)

// IsTypeScript reports whether a file is one that Node cannot be relied on to run as it is.
func IsTypeScript(file string) bool {
	return slices.Contains([]string{".ts", ".mts", ".cts", ".tsx"}, filepath.Ext(file))
}

func isScript(file string) bool {
	return IsTypeScript(file) || slices.Contains([]string{".js", ".mjs", ".cjs"}, filepath.Ext(file))
}

// output is what sdk/node/transpiled.js reads. Its paths are relative to the
// plugin's folder, so that every copy of a version has the same.
type output struct {
	Modules  map[string]*module `json:"modules"`
	Warnings []string           `json:"warnings,omitempty"`
}

// A project is the scripts of one plugin.
type project struct {
	output
	dir, entry string // free of links
	// begin is told of each file before it is parsed.
	begin func(name string)
}

func newProject(source Source, begin func(name string)) *project {
	return &project{
		output: output{Modules: map[string]*module{}},
		dir:    realpath.Of(source.Dir), entry: realpath.Of(filepath.Join(source.Dir, source.Entry)), begin: begin,
	}
}

// name returns a file's path from the plugin's folder, or its full path if a link has led out of that.
func (p *project) name(file string) string {
	if relative, err := filepath.Rel(p.dir, file); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return file
}

// fullPath undoes name.
func fullPath(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// follow parses file and what it imports, as far as wanted allows, and returns the modules that were new.
func (p *project) follow(file string, wanted func(file string) bool) (found []*module) {
	if !isScript(file) || p.Modules[p.name(file)] != nil || !wanted(file) {
		return nil
	}
	m := p.parse(file)
	p.Modules[p.name(file)], found = m, []*module{m}
	for _, imported := range m.uses {
		found = append(found, p.follow(imported.file, wanted)...)
	}
	return found
}

// check returns the first syntax error in the entry, or in a file of the folder
// that it imports. If there is none, it says what could not be read.
func (p *project) check() (*syntaxError, error) {
	var unread error
	for _, m := range p.follow(p.entry, func(file string) bool { return realpath.Within(file, p.dir) }) {
		if m.Error != nil {
			return m.Error, nil
		} else if m.Unread != "" {
			unread = fmt.Errorf("cannot read %s: %s", m.name, m.Unread)
		}
	}
	return nil, unread
}

// transpile takes every TypeScript file, since an import may be computed. An
// error in one is kept with it, and counts only if the file is imported.
func (p *project) transpile() {
	all := func(string) bool { return true }
	for _, m := range p.follow(p.entry, all) {
		p.makeRequirable(m)
	}
	_ = filepath.WalkDir(p.dir, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // the plugin cannot read it either
		case entry.IsDir() && snapshot.IsPackageFolder(entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular() && IsTypeScript(file) && !strings.Contains(entry.Name(), ".d."):
			p.follow(file, all)
		}
		return nil
	})
	p.exportTypes()
	// What an ES module exports, Node can see for itself.
	for _, m := range p.Modules {
		for _, imported := range m.Imports {
			if target := p.Modules[imported.File]; target != nil && !target.CommonJS {
				imported.Names = nil
			}
		}
	}
}

// makeRequirable turns the TypeScript that m requires into CommonJS, since Node 20 can require no other.
func (p *project) makeRequirable(m *module) {
	for _, imported := range m.uses {
		required := imported.kind == "require-call" || m.CommonJS && imported.kind == "import-statement"
		if target := p.Modules[p.name(imported.file)]; required && target != nil && target.Code != "" && !target.CommonJS {
			if p.toCommonJS(imported.file, target) == nil {
				p.makeRequirable(target)
			}
		}
	}
}

// save names the file after its content, so that a version that has run before starts on a full disk.
func (o output) save(dir string) (path string, err error) {
	content, err := json.Marshal(o)
	if err != nil {
		return "", err
	}
	path = filepath.Join(dir, fmt.Sprintf("%.8x.json", sha256.Sum256(content)))
	if _, err = os.Stat(path); err != nil {
		err = renameio.WriteFile(path, content, 0o600, renameio.WithTempDir(dir))
	}
	return path, err
}
