package workcopy

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/versions"
)

// An environment is a folder into which a package manager installs.
type environment interface {
	// installed reports whether a file is as a package manager left it.
	installed(relative string, now stamp) bool
	// wouldDelete reports whether the next installation would delete a file of the plugin's.
	wouldDelete(relative string) bool
	// isMetadata reports whether a path is one in which the manager notes what it has installed.
	isMetadata(relative string) bool
}

// separateInstalls takes out of w what a package manager did. That belongs to
// the copy's version, and no other gets it. In doubt a file stays data.
func (c *workCopy) separateInstalls(w *writes) {
	envs := map[string]environment{}
	rootOf := func(relative string) string {
		dir := ""
		for name := range strings.SplitSeq(relative, "/") {
			dir = path.Join(dir, name)
			if _, known := envs[dir]; !known {
				envs[dir] = c.environmentAt(dir)
			}
			if envs[dir] != nil {
				return dir
			}
		}
		return ""
	}
	written, deleted := groupBy(w.written, rootOf), groupBy(w.deleted, rootOf)
	w.written, w.deleted = written[""], deleted[""]
	for root, env := range envs {
		if env != nil {
			c.separate(w, root, env, written[root], deleted[root])
		}
	}
	if w.installed() || slices.ContainsFunc(slices.Concat(w.written, w.deleted), isLockFile) {
		managed := func(relative string) bool {
			isProjectFile := path.Base(relative) == "package.json" || path.Base(relative) == "pyproject.toml"
			return isLockFile(relative) || isProjectFile && c.Files[relative].Shipped != ""
		}
		written, deleted := groupBy(w.written, managed), groupBy(w.deleted, managed)
		w.written, w.installs = written[false], append(w.installs, written[true]...)
		w.deleted, w.uninstalls = deleted[false], append(w.uninstalls, deleted[true]...)
	}
	slices.Sort(w.written)
	slices.Sort(w.deleted)
}

// separate adds to w the writes in one environment, each as data or as part of an installation.
func (c *workCopy) separate(w *writes, root string, env environment, written, deleted []string) {
	var data, installs, folders []string
	c.walk(written, func(relative string, now stamp) bool {
		switch _, known := slices.BinarySearch(c.Data, relative); {
		case now.Kind == versions.Directory:
			folders = append(folders, relative)
		case !known && env.installed(relative, now):
			installs = append(installs, relative)
		default:
			data = append(data, relative)
		}
		return true
	})
	w.amongPackages = append(w.amongPackages, data...)
	switch {
	case len(installs) == 0 && !slices.ContainsFunc(deleted, env.isMetadata):
	case len(data) > 0 && c.Files[root].Shipped == "", slices.ContainsFunc(data, env.wouldDelete):
		// Alone in a folder that should hold packages, the data would be wiped, or be taken for an installation.
		w.mixed = append(w.mixed, root)
	default:
		w.installs, w.uninstalls = slices.Concat(w.installs, installs, folders), append(w.uninstalls, deleted...)
		written, deleted = data, nil
	}
	w.written, w.deleted = append(w.written, written...), append(w.deleted, deleted...)
}

// environmentAt returns nil for any other path.
func (c *workCopy) environmentAt(dir string) environment {
	kind := c.stamp(dir).Kind
	if kind != versions.Directory && (kind != 0 || c.Files[dir].Shipped != versions.DirSum) {
		return nil
	}
	if path.Base(dir) == "node_modules" {
		return c.nodeModules(dir)
	}
	isVenv := c.stamp(dir+"/pyvenv.cfg").Kind != 0 || c.Files[dir+"/pyvenv.cfg"].Shipped != ""
	pattern := "*.dist-info/RECORD" // as after pip install --target
	if isVenv {
		pattern = "lib/*/site-packages/" + pattern
	}
	lists, _ := fs.Glob(os.DirFS(c.path(dir)), pattern) // the pattern is sound
	if !isVenv && len(lists) == 0 {
		return nil
	}
	return &pythonPackages{workCopy: c, root: dir, isVenv: isVenv, lists: lists}
}

// isLockFile reports whether a path is a lock file, or what a build leaves in a project.
func isLockFile(relative string) bool {
	switch path.Base(relative) {
	case "uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock":
		return true
	}
	return strings.Contains(relative+"/", ".egg-info/")
}

func groupBy[K comparable](paths []string, key func(string) K) map[K][]string {
	groups := map[K][]string{}
	for _, path := range paths {
		group := key(path)
		groups[group] = append(groups[group], path)
	}
	return groups
}
