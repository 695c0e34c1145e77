package store

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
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

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func readJSON(path string, into any) error {
	source, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(source, into)
}

// writeJSON replaces a file atomically and durably, by way of a file in staging.
func writeJSON(path, staging string, value any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return writeFile(path, staging, text.Bytes())
}

// Listings and baselines are gob, because they are long, and JSON cannot hold every file name.
func readGob(path string, into any) error {
	source, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return gob.NewDecoder(bytes.NewReader(source)).Decode(into)
}

func encodeGob(value any) ([]byte, error) {
	var content bytes.Buffer
	err := gob.NewEncoder(&content).Encode(value)
	return content.Bytes(), err
}

func writeGob(path, staging string, value any) error {
	content, err := encodeGob(value)
	if err != nil {
		return err
	}
	return writeFile(path, staging, content)
}

func writeFile(path, staging string, content []byte) error {
	if err := renameio.WriteFile(path, content, 0o600, renameio.WithTempDir(staging)); err != nil {
		return err
	}
	return syncPath(filepath.Dir(path))
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// syncTree makes a tree of about that many entries durable. Flushing the whole
// file system also waits for other programs' writes, so it pays only for a large tree.
func syncTree(root string, entries int) error {
	if entries > 64 {
		return syncFileSystem(root)
	}
	// Flushes that wait together share one commit of the file system's journal.
	var flushes errgroup.Group
	flushes.SetLimit(16)
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() != fs.ModeSymlink {
			flushes.Go(func() error { return syncPath(path) })
		}
		return err
	})
	return errors.Join(err, flushes.Wait())
}

// removeTree also removes folders that a plugin has made read-only.
func removeTree(root string) error {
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

// move renames within root, also out of or along with a folder that a plugin has made read-only.
func move(root *os.Root, from, to string) error {
	err := root.Rename(from, to)
	if errors.Is(err, fs.ErrPermission) {
		openUp(root, filepath.Dir(from))
		openUp(root, filepath.Dir(to))
		err = root.Rename(from, to)
	}
	return err
}

// openUp gives the host's user all rights to the folders at and below dir.
// What it fails at, the next use of that folder reports.
func openUp(root *os.Root, dir string) {
	_ = filepath.WalkDir(filepath.Join(root.Name(), dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			if info, err := entry.Info(); err == nil && info.Mode()&0o700 != 0o700 {
				_ = root.Chmod(path[len(root.Name())+1:], info.Mode()|0o700)
			}
		}
		return nil
	})
}

// duplicate copies a file or a link within root.
func duplicate(root *os.Root, from, to string) error {
	if target, err := root.Readlink(from); err == nil {
		return root.Symlink(target, to)
	}
	source, err := root.OpenFile(from, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	file, err := root.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, source, info.Size())
	if err == io.EOF {
		err = nil // it has shrunk meanwhile
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, root.Remove(to))
	}
	return root.Chtimes(to, time.Time{}, info.ModTime())
}
