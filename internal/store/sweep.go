package store

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
)

// takeStock lists what is stored, so that a sweep need not read the disk.
func (s *Store) takeStock() error {
	for _, dir := range []string{cacheDir, versionsDir, packagesDir} {
		entries, err := os.ReadDir(s.path(dir))
		if err != nil {
			return err
		}
		for _, entry := range entries {
			switch digest := entry.Name(); {
			case checkDigest(digest) != nil:
			case dir == packagesDir:
				s.packages[digest] = true
			case dir == cacheDir:
				s.versions[digest] = nil
			default:
				var version index
				_ = readJSON(s.path(dir, digest, indexFile), &version) // Checkout reports it, and Put mends it
				s.versions[digest] = slices.Collect(maps.Values(version.Packages))
			}
		}
	}
	return nil
}

// Hold keeps a version from being swept until release is called, which is safe
// to do twice. The version need not be stored yet.
func (s *Store) Hold(digest string) (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held[digest]++
	return sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.held[digest]--; s.held[digest] == 0 {
			delete(s.held, digest)
		}
	})
}

// Sweep deletes every version that no saved record names and nobody holds,
// with its cache and the package trees that only it used.
func (s *Store) Sweep() error {
	s.mu.Lock()
	unread := s.named == nil
	s.mu.Unlock()
	if unread {
		s.Records()
	}
	trash, err := s.discardUnused()
	for _, dir := range trash {
		err = errors.Join(err, removeTree(dir))
	}
	return err
}

// discardUnused moves each unused tree away in one step, so that none is ever seen half deleted.
func (s *Store) discardUnused() (trash []string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.named == nil {
		return nil, errors.New("no version was deleted, because the records cannot be read")
	}
	discard := func(parent, digest string) bool {
		to := s.path(tempDir, "old-"+rand.Text())
		failure := s.reserve.spendOn(func() error { return os.Rename(s.path(parent, digest), to) })
		if failure != nil && !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
			return false
		}
		trash = append(trash, to)
		return true
	}
	used := make(map[string]bool, len(s.versions))
	for _, digests := range s.named {
		for _, digest := range digests {
			used[digest] = true
		}
	}
	for digest, packages := range s.versions {
		if !used[digest] && s.held[digest] == 0 && discard(cacheDir, digest) && discard(versionsDir, digest) {
			delete(s.versions, digest)
			continue
		}
		for _, tree := range packages {
			used[tree] = true
		}
	}
	for tree := range s.packages {
		if !used[tree] && s.held[tree] == 0 && discard(packagesDir, tree) {
			delete(s.packages, tree)
		}
	}
	return trash, err
}
