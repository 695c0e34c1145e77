package store

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// searchLimit is how many of a copy's paths are looked at for new databases, at each call of an overlap.
const searchLimit = 2000

// meet has the processes that run side by side use one database, where one has
// created it and the other is yet to. The other gets a symbolic link, which
// SQLite follows before it names its log. No other file is made for two writers.
func (s *Store) meet(h *home) {
	if h.members.Load() < 2 {
		return
	}
	var copies []*workCopy
	h.running.Range(func(_, c any) bool {
		copies = append(copies, c.(*workCopy))
		return true
	})
	for _, owner := range copies {
		for _, relative := range owner.newFiles() {
			for _, other := range copies {
				if other.mayBorrow(relative) && owner.Shared[relative] == (share{}) && owner.isDatabase(relative) {
					_ = s.borrow(h, other.dir, owner, relative) // if each then makes its own, one is set aside
				}
			}
		}
	}
}

func (c *workCopy) mayBorrow(relative string) bool {
	return c.borrows && c.stamp(relative) == stamp{} && c.base(relative) == "" &&
		c.Shared[relative] == share{} && !slices.Contains(c.Borrowed, relative)
}

// newFiles returns the files that the version does not ship, outside its packages.
func (c *workCopy) newFiles() (paths []string) {
	seen := 0
	_ = fs.WalkDir(os.DirFS(c.files()), ".", func(relative string, entry fs.DirEntry, err error) error {
		switch seen++; {
		case err != nil:
		case seen > searchLimit:
			return fs.SkipAll
		case isLitter(entry.Name()), entry.Name() == "node_modules", entry.Name() == "site-packages":
			return skip(entry)
		case entry.Type().IsRegular() && c.Files[relative].Shipped == "":
			paths = append(paths, relative)
		}
		return nil
	})
	return paths
}

func (s *Store) borrow(h *home, dir string, owner *workCopy, relative string) error {
	h.Lock()
	defer h.Unlock()
	running, ok := h.running.Load(dir)
	if !ok || !running.(*workCopy).mayBorrow(relative) || !owner.isDatabase(relative) {
		return nil
	}
	c := *running.(*workCopy)
	c.Borrowed = append(slices.Clone(c.Borrowed), relative)
	if err := s.saveBaseline(&c); err != nil {
		return err
	}
	h.setRunning(&c, true)
	root, err := os.OpenRoot(c.files())
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(path.Dir(relative), 0o755); err != nil {
		return err
	}
	return root.Symlink(owner.path(relative), relative)
}

// isBorrowed reports whether a path is a link to another copy's database, and so no write.
func (c *workCopy) isBorrowed(relative string) bool {
	if !slices.Contains(c.Borrowed, relative) {
		return false
	}
	target, _ := os.Readlink(c.path(relative))
	return strings.HasSuffix(target, "/"+filesDir+"/"+relative)
}

// giveBack removes the links that a copy has borrowed, once its processes have ended.
func (c *workCopy) giveBack() error {
	for _, relative := range c.Borrowed {
		if c.isBorrowed(relative) {
			if err := os.Remove(c.path(relative)); err != nil {
				return err
			}
		}
	}
	return nil
}
