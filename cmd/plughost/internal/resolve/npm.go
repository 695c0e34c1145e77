package resolve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/runner"
)

const (
	packageFile = "package.json"
	npmLockFile = "package-lock.json"
)

func (l *Lock) resolveNPM(ctx context.Context, dir string) error {
	// Without a name the lock would get that of the temporary folder.
	if err := os.WriteFile(filepath.Join(dir, packageFile), []byte("{\n  \"name\": \"plugin\",\n  \"private\": true\n}\n"), 0o644); err != nil {
		return err
	}
	// Only by what an installation adds can one tell which package a URL holds.
	var names []string
	for _, spec := range l.request.Specs {
		name := runner.NPM.Name(spec)
		if name == "" {
			lock, err := l.npmInstall(ctx, dir, "--", spec)
			if err != nil {
				return err
			}
			for added := range lock.Packages[""].Dependencies {
				if !slices.Contains(names, added) {
					name = added
				}
			}
		} else if i := slices.Index(names, name); i >= 0 && l.request.Specs[i] != spec {
			return fmt.Errorf("one plugin cannot have both %s and %s", l.request.Specs[i], spec)
		}
		names = append(names, name)
	}
	lock, err := l.npmInstall(ctx, dir, append([]string{"--"}, l.request.Specs...)...)
	if err == nil && l.request.Index == "" && lock.namesOtherRegistry() {
		lock, err = l.npmInstall(ctx, dir, "--omit-lockfile-registry-resolved")
	}
	if err != nil {
		return err
	}
	for _, name := range names {
		entry, ok := lock.Packages["node_modules/"+name]
		if !ok {
			return fmt.Errorf("npm wrote no %s with %s in it; want npm 7 or later", npmLockFile, name)
		}
		l.Packages = append(l.Packages, entry.asPackage(name))
	}
	for _, path := range slices.Sorted(maps.Keys(lock.Packages)) {
		// A repository's package is built by its "prepare" script.
		if entry := lock.Packages[path]; entry.HasInstallScript && !entry.Optional || entry.commit() != "" {
			l.Scripts = append(l.Scripts, nameAt(path))
		}
	}
	return nil
}

func (l *Lock) npmInstall(ctx context.Context, dir string, more ...string) (npmLock, error) {
	args := []string{
		"install", "--prefix=" + dir, "--package-lock-only", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-online",
		"--fetch-retries=1", "--fetch-retry-mintimeout=500", // by default npm takes over a minute to find that it is offline
		"--package-lock=true", "--lockfile-version=3", "--save=true", "--save-prod", "--save-exact", "--global=false", "--dry-run=false",
	}
	if l.request.Index != "" { // the lock's addresses then lead the host there
		args = append(args, "--registry="+l.request.Index, "--omit-lockfile-registry-resolved=false")
	}
	if _, err := (tool{name: "npm", command: []string{"npm", "--no-update-notifier"}, dir: dir}).run(ctx, slices.Concat(args, more)...); err != nil {
		return npmLock{}, err
	}
	var errs []error
	for _, name := range FileNames(runner.NPM) {
		text, err := os.ReadFile(filepath.Join(dir, name))
		l.Files[name], errs = login.ReplaceAll(text, []byte("$1$2$3")), append(errs, err)
	}
	return readNPMLock(l.Files[npmLockFile]), errors.Join(errs...)
}

type npmLock struct{ Packages map[string]npmEntry }

type npmEntry struct {
	Version, Resolved          string
	Bin, Dependencies          map[string]string
	HasInstallScript, Optional bool
}

func readNPMLock(text []byte) (lock npmLock) {
	_ = json.Unmarshal(text, &lock) // what cannot be read lists no package
	return lock
}

// namesOtherRegistry reports whether the lock has an address that would tie it to this machine's
// settings. npm reads its default one as "whichever registry is set".
func (l npmLock) namesOtherRegistry() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(l.Packages)), func(e npmEntry) bool {
		return strings.HasPrefix(e.Resolved, "http") && !strings.HasPrefix(e.Resolved, "https://registry.npmjs.org/")
	})
}

func (l npmLock) list() (packages []Package) {
	for _, path := range slices.Sorted(maps.Keys(l.Packages)) {
		if path != "" {
			packages = append(packages, l.Packages[path].asPackage(nameAt(path)))
		}
	}
	return packages
}

func nameAt(path string) string {
	names := strings.Split(path, "node_modules/")
	return names[len(names)-1]
}

func (e npmEntry) commit() string {
	if _, commit, _ := strings.Cut(e.Resolved, "#"); strings.HasPrefix(e.Resolved, "git") {
		return commit
	}
	return ""
}

func (e npmEntry) asPackage(name string) Package {
	programs := slices.Sorted(maps.Keys(e.Bin))
	if len(slices.Compact(slices.Sorted(maps.Values(e.Bin)))) == 1 && e.Bin[filepath.Base(name)] == "" {
		programs = programs[:1] // names for one script
	}
	return Package{Name: name, Version: e.Version, Commit: e.commit(), programs: programs}
}
