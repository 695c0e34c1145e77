package workcopy

import (
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/versions"
)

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
	kept := &workCopy{dir: staged, baseline: baseline{Digest: from.Digest, Made: from.Made, Dir: from.Dir, Earlier: map[string]edit{}}}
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
	if err != nil || kept.Dir != c.Dir || c.Linked || slices.ContainsFunc(copies, func(from scanned) bool { return len(from.mixed) > 0 }) {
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
