// Package statedir opens the state folder. It locks it, checks its format, lays
// out its subfolders and keeps a reserve for a full disk. What is in the
// subfolders is left to other packages. docs/state.md describes the format.
package statedir

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"github.com/plughost/plughost/internal/disk"
)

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
	// These are made when they are first needed.
	Deployed = "deployed"
	Fleet    = "fleet"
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

func (d *Dir) Scratch() (string, error) { return os.MkdirTemp(d.Temp(), "scratch-") }

// Trash moves a tree into Temp, for the caller to delete there. That is one
// step, so the tree is never seen half deleted.
func (d *Dir) Trash(tree string) (movedTo string, err error) {
	movedTo = d.Path(tempDir, "old-"+rand.Text())
	return movedTo, d.WithReserve(func() error { return os.Rename(tree, movedTo) })
}

// MarkerFile holds the format version. Its presence makes a folder a state folder.
const MarkerFile = "plughost-state.json"

const formatVersion = 1

type marker struct {
	Format int `json:"format"`
}

func (d *Dir) checkFormat() error {
	// Listed first: a host that starts at this moment writes its marker before all else.
	entries, err := os.ReadDir(d.path)
	if err != nil {
		return err
	}
	var found marker
	switch err := disk.ReadJSON(d.Path(MarkerFile), &found); {
	case errors.Is(err, fs.ErrNotExist):
		if i := slices.IndexFunc(entries, isForeign); i >= 0 {
			return fmt.Errorf("it holds %q but no %s, so it is not a state folder: choose a new or empty folder",
				entries[i].Name(), MarkerFile)
		}
	case disk.Unreadable(err):
		return err
	case err != nil, found.Format < 1:
		return fmt.Errorf(`%s is damaged: restore it, or write {"format": %d} to it if this plughost made the folder`,
			MarkerFile, formatVersion)
	case found.Format > formatVersion:
		return fmt.Errorf("it has format %d, and this plughost reads up to format %d: upgrade plughost, or choose another folder",
			found.Format, formatVersion)
	}
	return nil
}

// isForeign is false for what a fresh volume, a repository, an operator who
// provides tokens or an interrupted first Open may put in a new state folder.
func isForeign(entry fs.DirEntry) bool {
	switch entry.Name() {
	case lockFile, string(Token), string(CallToken), "lost+found", ".DS_Store", ".gitignore", ".gitkeep", ".keep":
		return false
	}
	return !strings.HasPrefix(entry.Name(), "."+MarkerFile)
}

func (d *Dir) writeMarker() error {
	if disk.Exists(d.Path(MarkerFile)) {
		return nil
	}
	// A mounted volume may belong to another user. All that is put in it is private anyway.
	_ = os.Chmod(d.path, 0o700)
	if err := disk.WriteJSON(d.Path(MarkerFile), d.path, marker{formatVersion}); err != nil {
		return err
	}
	if disk.Exists(d.Path(".gitignore")) {
		return nil
	}
	return os.WriteFile(d.Path(".gitignore"), []byte("*\n"), 0o600)
}

// FileName gives each plugin name a file name of its own, also where the file system ignores case.
func FileName(name string) string {
	const longest = 200
	var escaped strings.Builder
	for i, c := range []byte(name) {
		switch {
		case 'a' <= c && c <= 'z', '0' <= c && c <= '9', c == '-', c == '_', c == '.' && i > 0:
			escaped.WriteByte(c)
		case 'A' <= c && c <= 'Z':
			escaped.WriteString("+" + strings.ToLower(string(c)))
		default:
			fmt.Fprintf(&escaped, "%%%02x", c)
		}
	}
	if name == "" || escaped.Len() > longest {
		return fmt.Sprintf("=%x", sha256.Sum256([]byte(name)))
	}
	return escaped.String()
}

// CheckDigest refuses what is not a SHA-256 in hex, and so is not safe as a folder's name.
func CheckDigest(digest string) error {
	if len(digest) != 2*sha256.Size || strings.Trim(digest, "0123456789abcdef") != "" {
		return fmt.Errorf("%q is not a digest", digest)
	}
	return nil
}

// DataPath returns where a plugin's data is in the state folder at root, which need not be open.
func DataPath(root, plugin string) string { return filepath.Join(root, dataDir, FileName(plugin)) }
