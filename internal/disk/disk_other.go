//go:build !linux

package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

func syncFileSystem(path string) error {
	unix.Sync()
	return Sync(path) // on macOS this empties the drive's own cache
}

// Allocate makes a file take up that much of the disk.
func Allocate(file *os.File, size int64) error { return writeNoise(file, size) }
