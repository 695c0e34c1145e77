package store

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
)

// carrier brings what a plugin wrote in one copy into a new one, in which no
// process runs yet. It moves the files of an idle copy, and shares those of a
// running one.
//
// Each step is one rename, and a file always wins over a deletion. So a
// carrier that is killed leaves two copies that the next one can merge.
type carrier struct {
	// root is the plugin's folder in work/. Going through it, no link that a
	// plugin has left can lead the host to other files.
	root     *os.Root
	from, to *workCopy
	// earlier holds the copies that were carried before from.
	earlier []source
	// refused holds what cannot come along, because another file has its place.
	refused []string
}

// in returns a path in a copy as root knows it.
func (c *carrier) in(copy *workCopy, relative string) string {
	return strings.TrimPrefix(copy.path(relative), c.root.Name()+"/")
}

func (c *carrier) carry(w writes) error {
	c.repeatDeletions(w)
	return c.bringAll(w.written)
}

func (c *carrier) repeatDeletions(w writes) {
	bases := map[string]sum{}
	for path, earlier := range c.from.Earlier {
		if earlier.Deleted {
			bases[path] = earlier.Base
		}
	}
	for _, path := range w.deleted {
		bases[path] = c.from.base(path)
	}
	var doomed []string
	for path, base := range bases {
		if c.to.Files[path].Shipped == base && (c.to.pristine(path) || base == dirSum && c.to.stamp(path).Kind == Directory) {
			doomed = append(doomed, path)
		}
	}
	for path, shared := range c.from.Shared {
		if c.from.stamp(path) == (stamp{}) && c.to.stamp(path) == shared.Theirs {
			doomed = append(doomed, path)
		}
	}
	slices.Sort(doomed)
	for _, path := range slices.Backward(doomed) {
		// A database with a log has been written, however untouched it looks.
		if !c.blocked(path) && !c.to.isProgram(path) && len(c.to.withSidecars(path)) == 1 {
			_ = c.root.Remove(c.in(c.to, path)) // a folder stays if it holds something new
		}
	}
}

func (c *carrier) bringAll(paths []string) error {
	for _, path := range slices.DeleteFunc(slices.Clone(paths), c.from.isSidecar) {
		if err := c.bring(path); err != nil {
			return err
		}
	}
	return nil
}

func (c *carrier) bring(path string) error {
	theirs, ours, group := c.from.stamp(path), c.to.stamp(path), c.from.withSidecars(path)
	switch {
	case theirs.Kind == 0, c.from.isBorrowed(path):
		return nil
	case c.blocked(path), c.to.isProgram(path), c.superseded(path, theirs):
	case theirs.Kind == Directory && (ours.Kind == Directory || c.free(group)):
		return c.bringDir(path)
	case c.untouchedShare(group):
		return nil // that copy had the last word
	case c.free(append(c.to.withSidecars(path), group...)):
		return c.bringFiles(group)
	case len(group) == 1 && !c.from.running && theirs.Kind == File && ours.Kind == File && c.sameAsShipped(path):
		return c.root.Remove(c.in(c.from, path)) // a kill parted it from its log, and there is nothing in it to keep
	}
	c.refused = append(c.refused, group...)
	return nil
}

// sameAsShipped reports whether both copies have at path what the new one's version gave it.
func (c *carrier) sameAsShipped(path string) bool {
	info, err := os.Lstat(c.from.path(path))
	if err != nil || !c.to.asShipped(path) {
		return false
	}
	content, err := hashItem(c.from.path(path), info)
	return err == nil && content == c.to.Files[path].Content
}

// blocked reports whether the new copy has a file or a link where path needs a folder.
func (c *carrier) blocked(relative string) bool {
	for dir := path.Dir(relative); dir != "."; dir = path.Dir(dir) {
		if kind := c.to.stamp(dir).Kind; kind != 0 && kind != Directory {
			return true
		}
	}
	return false
}

