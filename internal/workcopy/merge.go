package workcopy

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/versions"
)

// merger brings what a plugin wrote in one copy into a new one, in which no
// process runs yet. It moves the files of an idle copy, and shares those of a
// running one.
//
// Each step is one rename, and a file always wins over a deletion. So a
// merger that is killed leaves two copies that the next one can merge.
type merger struct {
	// root is the plugin's folder in work/. Going through it, no link that a
	// plugin has left can lead the host to other files.
	root     *os.Root
	from, to *workCopy
	// earlier holds the copies that were merged before from.
	earlier []scanned
	// conflicts holds the paths that stay behind, because another file has their place.
	conflicts []string
}

// in returns a path in a copy as root knows it.
func (g *merger) in(c *workCopy, relative string) string {
	return strings.TrimPrefix(c.path(relative), g.root.Name()+"/")
}

// repeatDeletions deletes in the new copy what the plugin deleted in the old one, if it is the same file.
func (g *merger) repeatDeletions(deleted []string) {
	var deletions []string
	for path, edit := range g.from.withDeletions(deleted) {
		sameFile := edit.Deleted && g.to.Files[path].Shipped == edit.Base
		if sameFile && (g.to.untouched(path) || edit.Base == versions.DirSum && g.to.stamp(path).Kind == versions.Directory) {
			deletions = append(deletions, path)
		}
	}
	for path, shared := range g.from.Shared {
		if g.from.stamp(path) == (stamp{}) && g.to.stamp(path) == shared.Theirs {
			deletions = append(deletions, path)
		}
	}
	slices.Sort(deletions)
	for _, path := range slices.Backward(deletions) {
		// A database with a log has been written, however untouched it looks.
		if !g.blocked(path) && !g.to.isProgram(path) && len(g.to.withSidecars(path)) == 1 {
			_ = g.root.Remove(g.in(g.to, path)) // a folder stays if it holds something new
		}
	}
}

func (g *merger) mergeAll(paths []string) error {
	for _, path := range slices.DeleteFunc(slices.Clone(paths), g.from.isSidecar) {
		if err := g.mergePath(path); err != nil {
			return err
		}
	}
	return nil
}

// mergePath brings one file with its sidecars, or one folder, or else notes a conflict.
func (g *merger) mergePath(path string) error {
	theirs, ours, group := g.from.stamp(path), g.to.stamp(path), g.from.withSidecars(path)
	switch {
	case theirs.Kind == 0, g.from.isDatabaseLink(path):
		return nil
	case g.blocked(path), g.to.isProgram(path), g.superseded(path, theirs):
	case theirs.Kind == versions.Directory && (ours.Kind == versions.Directory || g.free(group)):
		return g.mergeDir(path)
	case g.untouchedShare(group):
		return nil // the copy that they came from has decided what is there
	case g.free(append(g.to.withSidecars(path), group...)):
		return g.mergeFiles(group)
	case len(group) == 1 && !g.from.running && theirs.Kind == versions.File && ours.Kind == versions.File && g.sameAsShipped(path):
		return g.root.Remove(g.in(g.from, path)) // an unchanged database, whose log was moved before a kill
	}
	g.conflicts = append(g.conflicts, group...)
	return nil
}

// sameAsShipped reports whether both copies have at path what the new one's version gave it.
func (g *merger) sameAsShipped(path string) bool {
	content, err := versions.ReadSum(g.from.path(path))
	return err == nil && content == g.to.Files[path].Content && g.to.asShipped(path)
}

// blocked reports whether the new copy has a file or a link where path needs a folder.
func (g *merger) blocked(relative string) bool {
	for dir := path.Dir(relative); dir != "."; dir = path.Dir(dir) {
		if kind := g.to.stamp(dir).Kind; kind != 0 && kind != versions.Directory {
			return true
		}
	}
	return false
}

