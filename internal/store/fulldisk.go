package store

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// A linked copy is for a full disk. It takes a small part of the reserve, and
// has links into the store for the rest.
const (
	linkedRoom = reserveSize / 8
	diskBlock  = 4 << 10
)

// affords reports whether the copy has room for an item of that size, and takes the room.
func (f *filler) affords(size int64) bool {
	if f.Linked && size+diskBlock > f.room {
		return false
	}
	f.room -= size + diskBlock
	return true
}

func (f *filler) affordsFile(item item) bool {
	info, err := os.Stat(item.source)
	return err == nil && !item.packaged && f.affords(info.Size())
}

// need has a linked copy make the folders above a path.
func (f *filler) need(relative string) {
	for dir := path.Dir(relative); dir != "."; dir = path.Dir(dir) {
		f.needed[dir] = true
	}
}

// linkStoredDir links to a folder of a stored package tree.
func linkStoredDir(item item, to string) error {
	// Node resolves links, and then looks for a package's neighbours under this name.
	if err := os.Symlink(filesDir, filepath.Join(item.tree, "node_modules")); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return os.Symlink(item.source, to)
}

func (p placed) isLinkedDir() bool { return p.Shipped == dirSum && p.Content != dirSum }

// reclaim moves into an idle linked copy what its process created in the store, through a linked folder.
func (s *Store) reclaim(c *workCopy) error {
	items, err := s.list(c.Digest)
	if err != nil {
		return nil // the version is gone, and so this was done before
	}
	root, err := os.OpenRoot(s.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	inRoot := func(path string) string { return path[len(s.dir)+1:] }
	shipped := make(map[string]bool, len(items))
	for _, item := range items {
		shipped[item.source] = true
	}
	for _, dir := range items {
		if !c.Files[dir.Path].isLinkedDir() {
			continue
		}
		link := c.path(dir.Path)
		err := filepath.WalkDir(dir.source, func(stored string, entry fs.DirEntry, err error) error {
			if err != nil || shipped[stored] {
				return err
			}
			if isLitter(entry.Name()) {
				return skip(entry)
			}
			to := inRoot(link + stored[len(dir.source):])
			if c.stamp(dir.Path).Kind == Link {
				err = root.Remove(inRoot(link))
			}
			return cmp.Or(err, root.MkdirAll(path.Dir(to), 0o755), root.Rename(inRoot(stored), to), skip(entry))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// skip has a walk pass over an entry, and all that it holds.
func skip(entry fs.DirEntry) error {
	if entry.IsDir() {
		return fs.SkipDir
	}
	return nil
}
