package loader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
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
	if f.stored {
		_, err := l.Versions.Files(f.Digest)
		return err
	}
	return l.Versions.Put(ctx, f.tree, func() error {
		if ReadFolder(f.Dir, f).Digest != f.Digest {
			return ErrChanged
		}
		return nil
	})
}

// Manifest returns the manifest of a stored version of the plugin name. Its errors name shownDir. It touches the disk.
func (l *Loader) Manifest(name, digest, shownDir string) (*manifest.Manifest, error) {
	dir, err := l.Versions.Files(digest)
	if err != nil {
		return nil, err
	}
	return manifest.ReadStored(dir, shownDir, name)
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
	files := snapshot.Files(stored.Tree)
	maps.Copy(files, packages)
	return files, nil
}

// Report fills in the fields of a plugin's status that tell of its files:
// Written, SetAside, WouldSetAside, and NotRestored, there and in its History. It
// goes by Name, Dir, Digest and Pinned, and redacts nothing. last is a previous
// result of [ReadFolder] for the plugin's folder, or nil.
//
// It touches the disk: it looks at every file of the plugin, packages included.
func (l *Loader) Report(s *inspect.Status, last *Folder) {
	s.Written, s.SetAside = l.Copies.Written(s.Name), l.Copies.SetAside(s.Name)
	if len(s.Written) > 0 && s.Dir != "" {
		if f := ReadFolder(s.Dir, last); f.Err == nil && f.Digest != s.Digest {
			s.WouldSetAside = l.WouldSetAside(f)
		}
	}
	if s.Pinned && s.Digest != "" {
		s.NotRestored = l.notRestored(s.Name, s.Digest, s.Dir)
	}
	for i, past := range s.History {
		s.History[i].NotRestored = l.notRestored(s.Name, past.Digest, s.Dir)
	}
}

// WouldSetAside lists the files that a plugin has written, and that would give way to those of a readable folder. It touches the disk.
func (l *Loader) WouldSetAside(f *Folder) []string {
	return l.Copies.WouldSetAside(f.Manifest.Name, f.tree, programOf(f.Manifest))
}

// notRestored says what a rollback to a stored version does not bring back:
// what the version takes from elsewhere, and what the plugin has written since.
func (l *Loader) notRestored(name, digest, sourceDir string) []string {
	defer l.Versions.Hold(digest)()
	m, err := l.Manifest(name, digest, sourceDir)
	contents, listErr := l.Versions.Contents(digest)
	if cmp.Or(err, listErr) != nil {
		return nil // it cannot run, which its start reports
	}
	sentences := l.relocation(Spec{Manifest: m, SourceDir: sourceDir}, "").Outside(m, contents)
	add := func(sentence string, paths []string) {
		const most = 5
		if len(paths) > most {
			sentences = append(sentences, sentence+": "+strings.Join(paths[:most], ", ")+" and more.")
		} else if len(paths) > 0 {
			sentences = append(sentences, sentence+": "+strings.Join(paths, ", ")+".")
		}
	}
	changes := l.Copies.Changes(m.Name, digest, programOf(m))
	add("The plugin has deleted or renamed files that it had when this version last ran, so the version may not find its data", changes.Gone)
	add("The plugin has changed its own code, and that stays so", changes.Code)
	add("The packages that the plugin installed stay as they are, since it keeps data among them", changes.Packages)
	return sentences
}
