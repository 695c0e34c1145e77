// Package versions keeps the files of captured versions in the state folder, by
// digest. A version is there whole or not at all, and never changes. Package
// folders are stored once for all versions.
package versions

import (
	"errors"
	"fmt"
	"io/fs"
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
	built    map[string][]Built  // by key

	holding sync.Mutex     // taken after mu
	held    map[string]int // version or package tree -> its holders; a 0 stays until the next Sweep begins
}

// Open lists what is stored, so that a sweep need not read the disk.
func Open(dir *statedir.Dir) (*Store, error) {
	s := &Store{dir: dir, versions: map[string][]string{}, packages: map[string]bool{}, built: map[string][]Built{}, held: map[string]int{}}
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
				attached, err := s.Attached(digest)
				if err != nil {
					return nil, fmt.Errorf("state folder %s: %w", dir.Path(), err) // or a sweep would delete them
				}
				for _, built := range attached {
					s.versions[digest] = slices.AppendSeq(s.versions[digest], maps.Values(built.Packages))
					s.noteBuilt(built)
				}
			}
		}
	}
	return s, nil
}

func (s *Store) Digests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.versions))
}

// Has reports whether a version is stored, though perhaps damaged.
func (s *Store) Has(digest string) bool { return disk.Exists(s.dir.Path(statedir.Versions, digest)) }

// Files returns the folder of a stored version, for reading only.
func (s *Store) Files(digest string) (string, error) {
	_, err := s.shippedPackages(digest)
	return s.dir.Path(statedir.Versions, digest, FilesDir), err
}

// Packages returns the digests of a version's package trees by path, those that were
// built included, or an error if a part of it is missing.
func (s *Store) Packages(digest string) (map[string]string, error) {
	shipped, err := s.shippedPackages(digest)
	if err != nil {
		return nil, err
	}
	attached, err := s.Attached(digest)
	packages := map[string]string{}
	for _, built := range attached {
		maps.Copy(packages, built.Packages)
	}
	maps.Copy(packages, shipped)
	return packages, err
}

func (s *Store) shippedPackages(digest string) (map[string]string, error) {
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

// PackageCacheDir returns a folder for what one plugin compiles from a version's package folder,
// or "" if there is none at that path. It is swept with those packages, which other versions may share.
func (s *Store) PackageCacheDir(digest, path, plugin string) (string, error) {
	packages, err := s.Packages(digest)
	if err != nil || packages[path] == "" {
		return "", err
	}
	return s.dir.MakeDir(statedir.Packages, packages[path], statedir.Cache, statedir.FileName(plugin))
}

// Hold keeps a version from being swept until release is called, which is safe
// to do twice. The version need not be stored yet. Neither waits for the disk.
func (s *Store) Hold(digest string) (release func()) {
	add := func(n int) {
		s.holding.Lock()
		defer s.holding.Unlock()
		s.held[digest] += n
	}
	add(1)
	return sync.OnceFunc(func() { add(-1) })
}

// Sweep deletes every version that inUse does not return, with its cache and the
// package trees that only it used. If inUse fails, nothing is deleted.
//
// A version stays if it is held at any moment before inUse has returned. So it is safe
// to hold a version, have inUse begin to return it and release it, all while Sweep runs.
// One that is held later may be gone, and Put then stores it again.
func (s *Store) Sweep(inUse func() (digests []string, err error)) error {
	s.sweeping.Lock()
	defer s.sweeping.Unlock()
	s.holding.Lock()
	maps.DeleteFunc(s.held, func(_ string, holders int) bool { return holders == 0 })
	s.holding.Unlock()
	digests, err := inUse()
	if err != nil {
		return fmt.Errorf("no version was deleted, because %w", err)
	}
	trash, err := s.trashUnused(digests)
	for _, dir := range trash {
		err = errors.Join(err, disk.RemoveTree(dir))
	}
	return err
}

// awaitSweep lets a sweep that has missed a hold move its trees away. What is held and
// still there after that, stays.
func (s *Store) awaitSweep() {
	s.mu.Lock()
	defer s.mu.Unlock()
}

// trashUnused moves the unused trees away, and returns where they are, to be deleted without the lock.
func (s *Store) trashUnused(inUse []string) (trash []string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	discard := func(parent, digest string) bool {
		movedTo, failure := s.dir.Trash(s.dir.Path(parent, digest))
		if failure != nil && !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
			return false
		}
		trash = append(trash, movedTo)
		return true
	}
	used := make(map[string]bool, len(s.versions))
	s.holding.Lock()
	inUse = slices.AppendSeq(slices.Clip(inUse), maps.Keys(s.held))
	s.holding.Unlock()
	for _, digest := range inUse {
		used[digest] = true
	}
	for digest, packages := range s.versions {
		if !used[digest] && discard(statedir.Cache, digest) && discard(statedir.Versions, digest) {
			delete(s.versions, digest)
			continue
		}
		for _, tree := range packages {
			used[tree] = true
		}
	}
	for tree := range s.packages {
		if !used[tree] && discard(statedir.Packages, tree) {
			delete(s.packages, tree)
		}
	}
	isGone := func(built Built) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(built.Packages)), func(tree string) bool { return !s.packages[tree] })
	}
	for key, all := range s.built {
		if s.built[key] = slices.DeleteFunc(all, isGone); len(s.built[key]) == 0 {
			delete(s.built, key)
		}
	}
	return trash, err
}
