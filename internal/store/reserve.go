package store

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
)

const (
	reserveSize = 8 << 20
	// The reserve is given up in slices, because whatever filled the disk takes what is left over.
	reserveSlice = 512 << 10
)

// reserve is a file that holds disk space for rollbacks. A new version is
// stored only while the reserve is whole.
type reserve struct {
	mu   sync.Mutex
	path string
}

func diskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// fill makes the reserve whole.
func (r *reserve) fill() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	file, err := os.OpenFile(r.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() >= reserveSize {
		return err
	}
	return allocate(file, reserveSize)
}

// spendOn runs write, and again with more room for as long as the disk is full.
func (r *reserve) spendOn(write func() error) error {
	for {
		if err := write(); !diskFull(err) || !r.shrink() {
			return err
		}
	}
}

func (r *reserve) shrink() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	info, err := os.Stat(r.path)
	if err != nil || info.Size() == 0 {
		return false
	}
	return os.Truncate(r.path, max(0, info.Size()-reserveSlice)) == nil
}

// writeNoise takes up space even on a file system that compresses.
func writeNoise(file *os.File, size int64) error {
	_, err := io.CopyN(file, rand.Reader, size)
	return err
}

// makeRoom frees a part of the reserve if the disk is full, for the files that
// a host writes as it starts.
func (s *Store) makeRoom() {
	probe := s.path(tempDir, "room")
	// Without room the first write that needs it says so.
	_ = s.reserve.spendOn(func() error {
		file, err := os.Create(probe)
		if err != nil {
			return err
		}
		return errors.Join(allocate(file, reserveSlice), file.Close(), os.Remove(probe))
	})
}
