package resolve

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/disk"
)

const (
	maxFiles = 100_000
	maxBytes = 1 << 30
)

// export copies a folder of a checkout.
type export struct {
	repository, from string
	files            int
	bytes            int64
	notes            []string
}

// Folder returns where a slash path of the repository is on the disk.
func (c *Checkout) Folder(path string) (string, error) {
	dir, err := filepath.EvalSymlinks(filepath.Join(c.Dir, path))
	if err != nil {
		return "", fmt.Errorf("the repository has no folder %q", path)
	} else if !inRepository(c.Dir, dir) {
		return "", fmt.Errorf("%q leads out of the repository", path)
	}
	return dir, nil
}

// Export copies a [Checkout.Folder] into the empty folder to, so that it stands alone: a link to
// elsewhere in the repository becomes a copy, and one that leaves the repository is refused.
func (c *Checkout) Export(from, to string) (notes []string, err error) {
	e := &export{repository: c.Dir, from: from}
	err = e.copyEntries(from, to, nil)
	return e.notes, err
}

func inRepository(repository, path string) bool {
	relative, err := filepath.Rel(repository, path)
	return err == nil && filepath.IsLocal(relative) && !slices.ContainsFunc(strings.Split(relative, "/"), isGitFolder)
}

func isGitFolder(name string) bool { return strings.EqualFold(name, ".git") }

func (e *export) shown(path string) string { return strings.TrimPrefix(path, e.repository+"/") }

// copyEntries is given the links that were followed on the way to from.
func (e *export) copyEntries(from, to string, followed []string) error {
	entries, err := os.ReadDir(from)
	for _, entry := range entries {
		if err == nil && !isGitFolder(entry.Name()) {
			err = e.copy(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name()), followed)
		}
	}
	return err
}

func (e *export) copy(from, to string, followed []string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	if e.files, e.bytes = e.files+1, e.bytes+info.Size(); e.files > maxFiles || e.bytes > maxBytes {
		return fmt.Errorf("the plugin has more than the limit of %d files or %d GiB; name a smaller folder with --path", maxFiles, maxBytes>>30)
	}
	switch {
	case info.IsDir():
		if err := os.Mkdir(to, 0o755); err != nil {
			return err
		}
		return e.copyEntries(from, to, followed)
	case info.Mode()&fs.ModeSymlink != 0:
		return e.copyLink(from, to, followed)
	case isLFSPointer(from, info):
		e.notes = append(e.notes, fmt.Sprintf("%s is only a pointer to a file in Git LFS; if the plugin needs it, set up git-lfs and update", e.shown(from)))
	}
	return disk.CopyFile(from, to)
}

func (e *export) copyLink(link, to string, followed []string) error {
	written, _ := os.Readlink(link)
	target, err := filepath.EvalSymlinks(link)
	switch {
	case filepath.IsAbs(written), !inRepository(e.repository, filepath.Join(filepath.Dir(link), written)), err == nil && !inRepository(e.repository, target):
		return fmt.Errorf("the link %q leads out of the repository, to %q; ask its author to put a copy there", e.shown(link), written)
	case errors.Is(err, fs.ErrNotExist):
		e.notes = append(e.notes, fmt.Sprintf("the link %s leads to nothing, and was left out", e.shown(link)))
		return nil
	case err != nil, slices.Contains(followed, link):
		return fmt.Errorf("the link %q leads in a circle", e.shown(link))
	case followed == nil && inRepository(e.from, target):
		relative, _ := filepath.Rel(filepath.Dir(link), target) // both are absolute
		return os.Symlink(relative, to)
	}
	return e.copy(target, to, append(slices.Clip(followed), link))
}

func isLFSPointer(path string, info fs.FileInfo) bool {
	const shortest, longest = 100, 1024
	if info.Size() < shortest || info.Size() > longest {
		return false
	}
	text, _ := os.ReadFile(path) // the copy reports an error
	return bytes.HasPrefix(text, []byte("version https://git-lfs.github.com/spec/"))
}
