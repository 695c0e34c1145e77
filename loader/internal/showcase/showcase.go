// Package showcase keeps the folder that stands for the author's when a plugin is deployed. It
// has copies of one version's files, and whatever the plugin writes there.
//
// A ledger beside the folder has the sums of the copies, and is written before any of them.
// Only a file that still has such a sum is ever replaced or deleted. All else is data.
package showcase

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/internal/versions"
)

// Folders are those of one state folder. It is safe for concurrent use.
type Folders struct {
	state *statedir.Dir
	mu    sync.Mutex
}

func New(state *statedir.Dir) *Folders { return &Folders{state: state} }

// A ledger is stored as gob, so the names of its fields are part of the format.
type ledger struct {
	Digest string                    // of the version that is shown; "" until all of it is
	Sums   map[string][]versions.Sum // by path
}

// Dir returns a plugin's folder, which may not exist.
func (f *Folders) Dir(name string) string {
	return f.state.Path(statedir.Deployed, statedir.FileName(name))
}

// No FileName starts with a dot.
func (f *Folders) ledgerFile(name string) string {
	return f.state.Path(statedir.Deployed, "."+statedir.FileName(name))
}

// Show makes a plugin's folder show a stored version. After a failure the next call goes on.
func (f *Folders) Show(name string, version *versions.Tree) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.show(name, version)
}

// Clear deletes a plugin's folder, but for its data.
func (f *Folders) Clear(name string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !disk.Exists(f.ledgerFile(name)) {
		return nil
	}
	if err := f.show(name, &versions.Tree{}); err != nil {
		return err
	}
	_ = os.Remove(f.Dir(name)) // unless it holds data
	return os.Remove(f.ledgerFile(name))
}

func (f *Folders) show(name string, version *versions.Tree) error {
	var old ledger
	if err := disk.ReadGob(f.ledgerFile(name), &old); disk.Unreadable(err) {
		return err
	}
	if old.Digest != "" && old.Digest == version.Digest && disk.Exists(f.Dir(name)) {
		return nil
	}
	dir, err := f.state.MakeDir(statedir.Deployed, statedir.FileName(name))
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir) // the plugin could have left a link anywhere
	if err != nil {
		return err
	}
	defer root.Close()

	items := version.Items()
	wanted, either := map[string][]versions.Sum{}, map[string][]versions.Sum{}
	maps.Copy(either, old.Sums)
	for _, item := range items {
		if wanted[item.Path] = []versions.Sum{item.Sum}; !slices.Contains(either[item.Path], item.Sum) {
			either[item.Path] = append(either[item.Path], item.Sum)
		}
	}
	save := func(l ledger) error {
		return f.state.WithReserve(func() error { return disk.WriteGob(f.ledgerFile(name), f.state.Temp(), l) })
	}
	if err := save(ledger{Sums: either}); err != nil {
		return err
	}
	if err := cmp.Or(removeCopies(root, old.Sums, wanted), f.addCopies(root, items)); err != nil {
		return err
	}
	return save(ledger{version.Digest, wanted})
}

// removeCopies deletes what the host put there and no longer wants.
func removeCopies(root *os.Root, shown, wanted map[string][]versions.Sum) error {
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(shown))) {
		if slices.Equal(shown[name], wanted[name]) || !inRealFolder(root, name) {
			continue
		}
		sum, err := versions.ReadSum(filepath.Join(root.Name(), name))
		if err != nil || !slices.Contains(shown[name], sum) || slices.Contains(wanted[name], sum) {
			continue
		}
		if err := root.Remove(name); err != nil && sum != versions.DirSum { // a folder may hold data
			return err
		}
	}
	return nil
}

func (f *Folders) addCopies(root *os.Root, items []versions.Item) error {
	for _, item := range items {
		if _, err := root.Lstat(item.Path); !errors.Is(err, fs.ErrNotExist) || !inRealFolder(root, item.Path) {
			continue
		}
		if err := f.addCopy(root, item); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

func (f *Folders) addCopy(root *os.Root, item versions.Item) error {
	switch item.Kind {
	case versions.Directory:
		return root.Mkdir(item.Path, 0o755)
	case versions.Link:
		target, err := os.Readlink(item.StoredAt)
		if err != nil {
			return err
		}
		return root.Symlink(target, item.Path)
	}
	// Half a copy would pass for data.
	staged := filepath.Join(f.state.Temp(), "shown-"+rand.Text())
	defer os.Remove(staged)
	mode := fs.FileMode(0o644)
	if item.Kind == versions.Executable {
		mode = 0o755
	}
	if err := cmp.Or(disk.CopyFile(item.StoredAt, staged), os.Chmod(staged, mode)); err != nil {
		return err
	}
	return os.Link(staged, filepath.Join(root.Name(), item.Path))
}

// inRealFolder reports whether all above a path are folders, and none a link.
func inRealFolder(root *os.Root, name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := root.Lstat(dir); err != nil || !info.IsDir() {
			return false
		}
	}
	return true
}
