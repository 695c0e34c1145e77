// Package showcase keeps the folder that stands for the author's when a plugin is deployed. It
// has copies of one version's files, and whatever the plugin writes there.
//
// A ledger beside the folder has the sums of the copies, and is written before any of them.
// Only a file that still has such a sum is ever replaced or deleted. All else is data.
package showcase

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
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
	Digest string                  // of the version that is shown; "" until all of it is
	Copies map[string]versions.Sum // by path
}

// Dir returns a plugin's folder, which may not exist.
func (f *Folders) Dir(name string) string {
	return f.state.Path(statedir.Deployed, statedir.FileName(name))
}

// No FileName starts with a dot.
func (f *Folders) ledgerFile(name string) string {
	return f.state.Path(statedir.Deployed, "."+statedir.FileName(name))
}

// Show makes a plugin's folder show a stored version without its package folders, and have some
// more folders. When that is done, it returns the version's paths at which there is other data.
// After a failure or a kill the next call goes on.
func (f *Folders) Show(name string, version *versions.Tree, folders []string) (inTheWay []string, err error) {
	items := slices.DeleteFunc(version.Items(), func(item versions.Item) bool { return item.Packaged })
	for _, folder := range folders {
		at := ""
		for part := range strings.SplitSeq(folder, "/") {
			if at = path.Join(at, part); !slices.ContainsFunc(items, func(item versions.Item) bool { return item.Path == at }) {
				items = append(items, versions.Item{Path: at, Kind: versions.Directory, Sum: versions.DirSum})
			}
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.show(name, version.Digest, items)
}

// Clear deletes a plugin's folder, but for its data.
func (f *Folders) Clear(name string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !disk.Exists(f.ledgerFile(name)) {
		return nil
	}
	if _, err := f.show(name, "", nil); err != nil {
		return err
	}
	_ = os.Remove(f.Dir(name)) // unless it holds data
	return os.Remove(f.ledgerFile(name))
}

func (f *Folders) show(name, digest string, items []versions.Item) (inTheWay []string, err error) {
	shown := ledger{Copies: map[string]versions.Sum{}}
	if err := disk.ReadGob(f.ledgerFile(name), &shown); disk.Unreadable(err) {
		return nil, err
	}
	if digest != "" && shown.Digest == digest && disk.Exists(f.Dir(name)) {
		return nil, nil
	}
	if _, err := f.state.MakeDir(statedir.Deployed, statedir.FileName(name)); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(f.Dir(name)) // the plugin could have left a link anywhere
	if err != nil {
		return nil, err
	}
	defer root.Close()
	// None of this is worth the reserve of a full disk.
	save := func(digest string) error {
		return disk.WriteGob(f.ledgerFile(name), f.state.Temp(), ledger{digest, shown.Copies})
	}
	if shown.Digest != "" {
		if err := save(""); err != nil {
			return nil, err
		}
	}
	dir := folder{root, shown.Copies}
	if err := dir.removeAllBut(items); err != nil {
		return nil, err
	}
	missing, inTheWay := dir.plan(items)
	if err := save(""); err != nil {
		return nil, err
	}
	for _, item := range missing {
		if err := dir.add(item); errors.Is(err, fs.ErrExist) {
			delete(shown.Copies, item.Path) // the plugin came first
		} else if err != nil {
			return nil, err
		}
	}
	return inTheWay, save(digest)
}
