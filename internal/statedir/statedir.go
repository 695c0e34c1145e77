// Package statedir opens the state folder. It locks it, checks its format, lays
// out its subfolders and keeps a reserve for a full disk. What is in the
// subfolders is left to other packages. docs/state.md describes the format.
package statedir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"

	"github.com/plughost/plughost/internal/disk"
)

// ErrInUse means that another host holds the folder's lock.
var ErrInUse = errors.New("in use by another host: stop that host, or give this one a state folder of its own")

// The subfolders that other packages fill.
const (
	Records  = "records"
	Damaged  = "damaged"
	Versions = "versions"
	Packages = "packages"
	Cache    = "cache"
	Work     = "work"
	Run      = "run"
)

const (
	dataDir     = "data"
	sdkDir      = "sdk"
	tempDir     = "tmp"
	lockFile    = "lock"
	reserveFile = "reserve"
)

// Dir is an open state folder. It is safe for concurrent use.
type Dir struct {
	path      string
	lock      *flock.Flock
	reserveMu sync.Mutex // held while the reserve changes its size
}

// Open creates or opens a state folder, locks it, and clears what a host that
// was killed left behind. It refuses a folder that holds anything else.
func Open(path string) (*Dir, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	d := &Dir{path: path, lock: flock.New(filepath.Join(path, lockFile))}
	for _, step := range []func() error{d.takeLock, d.writeMarker, d.layOut} {
		if err := step(); err != nil {
			return nil, errors.Join(fmt.Errorf("state folder %s: %w", path, err), d.Close())
		}
	}
	return d, nil
}

// takeLock writes nothing to a folder that is not ours to use.
func (d *Dir) takeLock() error {
	if err := os.MkdirAll(d.path, 0o700); err != nil {
		return err
	}
	if err := d.checkFormat(); err != nil {
		return err
	}
	locked, err := d.lock.TryLock()
	if err == nil && !locked {
		return ErrInUse
	}
	return err
}

func (d *Dir) layOut() error {
	for _, leftovers := range []string{Run, sdkDir, tempDir} {
		// What cannot be deleted wastes space, but is no reason to stay down.
		_ = disk.RemoveTree(d.Path(leftovers))
	}
	for _, name := range []string{Records, dataDir, Versions, Packages, Cache, Work, Run, tempDir} {
		if _, err := d.MakeDir(name); err != nil {
			return err
		}
	}
	d.makeRoom()
	return disk.Sync(d.path)
}

// Close lets another host open the folder. It is safe to call twice.
func (d *Dir) Close() error { return d.lock.Unlock() }

// Path returns the absolute path of the state folder, or of something in it.
func (d *Dir) Path(parts ...string) string { return filepath.Join(d.path, filepath.Join(parts...)) }

// MakeDir returns the Path of a folder and creates it if need be, also on a full disk.
func (d *Dir) MakeDir(parts ...string) (string, error) {
	dir := d.Path(parts...)
	return dir, d.WithReserve(func() error { return os.MkdirAll(dir, 0o700) })
}

// DataDir returns the folder that all versions of a plugin share. It is never deleted.
func (d *Dir) DataDir(name string) (string, error) { return d.MakeDir(dataDir, FileName(name)) }

// SDKDir returns the folder for the embedded SDKs, which Open empties.
func (d *Dir) SDKDir() (string, error) { return d.MakeDir(sdkDir) }

// Temp returns the folder in which files are made before they are renamed into place. Open empties it.
func (d *Dir) Temp() string { return d.Path(tempDir) }

// Scratch makes an empty folder in Temp.
func (d *Dir) Scratch() (string, error) { return os.MkdirTemp(d.Temp(), "scratch-") }

// Trash moves a tree into Temp, for the caller to delete there. That is one
// step, so the tree is never seen half deleted.
func (d *Dir) Trash(tree string) (movedTo string, err error) {
	movedTo = d.Path(tempDir, "old-"+rand.Text())
	return movedTo, d.WithReserve(func() error { return os.Rename(tree, movedTo) })
}
