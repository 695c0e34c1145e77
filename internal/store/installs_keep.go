package store

import (
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// installedDir holds, for each stored version, what a package manager did in its
// last copy. That has the form of a copy, whose baseline's Earlier lists the paths.
//
// Files go there and back as hard links, and in a draft, so a kill leaves no half of an installation.
const installedDir = "installed"

// keepInstalls saves the installations of idle copies, and drops those of versions that are gone.
// After a failure a version installs its packages again, as at its first start.
func (s *Store) keepInstalls(home string, sources []source) {
	all := filepath.Join(home, installedDir)
	for _, from := range sources {
		if from.installed() && !from.running && !from.Linked {
			_ = s.keepInstall(from, filepath.Join(all, from.Digest))
		}
	}
	entries, _ := os.ReadDir(all)
	for _, entry := range entries {
		if !exists(s.path(versionsDir, entry.Name())) {
			_ = s.discard(&workCopy{dir: filepath.Join(all, entry.Name())})
		}
	}
}

func (s *Store) keepInstall(from source, dir string) error {
	staged, err := s.Scratch()
	if err != nil {
		return err
	}
	defer removeTree(staged)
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
	if err := errors.Join(s.repeatInstall(kept.Earlier, from.workCopy, kept), s.saveBaseline(kept), os.MkdirAll(filepath.Dir(dir), 0o700)); err != nil {
		return err
	}
	_ = s.discard(&workCopy{dir: dir}) // there may be none
	return os.Rename(staged, dir)
}

// restoreInstall gives a draft what was installed under its version, if that was at the same path: scripts name it.
func (s *Store) restoreInstall(c *workCopy, sources []source) error {
	kept, err := readCopy(filepath.Join(filepath.Dir(c.Dir), installedDir, c.Digest))
	if err != nil || kept.Dir != c.Dir || c.Linked || slices.ContainsFunc(sources, func(from source) bool { return len(from.mixed) > 0 }) {
		return nil
	}
	return s.repeatInstall(kept.Earlier, kept, c)
}

func (s *Store) repeatInstall(edits map[string]edit, from, to *workCopy) error {
	root, err := os.OpenRoot(s.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	in := func(c *workCopy, relative string) string { return c.path(relative)[len(s.dir)+1:] }
	paths := slices.Sorted(maps.Keys(edits))
	for _, relative := range slices.Backward(paths) {
		_ = root.Remove(in(to, relative)) // most are not there
	}
	for _, relative := range paths {
		switch from.stamp(relative).Kind {
		case 0:
		case Directory:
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
