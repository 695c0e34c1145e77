// Package travel finds what keeps a plugin's folder from going to other machines:
// what it needs and would leave behind, and secrets that it would take along.
package travel

import (
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/redact"
	"github.com/plughost/plughost/internal/sdkfiles"
	"github.com/plughost/plughost/internal/versions"
	"github.com/plughost/plughost/loader/internal/packages"
	"github.com/plughost/plughost/loader/internal/realpath"
	"github.com/plughost/plughost/loader/internal/snapshot"
	"github.com/plughost/plughost/manifest"
)

// Folder is a plugin's folder, as snapshot.TakeSources has read it.
type Folder struct {
	Manifest   *manifest.Manifest
	Snapshot   *snapshot.Snapshot
	Recipes    []*packages.Recipe
	HasProcess bool
}

type checker struct {
	Folder
	dir      string
	problems manifest.Problems
}

// Check returns manifest.Problems, or nil. A path elsewhere on the machine passes, since the hosts may have it too.
func Check(f Folder) error {
	c := &checker{Folder: f, dir: f.Snapshot.Tree.Source}
	for _, entry := range f.Snapshot.Tree.AllEntries() {
		switch name := path.Base(entry.Path); {
		case entry.Kind == versions.Link && path.IsAbs(entry.Target):
			// To follow it would upload files that nobody has put in the folder.
			c.report(entry.Path, 0, "is a link to %q, which is not uploaded: put a copy in its place, or %s", entry.Target, c.dropIt())
		case entry.Kind == versions.Directory || strings.Contains(entry.Path, "node_modules/"):
		case dotenvName.MatchString(name) && !sampleName.MatchString(name):
			c.dotenv(entry.Path)
		case name == "go.mod" && path.Ext(f.Manifest.Entry) == ".go":
			c.goModule(entry.Path)
		}
	}
	if f.HasProcess {
		c.requirements()
		c.environments()
		c.programs()
	}
	return c.problems.Err()
}

func (c *checker) report(file string, line int, format string, args ...any) {
	c.problems = append(c.problems, manifest.Problem{File: filepath.Join(c.dir, file), Line: line, Message: fmt.Sprintf(format, args...)})
}

// dropIt says how to keep a file out of an upload.
func (c *checker) dropIt() string {
	if c.Manifest.Parts != nil { // those formats have no such field
		return "move it out of the folder"
	}
	return `list it under "ignore" in the manifest`
}

func (c *checker) isInside(absolute string) bool {
	return realpath.Within(absolute, c.dir, realpath.Of(c.dir))
}

// checkPath reports a path, written for the folder from, that means something only on this machine.
func (c *checker) checkPath(file, from, written string) {
	switch {
	case path.IsAbs(written) && c.isInside(written):
		c.report(file, 0, "%q names the folder by its path on this machine: write a relative path", written)
	case !path.IsAbs(written) && !filepath.IsLocal(path.Join(from, written)):
		c.report(file, 0, "%q is outside the folder, and so is not uploaded: copy it into the folder, or publish it", written)
	}
}

// read returns the start of a file. The archive reports one that cannot be read.
func (c *checker) read(file string) string {
	text, _ := jsondoc.ReadFile(filepath.Join(c.dir, file))
	return strings.ReplaceAll(string(text), "\x00", "") // which is enough for UTF-16
}

var (
	dotenvName = regexp.MustCompile(`^\.env(?:rc|\..+)?$|.\.env$`)
	sampleName = regexp.MustCompile(`(?i)example|sample|template|\bdist\b`)
	assignment = regexp.MustCompile(`^\W*(?:export\s+)?(\w+)\s*=\s*["']?([^"'\s$#][^"'\r]*)`)
)

func (c *checker) dotenv(file string) {
	for i, line := range strings.Split(c.read(file), "\n") {
		if match := assignment.FindStringSubmatch(line); match != nil && redact.Credentials(match[1], match[2]) != nil {
			c.report(file, i+1, "%s looks like a secret, and an upload is stored in the clear: set the variable on the hosts, pass it on with ${env:%[1]s}, and take it out of this file or %s",
				match[1], c.dropIt())
			return
		}
	}
}

var replacement = regexp.MustCompile(`(?m)^\s*(?:replace\s+)?"?([^\s"/][^\s"]*)"?(?:\s+v\S+)?\s*=>\s*(?:"([./][^"]*)"|([./]\S*))`)

// goModule looks at the go.mod of the entry, unless a vendor folder has all that it names.
func (c *checker) goModule(file string) {
	dir := path.Dir(file)
	if dir != "." && !strings.HasPrefix(c.Manifest.Entry, dir+"/") || realpath.Exists(filepath.Join(c.dir, dir, "vendor", "modules.txt")) {
		return
	}
	for _, match := range replacement.FindAllStringSubmatch(c.read(file), -1) {
		if match[1] != sdkfiles.GoModule { // the host has its own
			c.checkPath(file, dir, match[2]+match[3])
		}
	}
}

func (c *checker) requirements() {
	for _, recipe := range c.Recipes {
		for _, written := range recipe.Outside() {
			c.checkPath(".", ".", written)
		}
	}
}

// environments reports those that the plugin seems to need, and the hosts would not build.
func (c *checker) environments() {
	for _, dir := range c.Snapshot.Environments {
		if lack := packages.Lacks(c.dir, dir, c.Recipes); lack != "" {
			c.report(dir, 0, "is not uploaded, and %s; if the plugin does not need it, %s", lack, c.dropIt())
		}
	}
}
