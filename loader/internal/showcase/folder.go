package showcase

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/versions"
)

// staged is where a copy is made, since half a copy would pass for data. No version has
// a file of that name, and no confined plugin can write at the top of its folder.
const staged = ".plughost-copy.tmp"

// A folder is one plugin's, with the copies that its ledger lists.
type folder struct {
	*os.Root
	copies map[string]versions.Sum
}

// removeAllBut deletes the copies that are not among items.
func (f folder) removeAllBut(items []versions.Item) error {
	wanted := make(map[string]versions.Sum, len(items))
	for _, item := range items {
		wanted[item.Path] = item.Sum
	}
	_ = f.Remove(staged) // if it stays, the next copy fails
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(f.copies))) {
		sum := f.copies[name]
		if sum == wanted[name] {
			continue
		}
		// What was written to a database may be all in its log.
		if f.sumAt(name) == sum && !f.has(name+"-wal") && !f.has(name+"-journal") {
			if err := f.Remove(name); err != nil && sum != versions.DirSum { // a folder may hold data
				return err
			}
		}
		delete(f.copies, name)
	}
	return nil
}

// plan enters the items that are missing among the copies, and returns those and the ones that data is in the way of.
func (f folder) plan(items []versions.Item) (missing []versions.Item, inTheWay []string) {
	isFolder := map[string]bool{".": true} // or is about to be
	for _, item := range items {
		if !isFolder[path.Dir(item.Path)] {
			continue
		}
		if !f.has(item.Path) {
			missing, f.copies[item.Path] = append(missing, item), item.Sum
		} else if (item.Kind == versions.Directory || f.copies[item.Path] == "") && f.sumAt(item.Path) != item.Sum {
			inTheWay = append(inTheWay, item.Path)
			continue
		}
		isFolder[item.Path] = item.Kind == versions.Directory
	}
	return missing, inTheWay
}

func (f folder) has(name string) bool {
	_, err := f.Lstat(name)
	return err == nil
}

// sumAt is "" for what cannot be read, or is reached through a link.
func (f folder) sumAt(name string) versions.Sum {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := f.Lstat(dir); err != nil || !info.IsDir() {
			return ""
		}
	}
	if sum, err := versions.ReadSum(filepath.Join(f.Name(), name)); err == nil {
		return sum
	}
	return ""
}

// add fails with fs.ErrExist if something has taken the item's path.
func (f folder) add(item versions.Item) error {
	mode := fs.FileMode(0o644)
	switch item.Kind {
	case versions.Directory:
		return f.Mkdir(item.Path, 0o755)
	case versions.Link:
		target, err := os.Readlink(item.StoredAt)
		if err != nil {
			return err
		}
		return f.Symlink(target, item.Path)
	case versions.Executable:
		mode = 0o755
	}
	defer f.Remove(staged)
	if err := f.stage(item.StoredAt, mode); err != nil {
		return fmt.Errorf("copy %q: %v", item.Path, err)
	}
	if err := f.Link(staged, item.Path); err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	return f.Rename(staged, item.Path) // the file system has no hard links
}

func (f folder) stage(from string, mode fs.FileMode) error {
	original, err := disk.OpenRegular(from)
	if err != nil {
		return err
	}
	defer original.Close()
	file, err := f.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, original)
	return errors.Join(err, file.Close())
}
