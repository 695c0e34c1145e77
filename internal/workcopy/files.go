package workcopy

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/plughost/plughost/internal/disk"
)

func copyLink(from, to string) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	return os.Symlink(target, to)
}

// copyFile makes a writable copy of a stored file, with other content if that is not nil.
func copyFile(from, to string, content io.Reader) error {
	original, err := disk.OpenRegular(from)
	if err != nil {
		return err
	}
	defer original.Close()
	info, err := original.Stat()
	if err != nil {
		return err
	}
	if content == nil {
		content = original // between two files, Linux shares the blocks if the file system can
	}
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, info.Mode()|0o200)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	closeFile := (*os.File).Close
	if info.Mode()&0o100 != 0 {
		closeFile = closeProgram
	}
	if err := errors.Join(err, closeFile(file)); err != nil {
		return err
	}
	// In the past, so that any write changes it, however coarse the file system's clock.
	return os.Chtimes(to, time.Time{}, info.ModTime().Add(-2*time.Second))
}

// closeProgram closes a new executable, and waits until it can be run. A child
// that another goroutine has just forked has the file open too, which makes a
// run fail with "text file busy". Such a child shares the exclusive lock, so the
// second lock is granted only when the last one has closed the file.
func closeProgram(file *os.File) error {
	locked := syscall.Flock(int(file.Fd()), syscall.LOCK_EX) == nil
	if err := file.Close(); err != nil || !locked {
		return err
	}
	again, err := os.Open(file.Name())
	if err != nil {
		return err
	}
	_ = syscall.Flock(int(again.Fd()), syscall.LOCK_SH) // if this fails, a run may have to be tried again
	return again.Close()
}

func duplicate(root *os.Root, from, to string) error {
	if target, err := root.Readlink(from); err == nil {
		return root.Symlink(target, to)
	}
	original, err := root.OpenFile(from, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer original.Close()
	info, err := original.Stat()
	if err != nil {
		return err
	}
	file, err := root.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, original, info.Size())
	if err == io.EOF {
		err = nil // it has shrunk meanwhile
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, root.Remove(to))
	}
	return root.Chtimes(to, time.Time{}, info.ModTime())
}

// move renames within root, also out of or along with a folder that a plugin has made read-only.
func move(root *os.Root, from, to string) error {
	err := root.Rename(from, to)
	if errors.Is(err, fs.ErrPermission) {
		makeAccessible(root, filepath.Dir(from))
		makeAccessible(root, filepath.Dir(to))
		err = root.Rename(from, to)
	}
	return err
}

// makeAccessible gives the host's user all rights to the folders at and below dir.
// What it fails at, the next use of that folder reports.
func makeAccessible(root *os.Root, dir string) {
	_ = filepath.WalkDir(filepath.Join(root.Name(), dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			if info, err := entry.Info(); err == nil && info.Mode()&0o700 != 0o700 {
				_ = root.Chmod(path[len(root.Name())+1:], info.Mode()|0o700)
			}
		}
		return nil
	})
}

// readStart returns a file's first bytes, and none if it cannot be read.
func readStart(path string, limit int) []byte {
	file, err := disk.OpenRegular(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, int64(limit)))
	return start
}

// skip has a walk pass over an entry, and all that it holds.
func skip(entry fs.DirEntry) error {
	if entry.IsDir() {
		return fs.SkipDir
	}
	return nil
}

func within(relative string, others []string) bool {
	return slices.ContainsFunc(others, func(other string) bool { return relative == other || strings.HasPrefix(relative, other+"/") })
}
