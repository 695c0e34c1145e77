// Package versions keeps the files of captured versions in the state folder, by
// digest. A version is there whole or not at all, and never changes. Package
// folders are stored once for all versions.
package versions

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/statedir"
)

// A stored version or package tree is a folder that holds these.
const (
	// FilesDir has the files themselves.
	FilesDir    = "files"
	indexFile   = "index.json"
	listingFile = "listing"
)

type index struct {
	Packages map[string]string `json:"packages,omitempty"` // of a version: path -> digest
	Files    map[string]string `json:"files,omitempty"`    // of a package tree: fingerprint -> a path that has it
}

// Store is the stored versions of a state folder. It is safe for concurrent use.
type Store struct {
	dir      *statedir.Dir
	sweeping sync.Mutex // held for a whole Sweep

	mu       sync.Mutex
	versions map[string][]string // stored version -> its package trees
	packages map[string]bool     // stored package trees

	holding sync.Mutex     // taken after mu
	held    map[string]int // version or package tree -> its holders; a 0 stays until the next Sweep begins
}

// Open lists what is stored, so that a sweep need not read the disk.
func Open(dir *statedir.Dir) (*Store, error) {
	s := &Store{dir: dir, versions: map[string][]string{}, packages: map[string]bool{}, held: map[string]int{}}
	for _, parent := range []string{statedir.Cache, statedir.Versions, statedir.Packages} {
		entries, err := os.ReadDir(dir.Path(parent))
		if err != nil {
			return nil, fmt.Errorf("state folder %s: %w", dir.Path(), err)
		}
		for _, entry := range entries {
			switch digest := entry.Name(); {
			case statedir.CheckDigest(digest) != nil:
			case parent == statedir.Packages:
				s.packages[digest] = true
			case parent == statedir.Cache:
				s.versions[digest] = nil
			default:
				var version index
				_ = disk.ReadJSON(dir.Path(parent, digest, indexFile), &version) // Packages reports it, and Put mends it
				s.versions[digest] = slices.Collect(maps.Values(version.Packages))
			}
		}
	}
	return s, nil
}

// Digests returns those of all stored versions, sorted.
func (s *Store) Digests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.versions))
}

// Has reports whether a version is stored, though perhaps damaged.
func (s *Store) Has(digest string) bool { return disk.Exists(s.dir.Path(statedir.Versions, digest)) }

// Files returns the folder of a stored version, for reading only.
func (s *Store) Files(digest string) (string, error) {
	_, err := s.Packages(digest)
	return s.dir.Path(statedir.Versions, digest, FilesDir), err
}

// Packages returns the digests of a version's package trees by path, or an error if a part of it is missing.
func (s *Store) Packages(digest string) (map[string]string, error) {
	if err := statedir.CheckDigest(digest); err != nil {
		return nil, err
	}
	var version index
	err := disk.ReadJSON(s.dir.Path(statedir.Versions, digest, indexFile), &version)
	if err == nil {
		_, err = os.Stat(s.dir.Path(statedir.Versions, digest, FilesDir))
	}
	for _, tree := range version.Packages {
		if err == nil {
			_, err = os.Stat(s.dir.Path(statedir.Packages, tree, FilesDir))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("version %.12s is not in the state folder: %w", digest, err)
	}
	return version.Packages, nil
}

// StoredDirs returns the folders that hold a version's files and its packages, for reading only.
func (s *Store) StoredDirs(digest string) ([]string, error) {
	packages, err := s.Packages(digest)
	dirs := []string{s.dir.Path(statedir.Versions, digest, FilesDir)}
	for _, tree := range packages {
		dirs = append(dirs, s.dir.Path(statedir.Packages, tree, FilesDir))
	}
	return dirs, err
}

// CacheDir returns a folder for what is built from a version. It is swept with the version.
func (s *Store) CacheDir(digest string) (string, error) {
	if err := statedir.CheckDigest(digest); err != nil {
		return "", err
	}
	return s.dir.MakeDir(statedir.Cache, digest)
}
