package packages

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A need is a package that a file names, with the versions that will do.
type need struct {
	file, name, versions string
	// allows is true if it cannot tell, so that a doubt holds back no edit.
	allows func(version string) bool
}

// shortfall describes the needs that have does not meet, or is "". have returns the versions that there are of a package.
func shortfall(needs []need, have func(name string) []string) string {
	const most = 5
	var lacks []string
	for _, n := range needs {
		asked := fmt.Sprintf("%s asks for %q", n.file, strings.TrimSpace(n.name+" "+n.versions))
		if found := have(n.name); len(found) == 0 {
			lacks = append(lacks, asked+", which it lacks")
		} else if !slices.ContainsFunc(found, n.allows) {
			lacks = append(lacks, fmt.Sprintf("%s, and it has %q", asked, found[0]))
		}
	}
	if len(lacks) > most {
		lacks = append(lacks[:most], fmt.Sprintf("and %d more", len(lacks)-most))
	}
	return strings.Join(lacks, "; ")
}

func (r *Recipe) unmetError(lacks, command string) error {
	if lacks == "" {
		return nil
	}
	return fmt.Errorf("the folder's own %s is out of date: %s; run `%s` there, or delete %[1]s to have the host build it", r.Name, lacks, command)
}

// InstallDirs returns the folders in which the end of an installation by hand shows.
func (r *Recipe) InstallDirs() []string {
	if r.Name == modulesName {
		return []string{filepath.Join(r.Dir, modulesName)}
	}
	dirs, _ := fs.Glob(os.DirFS(r.Dir), venvName+"/lib/*/site-packages")
	for i, dir := range dirs {
		dirs[i] = filepath.Join(r.Dir, dir)
	}
	return dirs
}

// EndsInstall reports whether a file in those folders is one that installers write last.
func EndsInstall(name string) bool {
	return strings.HasSuffix(name, ".dist-info") || slices.Contains([]string{".package-lock.json", ".modules.yaml", ".yarn-integrity"}, name)
}

// checkLock refuses a lock file that plainly does not cover the needs. The installer finds the rest.
func (r *Recipe) checkLock(file, command string, needs []need, have func(name string) []string) error {
	if lacks := shortfall(needs, have); lacks != "" && !r.Own {
		return r.problem(file, 0, "is stale: %s; run `%s`", lacks, command)
	}
	return nil
}
