package snapshot

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/plughost/plughost/internal/loader/internal/realpath"
	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/store"
)

// The limits are checked before any file is read.
const (
	maxEntries = 250_000
	maxBytes   = 32 << 30
)

// walk lists a folder without reading its files.
type walk struct {
	*Snapshot
	dir, realDir string
	version      *store.Tree
	files        []file
	entries      int
	bytes        int64
}

// place is a position in the walk.
type place struct {
	path     string      // relative to the plugin folder
	tree     *store.Tree // the version, or the package tree that holds it
	treePath string      // relative to that tree
	followed bool        // it was reached through a link
}

func (p place) child(name string) place {
	p.path, p.treePath = path.Join(p.path, name), path.Join(p.treePath, name)
	return p
}

func (p place) add(entry store.Entry) {
	entry.Path = p.treePath
	p.tree.Entries = append(p.tree.Entries, entry)
}

func list(s *Snapshot, dir string) (*walk, error) {
	realDir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	w := &walk{
		Snapshot: s, dir: dir, realDir: realDir,
		version: &store.Tree{Source: dir, Packages: map[string]*store.Tree{}},
	}
	root := place{tree: w.version}
	var info unix.Stat_t
	if err := w.witness(root, true, &info); err != nil {
		return nil, err
	}
	_ = w.witness(root.child(manifest.ConfigFileName), true, &info) // whoever reads it reports an error
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	return w, w.visitAll(root, entries)
}

// witness is a stat that Current will repeat.
func (w *walk) witness(at place, follow bool, info *unix.Stat_t) error {
	source, group := w.source(at), &w.witnesses.own
	if at.tree != w.version {
		group = &w.witnesses.packages
	}
	err := stat(source, follow, info)
	if err == nil {
		*group = append(*group, witness{source, follow, stampOf(info)})
	}
	return err
}

func (w *walk) source(at place) string { return w.dir + "/" + at.path }

func (w *walk) visitAll(parent place, entries []fs.DirEntry) error {
	isLitter := IsLitter
	if parent.tree != w.version {
		isLitter = isPackageLitter
	}
	for _, entry := range entries {
		at := parent.child(entry.Name())
		if w.leavesOut(at.path, isLitter) {
			continue
		}
		if w.entries++; w.entries > maxEntries {
			return w.tooLarge(fmt.Sprintf("%d files and folders", maxEntries), at)
		}
		if err := w.visit(at, false); err != nil && !vanished(err) {
			return err
		}
	}
	return nil
}

func vanished(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// visit passes over pipes, sockets and devices.
func (w *walk) visit(at place, follow bool) error {
	var info unix.Stat_t
	if err := w.witness(at, follow, &info); err != nil {
		return err
	}
	switch info.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		return w.visitDir(at)
	case unix.S_IFLNK:
		return w.visitLink(at)
	case unix.S_IFREG:
		return w.visitFile(at, &info)
	}
	return nil
}

func (w *walk) visitFile(at place, info *unix.Stat_t) error {
	if w.bytes += info.Size; w.bytes > maxBytes {
		return w.tooLarge(fmt.Sprintf("%d GiB", maxBytes>>30), at)
	}
	kind := store.File
	if info.Mode&0o111 != 0 {
		kind = store.Executable
	}
	w.files = append(w.files, file{tree: at.tree, index: len(at.tree.Entries), stamp: stampOf(info)})
	at.add(store.Entry{Kind: kind, Size: info.Size})
	return nil
}

func (w *walk) visitDir(at place) error {
	entries, err := os.ReadDir(w.source(at))
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == store.MarkerFile }):
		w.stateFolders = append(w.stateFolders, at.path)
		return nil
	case at.tree != w.version:
		at.add(store.Entry{Kind: store.Directory})
	case IsPackageFolder(path.Base(at.path)):
		at.tree, at.treePath = &store.Tree{Source: w.source(at)}, ""
		w.version.Packages[at.path] = at.tree
	default:
		at.add(store.Entry{Kind: store.Directory})
		w.Dirs = append(w.Dirs, w.source(at))
	}
	return w.visitAll(at, entries)
}

func (w *walk) visitLink(at place) error {
	target, err := os.Readlink(w.source(at))
	if err != nil {
		return err
	}
	first, _, _ := strings.Cut(target, "/")
	// Following only once on the way down keeps a loop of links finite.
	if !at.followed && (at.path == manifest.FileName || isVolumeInternal(first)) {
		at.followed = true
		return w.visit(at, true)
	}
	target = w.portable(at, target)
	at.add(store.Entry{Kind: store.Link, Target: target, Sum: sha256.Sum256([]byte(target))})
	return nil
}

// portable returns the target that a link needs in a copy: relative if what it
// names is copied too, and absolute if not.
func (w *walk) portable(link place, target string) string {
	parent := path.Dir(link.path)
	if !filepath.IsAbs(target) {
		target = filepath.Join(w.realDir, parent, target)
	}
	// The target may reach the folder through a link, as it does with a "current" release.
	resolved := filepath.Join(realpath.Of(filepath.Dir(target)), filepath.Base(target))
	for _, way := range [][2]string{{w.realDir, target}, {w.dir, target}, {w.realDir, resolved}} {
		inside, err := filepath.Rel(way[0], way[1])
		if err != nil || !filepath.IsLocal(inside) || !w.covers(inside) {
			continue
		}
		if relative, err := filepath.Rel(parent, inside); err == nil {
			return relative
		}
	}
	return target
}

func (w *walk) tooLarge(limit string, at place) error {
	return fmt.Errorf(`%s: holds more than %s (reached at %q): move data out of the folder, or list it under "ignore" in %s`,
		w.dir, limit, at.path, manifest.FileName)
}
