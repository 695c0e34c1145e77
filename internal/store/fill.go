package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"
)

// filler puts the files of a version in a new working copy.
type filler struct {
	*workCopy
	adapted map[string][]byte
	// replaced holds the paths that the plugin's own files are about to take.
	replaced map[string]bool
	// siblings are the plugin's other copies. A link to a file of theirs is much
	// cheaper than a copy, and unlike a link into the store it may be written.
	siblings []*workCopy

	room   int64           // what a linked copy may still take of the disk
	needed map[string]bool // the folders that even a linked copy must have of its own
}

func (f *filler) fill(ctx context.Context, items []item) error {
	if err := os.Mkdir(f.files(), 0o700); err != nil {
		return err
	}
	f.Inode, f.Files, f.room = f.stamp(".").Inode, make(map[string]placed, len(items)), linkedRoom
	linkedDir := "\x00"
	for _, item := range items {
		if strings.HasPrefix(item.Path, linkedDir) {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		file, err := f.place(item)
		if err != nil {
			return err
		}
		f.Files[item.Path], f.Packaged = file, f.Packaged || item.packaged
		if file.isLinkedDir() {
			linkedDir = item.Path + "/"
		}
	}
	return nil
}

func (f *filler) place(item item) (file placed, err error) {
	file, to := placed{Shipped: item.Sum, Content: item.Sum}, f.path(item.Path)
	content, adapted := f.adapted[item.Path]
	switch {
	case item.kind() == Directory && (!item.packaged || f.needed[item.Path] || f.affords(0)):
		return file, os.Mkdir(to, 0o755)
	case item.kind() == Directory:
		file.Content, err = sumOf(Link, sha256.Sum256([]byte(item.source))), linkStoredDir(item, to)
	case f.replaced[item.Path]:
		return file, nil
	case item.kind() == Link:
		err = copyLink(item.source, to)
	case adapted:
		file.Content = sumOf(item.kind(), sha256.Sum256(content))
		err = copyFile(item.source, to, strings.NewReader(string(content)))
	case f.linkToSibling(item):
	case f.Linked && !f.affordsFile(item):
		err = linkFile(item.source, to)
	default:
		err = copyFile(item.source, to, nil)
	}
	file.Stamp = f.stamp(item.Path)
	return file, err
}

func (f *filler) linkToSibling(item item) bool {
	for _, sibling := range f.siblings {
		// Two running processes share only packages: a plugin's own files may be databases.
		file := sibling.Files[item.Path]
		if file.Content != item.Sum || sibling.Linked || sibling.running && !item.packaged || os.Link(sibling.path(item.Path), f.path(item.Path)) != nil {
			continue
		}
		if f.stamp(item.Path) == file.Stamp {
			return true
		}
		_ = os.Remove(f.path(item.Path)) // if it stays, the copy fails
	}
	return false
}

func copyLink(from, to string) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	return os.Symlink(target, to)
}

// linkFile copies where the file system has no hard links.
func linkFile(from, to string) error {
	if os.Link(from, to) == nil {
		return nil
	}
	return copyFile(from, to, nil)
}

// copyFile makes a writable copy of a stored file, with other content if that is not nil.
func copyFile(from, to string, content io.Reader) error {
	source, err := OpenRegular(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if content == nil {
		content = source // between two files, Linux shares the blocks if the file system can
	}
	if info.Mode()&0o100 != 0 {
		// A process forked now would inherit the open file, and running it would fail with "text file busy".
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
	}
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, info.Mode()|0o200)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	// In the past, so that any write changes it, however coarse the file system's clock.
	return os.Chtimes(to, time.Time{}, info.ModTime().Add(-2*time.Second))
}

// plan finds what the plugin's other copies save the filler, and what they ask of it.
func (f *filler) plan(items []item, sources []source) {
	bases := map[string]sum{}
	for _, from := range sources {
		f.siblings = append(f.siblings, from.workCopy)
		for _, path := range from.written {
			f.need(path)
			if len(sources) == 1 && len(from.Shared) == 0 && !from.isSidecar(path) {
				bases[path] = from.base(path)
			}
		}
	}
	for _, item := range items {
		if bases[item.Path] == item.Sum && !slices.Contains(f.program, item.Path) {
			f.replaced[item.Path] = true
		}
	}
	for path := range f.adapted {
		f.need(path)
	}
}
