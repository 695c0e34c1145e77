package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/plughost/plughost/internal/disk"
)

// No host looks into a folder whose name starts with a dot.
const (
	stageName = ".plughost-new"
	oldPrefix = ".plughost-old-"
)

// A stage is the folder in which a plugin is put together, beside its place.
type stage struct {
	dir  string
	lock *os.File
}

// openStage waits for any other add or update in parent, and clears up after one that was killed.
func openStage(ctx context.Context, parent string) (*stage, error) {
	lock, err := os.Open(parent)
	if err != nil {
		return nil, err
	}
	// Where the file system has no locks, go on without.
	for syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == syscall.EWOULDBLOCK {
		select {
		case <-ctx.Done():
			lock.Close()
			return nil, context.Cause(ctx)
		case <-time.After(50 * time.Millisecond):
		}
	}
	s := &stage{dir: filepath.Join(parent, stageName), lock: lock}
	if err := errors.Join(restoreOld(parent), disk.RemoveTree(s.dir), os.Mkdir(s.dir, 0o755)); err != nil {
		lock.Close()
		return nil, fmt.Errorf("cannot write to %s: %w", parent, err)
	}
	return s, nil
}

func (s *stage) close() {
	_ = disk.RemoveTree(s.dir) // the next stage tries again
	s.lock.Close()
}

// place moves the staged plugin to a path that is free.
func (s *stage) place(folder string, files int) error {
	if err := disk.SyncTree(s.dir, files); err != nil {
		return err
	}
	if err := os.Rename(s.dir, folder); err != nil { // which does not replace a folder, nor a file by one
		return err
	}
	return disk.Sync(filepath.Dir(folder))
}

// swap has the staged plugin and a folder change places.
func (s *stage) swap(folder string, files int) error {
	if err := disk.SyncTree(s.dir, files); err != nil {
		return err
	}
	if disk.Exchange(s.dir, folder) == nil {
		return disk.Sync(filepath.Dir(folder))
	}
	// As on NFS. A host waits before it believes that a folder is gone.
	old := filepath.Join(filepath.Dir(folder), oldPrefix+filepath.Base(folder))
	if err := os.Rename(folder, old); err != nil {
		return err
	}
	if err := os.Rename(s.dir, folder); err != nil {
		return errors.Join(err, os.Rename(old, folder))
	}
	return os.Rename(old, s.dir)
}

// restoreOld puts back a folder whose swap was killed between its renames.
func restoreOld(parent string) (err error) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		old := filepath.Join(parent, entry.Name())
		switch name, ok := strings.CutPrefix(entry.Name(), oldPrefix); {
		case !ok:
		case disk.Exists(filepath.Join(parent, name)):
			err = errors.Join(err, os.Rename(old, keptPath(filepath.Join(parent, name))))
		default:
			err = errors.Join(err, os.Rename(old, filepath.Join(parent, name)))
		}
	}
	return err
}

// keptPath is that of a new folder, beside a plugin's, for files that are the user's to delete.
func keptPath(folder string) string {
	return filepath.Join(filepath.Dir(folder), "."+filepath.Base(folder)+"-kept-"+time.Now().Format("20060102-150405.000"))
}

// keep copies files, given by their absolute paths, into a new folder beside the plugin's.
func keep(folder string, files []string) (string, error) {
	kept := keptPath(folder)
	for _, file := range files {
		if !disk.Exists(file) {
			continue
		}
		to := filepath.Join(kept, strings.TrimPrefix(file, folder+"/"))
		if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
			return "", err
		}
		if err := linkTree(file, to); err != nil {
			return "", err
		}
	}
	if ignore := filepath.Join(kept, ".gitignore"); disk.Exists(kept) && !disk.Exists(ignore) { // the files may be private
		return kept, os.WriteFile(ignore, []byte("*\n"), 0o644)
	}
	return kept, nil
}