// superseded reports whether the author has shipped something else at that path since the plugin wrote it.
func (g *merger) superseded(path string, theirs stamp) bool {
	if main, _ := databaseOf(path); theirs.Kind == versions.File && g.from.stamp(main) == (stamp{}) && g.to.Files[main].Shipped != versions.DirSum && g.to.Files[main].Shipped != "" {
		path = main // a sidecar whose database a kill has left elsewhere
	}
	shipped := g.to.Files[path].Shipped
	if theirs.Kind != versions.Directory || shipped != versions.DirSum {
		return shipped != "" && shipped != g.from.base(path)
	}
	// Folders are merged, but a mix of two installations of packages would not work.
	return slices.ContainsFunc([]string{path + "/pyvenv.cfg", path + "/.package-lock.json"}, func(marker string) bool {
		return g.to.Files[marker].Shipped != "" && g.from.stamp(marker).Kind != 0
	})
}

// untouchedShare reports whether the files are as from got them, from a copy that has been merged.
func (g *merger) untouchedShare(group []string) bool {
	return !slices.ContainsFunc(group, func(path string) bool {
		shared := g.from.Shared[path]
		return shared.Ours != g.from.stamp(path) || !slices.ContainsFunc(g.earlier, func(s scanned) bool { return s.Serial == shared.From })
	})
}

// free reports whether the new copy has nothing at those paths that an earlier process wrote, and this one did not see.
func (g *merger) free(paths []string) bool {
	return !slices.ContainsFunc(paths, func(path string) bool {
		ours := g.to.stamp(path)
		return !g.to.untouched(path) && ours != g.from.Shared[path].Theirs && ours.Inode != g.from.stamp(path).Inode
	})
}

func (g *merger) mergeDir(dir string) error {
	if g.to.stamp(dir).Kind != versions.Directory {
		if err := g.clear(dir); err != nil {
			return err
		}
		if !g.from.running && len(g.from.Shared) == 0 {
			return move(g.root, g.in(g.from, dir), g.in(g.to, dir))
		}
		if err := g.root.Mkdir(g.in(g.to, dir), 0o755); err != nil {
			return err
		}
	}
	children, err := g.from.children(dir)
	if err != nil {
		return err
	}
	return g.mergeAll(children)
}

// mergeFiles brings a file after its sidecars.
func (g *merger) mergeFiles(group []string) error {
	main := group[len(group)-1]
	if len(group) == 1 && g.to.stamp(main).Inode == g.from.stamp(main).Inode {
		return nil
	}
	for _, path := range slices.Concat(g.to.withSidecars(main), group) {
		if err := g.clear(path); err != nil {
			return err
		}
	}
	// Through two names SQLite would keep two logs for one database, and corrupt it.
	separate := g.from.running && (len(group) > 1 || g.from.isDatabase(main))
	for _, path := range group {
		var err error
		if g.from.running {
			err = g.share(path, separate)
		} else {
			err = move(g.root, g.in(g.from, path), g.in(g.to, path))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// clear makes way for a file in the new copy.
func (g *merger) clear(relative string) error {
	if err := g.root.Remove(g.in(g.to, relative)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return g.root.MkdirAll(g.in(g.to, path.Dir(relative)), 0o755)
}

// share gives the new copy a hard link to a file, or else a separate copy of it.
func (g *merger) share(path string, separate bool) error {
	from, to, theirs := g.in(g.from, path), g.in(g.to, path), g.from.stamp(path)
	var err error
	if separate || g.root.Link(from, to) != nil {
		err = duplicate(g.root, from, to)
	}
	if disk.Vanished(err) {
		return nil
	}
	g.to.Shared[path] = sharedFile{From: g.from.Serial, Theirs: theirs, Ours: g.to.stamp(path)}
	return err
}

func (c *workCopy) withDeletions(deleted []string) map[string]edit {
	edits := map[string]edit{}
	maps.Copy(edits, c.Earlier)
	for _, path := range deleted {
		edits[path] = edit{Base: c.base(path), Deleted: true}
	}
	return edits
}

// inherit notes in c what the plugin did in an earlier copy to files that c's version lacks or has otherwise.
func (c *workCopy) inherit(from *workCopy, w writes) {
	edits := from.withDeletions(w.deleted)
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
