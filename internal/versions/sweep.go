package versions

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/statedir"
)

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
	return trash, err
}
