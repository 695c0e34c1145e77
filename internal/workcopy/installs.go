package workcopy

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/disk"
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

// installedDir holds, for each stored version, what a package manager did in its
// last copy. That has the form of a copy, whose baseline's Earlier lists the paths.
//
// Files go there and back as hard links, into a folder that is not in place yet,
// so a kill leaves no half of an installation.
const installedDir = "installed"

// keepInstalls saves the installations of idle copies, and drops those of versions that are gone.
// After a failure a version installs its packages again, as at its first start.
func (m *Manager) keepInstalls(workDir string, copies []scanned) {
	all := filepath.Join(workDir, installedDir)
	for _, from := range copies {
		if from.installed() && !from.running && !from.Linked {
			_ = m.keepInstall(from, filepath.Join(all, from.Digest))
		}
	}
	entries, _ := os.ReadDir(all)
	for _, entry := range entries {
		if !m.versions.Has(entry.Name()) {
			_ = m.discard(filepath.Join(all, entry.Name()))
		}
	}
}

func (m *Manager) keepInstall(from scanned, dir string) error {
	staged, err := m.dir.Scratch()
	if err != nil {
		return err
	}
	defer disk.RemoveTree(staged)
	kept := &workCopy{dir: staged, baseline: baseline{Digest: from.Digest, Built: from.Built, Made: from.Made, Dir: from.Dir, Earlier: map[string]edit{}}}
	if known, err := readCopy(dir); err == nil && known.Made.Equal(from.Made) {
		return nil // a start that was killed has done it, and may have begun to empty the copy
	}
	for _, path := range from.uninstalls {
		kept.Earlier[path] = edit{Deleted: true}
	}
	from.walk(from.installs, func(path string, _ stamp) bool {
		kept.Earlier[path] = edit{}
		return true
	})
	if err := errors.Join(m.repeatInstall(kept.Earlier, from.workCopy, kept), m.saveBaseline(kept), os.MkdirAll(filepath.Dir(dir), 0o700)); err != nil {
		return err
	}
	_ = m.discard(dir) // there may be none
	return os.Rename(staged, dir)
}

// restoreInstall gives a new copy what was installed under its version, if that was at the same path: scripts name it.
func (m *Manager) restoreInstall(c *workCopy, copies []scanned) error {
	kept, err := readCopy(filepath.Join(filepath.Dir(c.Dir), installedDir, c.Digest))
	if err != nil || kept.Dir != c.Dir || kept.Built != c.Built || c.Linked || slices.ContainsFunc(copies, func(from scanned) bool { return len(from.mixed) > 0 }) {
		return nil
	}
	return m.repeatInstall(kept.Earlier, kept, c)
}

// repeatInstall makes the edits in one copy as they are in another, with hard links where it can.
func (m *Manager) repeatInstall(edits map[string]edit, from, to *workCopy) error {
	root, err := os.OpenRoot(m.dir.Path())
	if err != nil {
		return err
	}
	defer root.Close()
	in := func(c *workCopy, relative string) string { return c.path(relative)[len(m.dir.Path())+1:] }
	paths := slices.Sorted(maps.Keys(edits))
	for _, relative := range slices.Backward(paths) {
		_ = root.Remove(in(to, relative)) // most are not there
	}
	for _, relative := range paths {
		switch from.stamp(relative).Kind {
		case 0:
		case versions.Directory:
			err = root.MkdirAll(in(to, relative), 0o755)
		default:
			if err = root.MkdirAll(in(to, path.Dir(relative)), 0o755); err == nil && root.Link(in(from, relative), in(to, relative)) != nil {
				err = duplicate(root, in(from, relative), in(to, relative))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
