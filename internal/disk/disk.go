// Package disk has the file operations that the parts of the state folder
// share: safe reads, durable writes and whole trees.
package disk

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// ErrNotRegular is why OpenRegular refuses a folder, pipe, socket or device.
var ErrNotRegular = errors.New("not a regular file")

// OpenRegular opens a user's file for reading, through links. It never blocks on a pipe.
func OpenRegular(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = &fs.PathError{Op: "open", Path: path, Err: ErrNotRegular}
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// Exists reports whether anything is at path, even a broken link.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func Vanished(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Unreadable reports whether err says that a file cannot be read for now, as with
// too many open files. Such a file is neither missing nor known to be damaged.
func Unreadable(err error) bool {
	_, ok := errors.AsType[*fs.PathError](err)
	return ok && !Vanished(err)
}

func Full(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// Sync flushes a file, or the list of names in a folder, to the disk.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// SyncTree makes a tree of about that many entries durable. Flushing the whole
// file system also waits for other programs' writes, so it pays only for a large tree.
func SyncTree(root string, entries int) error {
	if entries > 64 {
		return syncFileSystem(root)
	}
	// Flushes that wait together share one commit of the file system's journal.
	var flushes errgroup.Group
	flushes.SetLimit(16)
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() != fs.ModeSymlink {
			flushes.Go(func() error { return Sync(path) })
		}
		return err
	})
	return errors.Join(err, flushes.Wait())
}

// RemoveTree is like os.RemoveAll, but also removes folders that a plugin has made read-only.
func RemoveTree(root string) error {
	if os.RemoveAll(root) == nil {
		return nil
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what this leaves in its way
		}
		return nil
	})
	return os.RemoveAll(root)
}

// writeNoise takes up space even on a file system that compresses.
func writeNoise(file *os.File, size int64) error {
	_, err := io.CopyN(file, rand.Reader, size)
	return err
}
