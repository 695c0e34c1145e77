// Package packages builds the .venv and the node_modules that a plugin's folder
// asks for, with uv, pip and npm.
//
// [Read] turns a folder's requirement files into recipes, and runs nothing.
// [Recipe.Build] runs an installer in a scratch folder. Two rules hold there:
//
//   - The installer sees only what the recipe's key covers, so that plugins with equal keys can share the result.
//   - The host's passwords are in private files, and in no variable. Code that a package
//     brings runs with no more than its plugin may reach.
package packages

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/versions"
	"github.com/plughost/plughost/loader/internal/launch"
	"github.com/plughost/plughost/manifest"
)

const (
	maxFileSize = 32 << 20
	// sdkName is never installed: the host supplies its own, and a registry's package of that name is a stranger's.
	sdkName = "plughost"
	system  = runtime.GOOS + "/" + runtime.GOARCH
)

// Folder is a version of a plugin.
type Folder struct {
	Manifest  *manifest.Manifest
	Dir       string // where its files are
	SourceDir string // the author's folder, at which paths that lead out of it start
	Items     []versions.Item
}

// Declared reports whether dir has a file that [Read] would look at.
func Declared(dir string) bool {
	return slices.ContainsFunc([]string{requirementsFile, pyprojectFile, packageFile}, func(name string) bool {
		return disk.Exists(filepath.Join(dir, name))
	})
}

// A Recipe is what a folder asks of one language's installer.
type Recipe struct {
	// Name is that of the folder that the packages go in.
	Name string
	// Own says that the folder brings that itself, so that nothing is to be built.
	Own      bool
	Warnings []string

	Folder
	language  language          // nil if its files cannot be read
	files     map[string][]byte // the requirement files, as the installer is to get them
	facts     []string          // all that decides what is installed
	local     bool              // the installer needs the rest of the folder too
	outside   []string          // the paths that it needs elsewhere, as they are written
	linked    []string          // the folders of its own whose code is used in place
	variables []string          // those of the host that the files name

	conditional []need // the versions of Python packages that it asks for only on some platforms
}

type language interface {
	// unmet says how the folder's own environment falls short.
	unmet() error
	// check says why it cannot be built on this system.
	check() error
	// install fills the environment, and returns what must stay the same for that to work.
	install(context.Context, *site) (runtime string, err error)
}

// Read returns a recipe for each language in which the folder needs packages. Any error is [manifest.Problems].
func Read(f Folder) (recipes []*Recipe, err error) {
	var problems manifest.Problems
	for _, read := range []func(*Recipe) (language, error){readPython, readNode} {
		r := &Recipe{Folder: f, files: map[string][]byte{}}
		r.language, err = read(r)
		switch found, _ := errors.AsType[manifest.Problems](err); {
		case err != nil && r.Own: // nothing is installed from the file, so it need not stop the plugin
			r.language, r.Warnings = nil, []string{fmt.Sprintf("its own %s is not checked: %v", r.Name, err)}
			recipes = append(recipes, r)
		case err != nil:
			problems = append(problems, found...)
		case r.language != nil:
			recipes = append(recipes, r)
		}
	}
	return recipes, problems.Err()
}