// superseded reports whether the author has shipped something else at that path since the plugin wrote it.
func (c *carrier) superseded(path string, theirs stamp) bool {
	if main, _ := databaseOf(path); theirs.Kind == File && c.from.stamp(main) == (stamp{}) && c.to.Files[main].Shipped != dirSum && c.to.Files[main].Shipped != "" {
		path = main // a sidecar that a kill has parted from its database
	}
	shipped := c.to.Files[path].Shipped
	if theirs.Kind != Directory || shipped != dirSum {
		return shipped != "" && shipped != c.from.base(path)
	}
	// Folders are merged, but two installations of packages would make neither.
	return slices.ContainsFunc([]string{path + "/pyvenv.cfg", path + "/.package-lock.json"}, func(mark string) bool {
		return c.to.Files[mark].Shipped != "" && c.from.stamp(mark).Kind != 0
	})
}

// untouchedShare reports whether the files are as from got them, from a copy that has been carried.
func (c *carrier) untouchedShare(group []string) bool {
	return !slices.ContainsFunc(group, func(path string) bool {
		shared := c.from.Shared[path]
		return shared.Ours != c.from.stamp(path) || !slices.ContainsFunc(c.earlier, func(s source) bool { return s.Serial == shared.From })
	})
}

// free reports whether the new copy has nothing at those paths that an earlier process wrote, and this one did not see.
func (c *carrier) free(paths []string) bool {
	return !slices.ContainsFunc(paths, func(path string) bool {
		ours := c.to.stamp(path)
		return !c.to.pristine(path) && ours != c.from.Shared[path].Theirs && ours.Inode != c.from.stamp(path).Inode
	})
}

func (c *carrier) bringDir(dir string) error {
	if c.to.stamp(dir).Kind != Directory {
		if err := c.clear(dir); err != nil {
			return err
		}
		if !c.from.running && len(c.from.Shared) == 0 {
			return move(c.root, c.in(c.from, dir), c.in(c.to, dir))
		}
		if err := c.root.Mkdir(c.in(c.to, dir), 0o755); err != nil {
			return err
		}
	}
	children, err := c.from.children(dir)
	if err != nil && !vanished(err) {
		return err
	}
	return c.bringAll(children)
}

// bringFiles brings a file after its sidecars.
func (c *carrier) bringFiles(group []string) error {
	main := group[len(group)-1]
	if len(group) == 1 && c.to.stamp(main).Inode == c.from.stamp(main).Inode {
		return nil
	}
	for _, path := range slices.Concat(c.to.withSidecars(main), group) {
		if err := c.clear(path); err != nil {
			return err
		}
	}
	// Through two names SQLite would keep two logs for one database, and corrupt it.
	separate := c.from.running && (len(group) > 1 || c.from.isDatabase(main))
	for _, path := range group {
		var err error
		if c.from.running {
			err = c.share(path, separate)
		} else {
			err = move(c.root, c.in(c.from, path), c.in(c.to, path))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// clear makes way for a file in the new copy.
func (c *carrier) clear(relative string) error {
	if err := c.root.Remove(c.in(c.to, relative)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return c.root.MkdirAll(c.in(c.to, path.Dir(relative)), 0o755)
}

// share gives the new copy a hard link to a file, or else a separate copy of it.
func (c *carrier) share(path string, separate bool) error {
	from, to, theirs := c.in(c.from, path), c.in(c.to, path), c.from.stamp(path)
	var err error
	if separate || c.root.Link(from, to) != nil {
		err = duplicate(c.root, from, to)
	}
	if vanished(err) {
		return nil
	}
	c.to.Shared[path] = share{From: c.from.Serial, Theirs: theirs, Ours: c.to.stamp(path)}
	return err
}

// inherit notes in c what the plugin did in an earlier copy to files that c's version lacks or has otherwise.
func (c *workCopy) inherit(from *workCopy, w writes) {
	edits := maps.Clone(from.Earlier)
	if edits == nil {
		edits = map[string]edit{}
	}
	for _, path := range w.deleted {
		edits[path] = edit{Base: from.base(path), Deleted: true}
	}
	for _, path := range w.written {
		edits[path] = edit{Base: from.base(path)}
	}
	for path, edit := range edits {
		shipped := c.Files[path].Shipped
		if edit.Base != "" && edit.Base != shipped && (edit.Deleted || shipped == "" && from.stamp(path) != stamp{}) {
			c.Earlier[path] = edit
		}
	}
}
