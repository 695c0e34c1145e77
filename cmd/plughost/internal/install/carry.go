package install

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/plughost/plughost/internal/disk"
)

// A replacement is the step from a folder's version to a staged one. Both are given as hashes by path.
type replacement struct {
	folder, stage string
	old, next     map[string]string
}

// localEdits returns the paths at which the new version would undo what the user has done.
func (r replacement) localEdits() (edits []string, err error) {
	paths := maps.Clone(r.next)
	maps.Copy(paths, r.old)
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		now, err := hashOf(filepath.Join(r.folder, name))
		if err != nil {
			return nil, err
		}
		if now == "no file" && r.old[name] == "" && !r.holdsOwnFiles(name) {
			continue // a folder of the old version's, where the new one has a file
		}
		if now != r.old[name] && now != r.next[name] {
			edits = append(edits, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(foldersOf(r.next))) {
		if info, err := os.Lstat(filepath.Join(r.folder, name)); err == nil && !info.IsDir() && r.old[name] == "" {
			edits = append(edits, name)
		}
	}
	return edits, nil
}

func (r replacement) holdsOwnFiles(dir string) bool {
	own, err := r.ownPaths(dir, foldersOf(r.old))
	return err != nil || len(own) > 0
}

func foldersOf(files ...map[string]string) map[string]bool {
	folders := map[string]bool{}
	for _, hashes := range files {
		for name := range hashes {
			for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
				folders[dir] = true
			}
		}
	}
	return folders
}

// ownPaths returns the outermost files and folders below dir that belong to neither version.
func (r replacement) ownPaths(dir string, shipped map[string]bool) (own []string, err error) {
	entries, err := os.ReadDir(filepath.Join(r.folder, dir))
	for _, entry := range entries {
		switch name := path.Join(dir, entry.Name()); {
		case name == recordFile, r.next[name] != "":
		case entry.IsDir() && shipped[name]:
			inside, failure := r.ownPaths(name, shipped)
			own, err = append(own, inside...), errors.Join(err, failure)
		case r.old[name] == "" && !shipped[name]:
			own = append(own, name)
		}
	}
	return own, err
}

// carry gives the stage the user's files, config.json among them. They are linked, so
// that the folder stays whole until the swap.
func (r replacement) carry() error {
	own, err := r.ownPaths(".", foldersOf(r.old, r.next))
	for _, name := range own {
		to := filepath.Join(r.stage, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(to), 0o755), linkTree(filepath.Join(r.folder, name), to))
	}
	return errors.Join(err, copyMode(r.folder, r.stage))
}

// catchUp, after the swap and with the paths that it left, moves over the user's files that were saved since they were
// carried. Their folders go back as they are, since a process may be working in one.
func (r replacement) catchUp() error {
	own, err := r.ownPaths(".", foldersOf(r.old, r.next))
	for _, name := range own {
		from, to := filepath.Join(r.folder, name), filepath.Join(r.stage, name)
		original, failure := os.Lstat(from)
		switch carried, missing := os.Lstat(to); {
		case failure != nil:
		case missing != nil, !original.IsDir() && original.ModTime().After(carried.ModTime()):
			err = errors.Join(err, os.MkdirAll(filepath.Dir(to), 0o755), os.Rename(from, to))
		case original.IsDir():
			_ = disk.Exchange(from, to) // without it, the links serve
		}
	}
	return err
}

// linkTree repeats a file or a folder, with hard links where it can.
func linkTree(from, to string) error {
	info, err := os.Lstat(from)
	switch {
	case err != nil:
		return err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(from)
		return errors.Join(err, os.Symlink(target, to))
	case info.IsDir():
		entries, err := os.ReadDir(from)
		err = errors.Join(err, os.Mkdir(to, 0o700))
		for _, entry := range entries {
			if err == nil {
				err = linkTree(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name()))
			}
		}
		return errors.Join(err, copyMode(from, to))
	case os.Link(from, to) == nil, !info.Mode().IsRegular():
		return nil
	}
	return disk.CopyFile(from, to)
}

func copyMode(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	return os.Chmod(to, info.Mode())
}
