package workcopy

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/internal/versions"
)

// A linked copy is for a full disk. It takes a small part of the reserve, and
// has links into the store for the rest.
const (
	linkedRoom = statedir.ReserveSize / 8
	diskBlock  = 4 << 10
)

// affords reports whether the copy has room for an item of that size, and takes the room.
func (b *builder) affords(size int64) bool {
	if b.Linked && size+diskBlock > b.room {
		return false
	}
	b.room -= size + diskBlock
	return true
}

func (b *builder) affordsFile(item versions.Item) bool {
	info, err := os.Stat(item.StoredAt)
	return err == nil && !item.Packaged && b.affords(info.Size())
}

// need has a linked copy make the folders above a path.
func (b *builder) need(relative string) {
	for dir := path.Dir(relative); dir != "."; dir = path.Dir(dir) {
		b.needed[dir] = true
	}
}

func linkStoredDir(item versions.Item, to string) error {
	// Node resolves links, and then looks for a package's neighbours under this name.
	if err := os.Symlink(versions.FilesDir, filepath.Join(filepath.Dir(item.Root), "node_modules")); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return os.Symlink(item.StoredAt, to)
}

func (p placed) isLinkedDir() bool {
	return p.Shipped == versions.DirSum && p.Content != versions.DirSum
}

// recoverFromStore moves into an idle linked copy what its process created in the store, through a linked folder.
func (m *Manager) recoverFromStore(c *workCopy) error {
	items, err := m.versions.List(c.Digest)
	if disk.Unreadable(err) {
		return err
	}
	if err != nil {
		return nil // the version is gone, and so this was done before
	}
	root, err := os.OpenRoot(m.dir.Path())
	if err != nil {
		return err
	}
	defer root.Close()
	inRoot := func(path string) string { return path[len(m.dir.Path())+1:] }
	shipped := make(map[string]bool, len(items))
	for _, item := range items {
		shipped[item.StoredAt] = true
	}
	for _, dir := range items {
		if !c.Files[dir.Path].isLinkedDir() {
			continue
		}
		link := c.path(dir.Path)
		err := filepath.WalkDir(dir.StoredAt, func(stored string, entry fs.DirEntry, err error) error {
			if err != nil || shipped[stored] {
				return err
			}
			if isDisposable(entry.Name()) {
				return skip(entry)
			}
			to := inRoot(link + stored[len(dir.StoredAt):])
			if c.stamp(dir.Path).Kind == versions.Link {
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
