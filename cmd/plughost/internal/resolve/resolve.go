// Package resolve turns what a user asks for into exact files: packages into lock
// files, and a repository's ref into a commit's tree. It runs the user's own npm,
// uv, pip and git, so their settings apply. It installs nothing into a plugin.
package resolve

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/runner"
)

// Request asks one registry for packages, which are to share an environment.
type Request struct {
	Registry runner.Registry
	// Specs are as the registry's installer takes them.
	Specs []string
	runner.Options
	// Build lets the code of a Python package that has no wheel run, to learn what it needs.
	Build bool
}

// Lock is a whole tree of packages at exact versions.
type Lock struct {
	// Files are those that the host builds an environment from, by name.
	Files map[string][]byte
	// Packages has one for each of the request's Specs.
	Packages []Package
	// Scripts names the npm packages that have install scripts.
	Scripts []string

	request Request
}

// Package is what a spec has resolved to.
type Package struct {
	Name string
	// Version is "" for a Python package in a repository, whose version only a build would tell.
	Version string
	// Commit is set for a package in a repository.
	Commit string

	programs []string // npm's lock lists them
}

// FileNames returns the files of a plugin's folder that say which packages of a registry it needs.
func FileNames(registry runner.Registry) []string {
	if registry == runner.NPM {
		return []string{packageFile, npmLockFile}
	}
	return []string{requirementsFile, pythonVersionFile, "pyproject.toml"}
}

// Packages resolves a request to the newest versions that it allows.
func Packages(ctx context.Context, r Request) (*Lock, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "plughost-resolve-")
	if err != nil {
		return nil, err
	}
	defer disk.RemoveTree(dir)
	lock := &Lock{request: r, Files: map[string][]byte{}}
	if r.Registry == runner.NPM {
		return lock, lock.resolveNPM(ctx, dir)
	}
	return lock, lock.resolvePyPI(ctx, dir)
}

// check keeps each text from being read as an option or a further line, and passwords out of the lock.
func (r Request) check() error {
	for _, text := range slices.Concat(r.Specs, r.ExtraIndexes, r.FindLinks, []string{r.Index, r.Python}) {
		switch {
		case WithoutLogins(text) != text:
			return fmt.Errorf("%s comes with a password, which is not to be written to a lock; give it to npm, uv or git in their own settings", WithoutLogins(text))
		case strings.HasPrefix(text, "-"), strings.ContainsFunc(text, unicode.IsControl), strings.Contains(text, " -"), strings.Contains(text, "${"):
			return fmt.Errorf("%q is neither a package nor an address", text)
		}
	}
	for _, spec := range r.Specs {
		if runner.IsLocal(spec) {
			return fmt.Errorf("%q is on this disk, and so has no published version; copy it into a plugin's folder, or name its repository as git+file:///PATH", spec)
		} else if r.Registry.Name(spec) == "" && !strings.ContainsAny(spec, ":/") {
			return fmt.Errorf("%q is not the name of a package", spec)
		}
	}
	return nil
}

// Program returns the program that runs the package of the i-th spec: the preferred
// one if the package has that, or else its only one, or that of its own name.
func (l *Lock) Program(ctx context.Context, i int, preferred string) (string, error) {
	p := l.Packages[i]
	programs, err := p.programs, error(nil)
	if l.request.Registry == runner.PyPI {
		programs, err = l.pythonPrograms(ctx, p, preferred)
	}
	if err != nil {
		return "", err
	}
	if slices.Contains(programs, preferred) {
		return preferred, nil
	}
	ownName := p.Name[strings.LastIndex(p.Name, "/")+1:]
	for _, suits := range []func(string) bool{
		func(string) bool { return true },
		func(program string) bool { return l.request.Registry.Name(program) == ownName },
	} {
		if found := slices.DeleteFunc(slices.Clone(programs), func(program string) bool { return !suits(program) }); len(found) == 1 {
			return found[0], nil
		}
	}
	if len(programs) == 0 {
		return "", fmt.Errorf("%s %s has no program to run, so it may be a library; check the name in the server's instructions", p.Name, p.Version)
	}
	return "", fmt.Errorf("%s %s has several programs: %s; choose one with --program", p.Name, p.Version, strings.Join(programs, ", "))
}

// Versions returns the version of each package in the lock files that read gives.
func Versions(read func(name string) []byte) map[string]string {
	versions := map[string]string{}
	for _, p := range slices.Concat(readNPMLock(read(npmLockFile)).list(), readRequirements(read(requirementsFile))) {
		versions[p.Name] = strings.TrimSpace(versions[p.Name] + " " + p.String())
	}
	return versions
}

// String returns the version, or else the start of the commit.
func (p Package) String() string {
	if p.Commit != "" {
		return strings.TrimSpace(fmt.Sprintf("%s %.12s", p.Version, p.Commit))
	}
	return p.Version
}