// Key is equal for recipes that ask for the same packages. confinement stands for all
// that the build may reach, since a package's code could put any of that in the result.
func (r *Recipe) Key(confinement string) string {
	owner := ""
	if r.local {
		owner = r.Manifest.Name // its code takes part in the build
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %s %q %q %q", r.Name, system, confinement, owner, r.facts)))
}

// Unmet says how the folder's own environment falls short of what it declares, or is nil.
func (r *Recipe) Unmet() error {
	if !r.Own || r.language == nil {
		return nil
	}
	return r.language.unmet()
}

// Check says why the recipe cannot be built on this system. It runs nothing.
func (r *Recipe) Check() error {
	if r.Own {
		return nil
	}
	return r.language.check()
}

// Fits reports whether an environment that was built earlier still works on this system.
func Fits(ctx context.Context, launcher *launch.Launcher, built versions.Built) bool {
	switch {
	case built.System != system:
		return false
	case built.Runtime == "":
		return true
	case filepath.IsAbs(built.Runtime):
		return disk.Exists(built.Runtime)
	}
	abi, err := launcher.NodeABI(ctx)
	return err != nil || abi == built.Runtime // without Node a new build is no better
}

func (r *Recipe) has(name string) bool {
	return slices.ContainsFunc(r.Items, func(item versions.Item) bool { return item.Path == name })
}

// shown returns the author's path for one in a requirement file.
func (r *Recipe) shown(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(r.SourceDir, name)
}

func (r *Recipe) problem(file string, line int, format string, args ...any) error {
	return manifest.Problems{{File: r.shown(file), Line: line, Message: fmt.Sprintf(format, args...)}}
}

func (r *Recipe) note(facts ...any) { r.facts = append(r.facts, string(jsondoc.Encode(facts))) }

// read returns the text of a requirement file, and has the installer get it.
func (r *Recipe) read(name string) ([]byte, error) {
	at := r.shown(name)
	if filepath.IsLocal(name) {
		at = filepath.Join(r.Dir, name)
	}
	text, err := readText(at)
	if err != nil {
		return nil, r.problem(name, 0, "%v", jsondoc.WithoutPath(err))
	}
	if !filepath.IsLocal(name) {
		r.outside = append(r.outside, name)
		return text, nil
	}
	if _, err := jsondoc.ReadFileIn(r.Dir, name); err != nil { // a link leads out of the folder
		target, _ := filepath.EvalSymlinks(at)
		r.outside = append(r.outside, target)
	}
	r.files[name] = text
	return text, nil
}

func readText(path string) ([]byte, error) {
	file, err := disk.OpenRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(file, 2*maxFileSize+2), unicode.BOMOverride(transform.Nop)))
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB", maxFileSize>>20)
	}
	return []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))), err
}

// description matches the files from which a build learns what a package is and needs.
var description = regexp.MustCompile(`(?i)(?:^|/)(?:package\.json|pyproject\.toml|setup\.py|setup\.cfg|\w+_build\.py)$|\.(?:in|pip)$|(?:req|dep|constraint).*\.txt$`)

// use notes a file or folder that a requirement names. If it is linked, its code is
// not copied into the environment, so only the files that describe it count.
func (r *Recipe) use(name string, linked bool) {
	if name = path.Clean(name); !filepath.IsLocal(name) {
		r.outside = append(r.outside, name)
		if info, err := os.Stat(r.shown(name)); err == nil && info.Mode().IsRegular() {
			r.note(info.Size(), info.ModTime())
		}
		r.note(r.shown(name))
		return
	}
	if r.local = true; linked {
		r.linked = append(r.linked, name)
	}
	for _, item := range r.Items {
		describes := description.MatchString(item.Path)
		if within(item.Path, name) && item.Kind != versions.Directory && !item.Packaged && (!linked || describes) {
			r.note(item.Path, fmt.Sprintf("%x", item.Sum))
		}
	}
}

func within(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

// variable is how pip, uv and npm name one of the environment.
var variable = regexp.MustCompile(`\$\{([^${}?]+)\??\}`)

func (r *Recipe) noteVariables(text string) {
	for _, match := range variable.FindAllStringSubmatch(text, -1) {
		if match[1] != "PROJECT_ROOT" {
			r.variables = append(r.variables, match[1])
			r.note(os.Getenv(match[1]))
		}
	}
}

// warnOfLocks names the lock files that no installer of the host reads.
func (r *Recipe) warnOfLocks(remedy string, names ...string) {
	for _, name := range names {
		if r.has(name) && !r.Own {
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s is not read, so other versions of its packages may be installed: %s", name, remedy))
		}
	}
}
