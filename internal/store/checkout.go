package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

// Checkout makes the disposable copy of a version that a process runs in. The
// plugin's own files are copied, and package files are read-only hard links.
// The version is held until remove is called, which is safe to do twice.
func (s *Store) Checkout(digest string) (dir string, remove func(), err error) {
	release := s.Hold(digest)
	dir, err = s.checkOut(digest, s.fillCopy)
	if diskFull(err) {
		err = s.reserve.spendOn(func() (err error) {
			dir, err = s.checkOut(digest, s.fillLeanCopy)
			return err
		})
	}
	if err != nil {
		release()
		return "", nil, err
	}
	return dir, sync.OnceFunc(func() {
		_ = removeTree(dir) // the next Open tries again
		release()
	}), nil
}

func (s *Store) checkOut(digest string, fill func(files, dir string, packages map[string]string) error) (string, error) {
	packages, err := s.Packages(digest)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(s.path(runDir), digest[:12]+"-")
	if err != nil {
		return "", err
	}
	if err := fill(s.path(versionsDir, digest, filesDir), dir, packages); err != nil {
		return "", errors.Join(fmt.Errorf("copy version %.12s: %w", digest, err), removeTree(dir))
	}
	return dir, nil
}

func (s *Store) fillCopy(files, dir string, packages map[string]string) error {
	if err := mirror(files, dir, copyFile); err != nil {
		return err
	}
	for path, tree := range packages {
		to := filepath.Join(dir, path)
		if err := os.Mkdir(to, 0o755); err != nil {
			return err
		}
		if err := mirror(s.path(packagesDir, tree, filesDir), to, linkFile); err != nil {
			return err
		}
	}
	return nil
}

// fillLeanCopy is for a full disk. It copies what fits in a slice of the
// reserve, and links to the rest.
func (s *Store) fillLeanCopy(files, dir string, packages map[string]string) error {
	const block = 4 << 10
	room := int64(reserveSlice / 2)
	for path, tree := range packages {
		to := filepath.Join(dir, path)
		if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
			return err
		}
		if err := os.Symlink(s.path(packagesDir, tree, filesDir), to); err != nil {
			return err
		}
		// Node resolves links, and then looks for a package's neighbours under this name.
		if err := os.Symlink(filesDir, s.path(packagesDir, tree, "node_modules")); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return mirror(files, dir, func(from, to string) error {
		info, err := os.Stat(from)
		if err != nil || info.Size()+block > room {
			return linkFile(from, to)
		}
		room -= info.Size() + block
		return copyFile(from, to)
	})
}

// mirror repeats the folders and links of from in to, and has place put each file.
func mirror(from, to string, place func(from, to string) error) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		from, to := from+"/"+entry.Name(), to+"/"+entry.Name()
		switch entry.Type() {
		case fs.ModeDir:
			if err = os.Mkdir(to, 0o755); err == nil || errors.Is(err, fs.ErrExist) {
				err = mirror(from, to, place)
			}
		case fs.ModeSymlink:
			var target string
			if target, err = os.Readlink(from); err == nil {
				err = os.Symlink(target, to)
			}
		default:
			err = place(from, to)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// linkFile copies where the file system has no hard links.
func linkFile(from, to string) error {
	if os.Link(from, to) == nil {
		return nil
	}
	return copyFile(from, to)
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if info.Mode()&0o100 != 0 {
		// A process forked now would inherit the open file, and running it would fail with "text file busy".
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
	}
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode()|0o200)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	return errors.Join(err, file.Close())
}
