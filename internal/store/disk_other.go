//go:build !linux

package store

import (
	"os"

	"golang.org/x/sys/unix"
)

func syncFileSystem(path string) error {
	unix.Sync()
	return syncPath(path) // on macOS this empties the drive's own cache
}

func allocate(file *os.File, size int64) error { return writeNoise(file, size) }
