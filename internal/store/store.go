// Package store is the sole owner of the state folder: captured versions, the
// copies that plugins run and write in, and one record and one data folder per name.
// docs/state.md describes the format.
package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

// MarkerFile holds the format version. Its presence makes a folder a state folder.
const MarkerFile = "plughost-state.json"

const formatVersion = 1

// ErrInUse means that another host holds the folder's lock.
var ErrInUse = errors.New("in use by another host: stop that host, or give this one a state folder of its own")

const (
	recordsDir  = "records"
	damagedDir  = "damaged"
	dataDir     = "data"
	versionsDir = "versions"
	packagesDir = "packages"
	cacheDir    = "cache"
	workDir     = "work"
	runDir      = "run"
	sdkDir      = "sdk"
	tempDir     = "tmp"
	lockFile    = "lock"
)

// Store is an open state folder. It is safe for concurrent use.
type Store struct {
	dir     string
	lock    *flock.Flock
	reserve reserve

	recordFiles sync.RWMutex // shared by writers of one record, exclusive to the reader of all

	mu       sync.Mutex
	versions map[string][]string // stored version -> its package trees
	packages map[string]bool     // stored package trees
	held     map[string]int      // version or package tree -> its holders
	named    map[string][]string // record file -> the versions it keeps; nil until the records are read
	homes    map[string]*home    // by plugin name, while in use
}

// Open creates or opens a state folder, locks it, and clears what a host that
// was killed left behind. It refuses a folder that holds anything else.
func Open(dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	s := &Store{
		dir:      dir,
		lock:     flock.New(filepath.Join(dir, lockFile)),
		reserve:  reserve{path: filepath.Join(dir, "reserve")},
		versions: map[string][]string{},
		packages: map[string]bool{},
		held:     map[string]int{},
		homes:    map[string]*home{},
	}
	for _, step := range []func() error{s.claim, s.mark, s.layOut, s.takeStock} {
		if err := step(); err != nil {
			return nil, errors.Join(fmt.Errorf("state folder %s: %w", dir, err), s.Close())
		}
	}
	return s, nil
}

// Dir returns the absolute path of the state folder.
func (s *Store) Dir() string { return s.dir }

// Close lets another host open the folder. It is safe to call twice.
func (s *Store) Close() error { return s.lock.Unlock() }

// DataDir returns the folder that all versions of a plugin share. It is never deleted.
func (s *Store) DataDir(name string) (string, error) { return s.makeDir(dataDir, fileName(name)) }

// CacheDir returns a folder for what is built from a version. It is swept with the version.
func (s *Store) CacheDir(digest string) (string, error) {
	if err := checkDigest(digest); err != nil {
		return "", err
	}
	return s.makeDir(cacheDir, digest)
}

// SDKDir returns the folder for the embedded SDKs, which Open empties.
func (s *Store) SDKDir() (string, error) { return s.makeDir(sdkDir) }

// Scratch makes an empty folder. What its user fails to delete, the next Open does.
func (s *Store) Scratch() (string, error) { return os.MkdirTemp(s.path(tempDir), "scratch-") }

func (s *Store) path(parts ...string) string {
	return filepath.Join(s.dir, filepath.Join(parts...))
}

func (s *Store) makeDir(parts ...string) (string, error) {
	dir := s.path(parts...)
	return dir, s.reserve.spendOn(func() error { return os.MkdirAll(dir, 0o700) })
}

// claim takes the lock, and writes nothing to a folder that is not ours to use.
func (s *Store) claim() error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	if err := s.checkFormat(); err != nil {
		return err
	}
	locked, err := s.lock.TryLock()
	if err == nil && !locked {
		return ErrInUse
	}
	return err
}

type marker struct {
	Format int `json:"format"`
}

func (s *Store) checkFormat() error {
	// Listed first: a host that starts at this moment writes its marker before all else.
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return err
	}
	source, err := os.ReadFile(s.path(MarkerFile))
	if errors.Is(err, fs.ErrNotExist) {
		if i := slices.IndexFunc(entries, isForeign); i >= 0 {
			return fmt.Errorf("it holds %q but no %s, so it is not a state folder: choose a new or empty folder",
				entries[i].Name(), MarkerFile)
		}
		return nil
	}
	if err != nil {
		return err
	}
	var found marker
	if json.Unmarshal(source, &found) != nil || found.Format < 1 {
		return fmt.Errorf(`%s is damaged: restore it, or write {"format": %d} to it if this plughost made the folder`,
			MarkerFile, formatVersion)
	}
	if found.Format > formatVersion {
		return fmt.Errorf("it has format %d, and this plughost reads up to format %d: upgrade plughost, or choose another folder",
			found.Format, formatVersion)
	}
	return nil
}

// isForeign is false for what a fresh volume, a repository, an operator who
// provides tokens or an interrupted first Open may put in a new state folder.
func isForeign(entry fs.DirEntry) bool {
	switch entry.Name() {
	case lockFile, "token", "call-token", "lost+found", ".DS_Store", ".gitignore", ".gitkeep", ".keep":
		return false
	}
	return !strings.HasPrefix(entry.Name(), "."+MarkerFile)
}

func (s *Store) mark() error {
	if exists(s.path(MarkerFile)) {
		return nil
	}
	// A mounted volume may belong to another user. All that is put in it is private anyway.
	_ = os.Chmod(s.dir, 0o700)
	if err := writeJSON(s.path(MarkerFile), s.dir, marker{formatVersion}); err != nil {
		return err
	}
	if exists(s.path(".gitignore")) {
		return nil
	}
	return os.WriteFile(s.path(".gitignore"), []byte("*\n"), 0o600)
}

func (s *Store) layOut() error {
	for _, leftovers := range []string{runDir, sdkDir, tempDir} {
		// What cannot be deleted wastes space, but is no reason to stay down.
		_ = removeTree(s.path(leftovers))
	}
	for _, name := range []string{recordsDir, dataDir, versionsDir, packagesDir, cacheDir, workDir, runDir, tempDir} {
		if _, err := s.makeDir(name); err != nil {
			return err
		}
	}
	s.makeRoom()
	return syncPath(s.dir)
}
