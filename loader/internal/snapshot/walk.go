package snapshot

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/internal/versions"
	"github.com/plughost/plughost/loader/internal/realpath"
	"github.com/plughost/plughost/manifest"
)

// Limits are checked before any file is read.
type Limits struct {
	Entries int
	Bytes   int64
}

var (
	localLimits = Limits{Entries: 250_000, Bytes: 32 << 30}
	// SourceLimits bound what an upload expands to.
	SourceLimits = Limits{Entries: 250_000, Bytes: 1 << 30}
)

// walk lists a folder without reading its files.
type walk struct {
	*Snapshot
	dir, realDir string
	version      *versions.Tree
	files        []file
	entries      int
	bytes        int64
}

type position struct {
	path     string         // relative to the plugin folder
	tree     *versions.Tree // the version, or the package tree that holds it
	treePath string         // relative to that tree
	followed bool           // it was reached through a link
}

func (p position) child(name string) position {
	p.path, p.treePath = path.Join(p.path, name), path.Join(p.treePath, name)
	return p
}

func (p position) add(entry versions.Entry) {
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
		version: &versions.Tree{Source: dir, Packages: map[string]*versions.Tree{}},
	}
	root := position{tree: w.version}
	var info unix.Stat_t
	if err := w.stat(root, true, &info); err != nil {
		return nil, err
	}
	_ = w.stat(root.child(manifest.ConfigFileName), true, &info) // whoever reads it reports an error
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	return w, w.visitAll(root, entries)
}

// stat reads the status of a file, and notes it for Unchanged to compare.
func (w *walk) stat(at position, follow bool, info *unix.Stat_t) error {
	source, group := w.source(at), &w.seen.own
	if at.tree != w.version {
		group = &w.seen.packages
	}
	err := stat(source, follow, info)
	if err == nil {
		*group = append(*group, seenFile{source, follow, stampOf(info)})
	}
	return err
}

func (w *walk) source(at position) string { return w.dir + "/" + at.path }

func (w *walk) visitAll(parent position, entries []fs.DirEntry) error {
	isLitter := IsLitter
	if parent.tree != w.version {
		isLitter = isPackageLitter
	}
	for _, entry := range entries {
		at := parent.child(entry.Name())
		if w.leavesOut(at.path, isLitter) {
			continue
		}
		if w.onlySources && !entry.Type().IsRegular() && w.staysBehind(at) {
			w.Environments = append(w.Environments, at.path)
			continue
		}
		if w.entries++; w.entries > w.limits.Entries {
			return w.tooLarge(fmt.Sprintf("%d files and folders", w.limits.Entries), at)
		}
		if err := w.visit(at, false); err != nil && !disk.Vanished(err) {
			return err
		}
	}
	return nil
}

// staysBehind reports whether there is an environment that is not for another machine.
// Those of an MCP bundle are: it brings them, and no host builds them.
func (w *walk) staysBehind(at position) bool {
	if strings.HasPrefix(at.path, "bundle/") && disk.Exists(w.dir+"/bundle/"+manifest.FileName) {
		return false
	}
	return IsPackageFolder(path.Base(at.path)) || disk.Exists(w.source(at)+"/pyvenv.cfg") || disk.Exists(w.source(at)+"/conda-meta/history")
}

// visit skips pipes, sockets and devices.
func (w *walk) visit(at position, follow bool) error {
	var info unix.Stat_t
	if err := w.stat(at, follow, &info); err != nil {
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

func (w *walk) visitFile(at position, info *unix.Stat_t) error {
	if w.bytes += info.Size; w.bytes > w.limits.Bytes {
		return w.tooLarge(fmt.Sprintf("%d GiB", w.limits.Bytes>>30), at)
	}
	kind := versions.File
	if info.Mode&0o111 != 0 {
		kind = versions.Executable
	}
	w.files = append(w.files, file{tree: at.tree, index: len(at.tree.Entries), stamp: stampOf(info)})
	at.add(versions.Entry{Kind: kind, Size: info.Size})
	return nil
}

func (w *walk) visitDir(at position) error {
	entries, err := os.ReadDir(w.source(at))
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == statedir.MarkerFile }):
		w.stateFolders = append(w.stateFolders, at.path)
		return nil
	case at.tree != w.version:
		at.add(versions.Entry{Kind: versions.Directory})
	case IsPackageFolder(path.Base(at.path)):
		at.tree, at.treePath = &versions.Tree{Source: w.source(at)}, ""
		w.version.Packages[at.path] = at.tree
	default:
		at.add(versions.Entry{Kind: versions.Directory})
		w.Dirs = append(w.Dirs, w.source(at))
	}
	return w.visitAll(at, entries)
}

func (w *walk) visitLink(at position) error {
	target, err := os.Readlink(w.source(at))
	if err != nil {
		return err
	}
	first, _, _ := strings.Cut(target, "/")
	// Following only once on the way down keeps a loop of links finite.
	if !at.followed && (at.path == manifest.FileName || w.leadsIntoVolume(at, first)) {
		at.followed = true
		return w.visit(at, true)
	}
	target = w.targetInCopy(at, target)
	at.add(versions.Entry{Kind: versions.Link, Target: target, Sum: sha256.Sum256([]byte(target))})
	return nil
}

// leadsIntoVolume reports whether a link is one of a Kubernetes volume, which leads through first
// into a dated folder beside it. No other link can have the host read a file for a confined plugin.
func (w *walk) leadsIntoVolume(link position, first string) bool {
	if !isVolumeInternal(first) {
		return false
	}
	parent := realpath.Of(filepath.Dir(w.source(link)))
	relative, _ := filepath.Rel(parent, realpath.Of(w.source(link)))
	dated, _, _ := strings.Cut(relative, "/")
	return isVolumeInternal(dated)
}

// targetInCopy makes a link's target relative if what it names is copied too, and absolute if not.
func (w *walk) targetInCopy(link position, target string) string {
	parent := path.Dir(link.path)
	if !filepath.IsAbs(target) {
		target = filepath.Join(w.realDir, parent, target)
	}
	// The target may reach the folder through a link, as it does with a "current" release.
	resolved := filepath.Join(realpath.Of(filepath.Dir(target)), filepath.Base(target))
	for _, pair := range [][2]string{{w.realDir, target}, {w.dir, target}, {w.realDir, resolved}} {
		inside, err := filepath.Rel(pair[0], pair[1])
		if err != nil || !filepath.IsLocal(inside) || !w.covers(inside) {
			continue
		}
		if relative, err := filepath.Rel(parent, inside); err == nil {
			return relative
		}
	}
	return target
}

func (w *walk) tooLarge(limit string, at position) error {
	return fmt.Errorf(`%s: holds more than %s (reached at %q): move data out of the folder, or list it under "ignore" in %s`,
		w.dir, limit, at.path, manifest.FileName)
}
