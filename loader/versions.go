package loader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/loader/internal/snapshot"
	"github.com/plughost/plughost/manifest"
)

// Capture stores the folder as the version f.Digest, and is quick if that is
// stored already. It fails with [ErrChanged] if the folder has changed since it
// was read. It touches the disk.
func (l *Loader) Capture(ctx context.Context, f *Folder) error {
	if f.tree == nil {
		return errors.Join(fmt.Errorf("%s cannot be captured", f.Dir), f.Err)
	}
	return l.Versions.Put(ctx, f.tree, func() error {
		if ReadFolder(f.Dir, f).Digest != f.Digest {
			return ErrChanged
		}
		return nil
	})
}

// Manifest returns the manifest of a stored version. Its errors name shownDir. It touches the disk.
func (l *Loader) Manifest(digest, shownDir string) (*manifest.Manifest, error) {
	dir, err := l.Versions.Files(digest)
	if err != nil {
		return nil, err
	}
	return manifest.ReadAs(dir, shownDir)
}

// Diff lists the files in which two stored versions differ, sorted by path. A
// package folder such as node_modules counts as one file. It touches the disk.
func (l *Loader) Diff(fromDigest, toDigest string) ([]inspect.Change, error) {
	from, fromErr := l.storedFiles(fromDigest)
	to, toErr := l.storedFiles(toDigest)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return nil, err
	}
	changes := []inspect.Change{}
	for path, sum := range to {
		if old, ok := from[path]; !ok {
			changes = append(changes, inspect.Change{Path: path, Kind: "added"})
		} else if old != sum {
			changes = append(changes, inspect.Change{Path: path, Kind: "changed"})
		}
	}
	for path := range from {
		if _, ok := to[path]; !ok {
			changes = append(changes, inspect.Change{Path: path, Kind: "removed"})
		}
	}
	slices.SortFunc(changes, func(a, b inspect.Change) int { return cmp.Compare(a.Path, b.Path) })
	return changes, nil
}

// storedFiles maps each path of a stored version to a hash.
func (l *Loader) storedFiles(digest string) (map[string]string, error) {
	defer l.Versions.Hold(digest)()
	dir, filesErr := l.Versions.Files(digest)
	packages, packagesErr := l.Versions.Packages(digest)
	if err := cmp.Or(filesErr, packagesErr); err != nil {
		return nil, err
	}
	stored, err := snapshot.Take(dir, func(string) bool { return false }, nil, time.Now())
	if err != nil {
		return nil, err
	}
	files := stored.Files()
	maps.Copy(files, packages)
	return files, nil
}
