package versions

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/statedir"
)

var ErrChanged = errors.New("the folder changed while it was being copied")

// Put stores a version whole or not at all, and returns at once if it is
// stored already. Each file must still match its entry, and confirm, called
// after the copy, must agree. Hold the digest first.
func (s *Store) Put(ctx context.Context, version *Tree, confirm func() error) error {
	if err := statedir.CheckDigest(version.Digest); err != nil {
		return err
	}
	s.awaitSweep()
	if _, err := s.shippedPackages(version.Digest); err == nil {
		return nil
	}
	return s.ExplainFull(s.putVersion(ctx, version, confirm))
}

// ExplainFull says what to do, if err is that of a full disk.
func (s *Store) ExplainFull(err error) error {
	if disk.Full(err) {
		return fmt.Errorf("the disk of the state folder %s is full: free some space to load a new version (%w)", s.dir.Path(), err)
	}
	return err
}

func (s *Store) putVersion(ctx context.Context, version *Tree, confirm func() error) error {
	if err := s.dir.FillReserve(); err != nil {
		return err
	}
	packages := map[string]string{}
	for path, tree := range version.Packages {
		defer s.Hold(tree.Digest)()
		if err := s.putPackages(ctx, tree); err != nil {
			return err
		}
		packages[path] = tree.Digest
	}
	return s.stage(ctx, statedir.Versions, version, index{Packages: packages}, func(staged string) error {
		if err := confirm(); err != nil {
			return err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.versions[version.Digest] = slices.AppendSeq(s.versions[version.Digest], maps.Values(packages))
		if _, err := s.shippedPackages(version.Digest); err == nil {
			return nil // stored meanwhile, or only its packages were missing
		}
		return replaceTree(staged, s.dir.Path(statedir.Versions, version.Digest))
	})
}

func (s *Store) putPackages(ctx context.Context, tree *Tree) error {
	dir := s.dir.Path(statedir.Packages, tree.Digest)
	if s.awaitSweep(); disk.Exists(filepath.Join(dir, FilesDir)) {
		return nil
	}
	files := map[string]string{}
	for _, entry := range tree.Entries {
		if entry.Kind == File || entry.Kind == Executable {
			files[entry.Fingerprint()] = entry.Path
		}
	}
	return s.stage(ctx, statedir.Packages, tree, index{Files: files}, func(staged string) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.packages[tree.Digest] = true
		if disk.Exists(filepath.Join(dir, FilesDir)) {
			return nil
		}
		return replaceTree(staged, dir)
	})
}

// findStored returns, by fingerprint, where other package trees hold the wanted
// files, so that installing one package does not store all the others again.
func (s *Store) findStored(wanted map[string]string) map[string]string {
	if len(wanted) == 0 {
		return nil
	}
	s.mu.Lock()
	trees := slices.Collect(maps.Keys(s.packages))
	s.mu.Unlock()
	found := map[string]string{}
	for _, tree := range trees {
		var other index
		if disk.ReadJSON(s.dir.Path(statedir.Packages, tree, indexFile), &other) != nil {
			continue
		}
		for fingerprint, path := range other.Files {
			if _, ok := wanted[fingerprint]; ok {
				found[fingerprint] = s.dir.Path(statedir.Packages, tree, FilesDir, path)
			}
		}
	}
	return found
}

// stage makes a durable copy of tree out of sight, for commit to move into parent.
func (s *Store) stage(ctx context.Context, parent string, tree *Tree, contents index, commit func(staged string) error) error {
	staged, err := os.MkdirTemp(s.dir.Temp(), "new-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staged)
	if err := copyTree(ctx, tree, filepath.Join(staged, FilesDir), s.findStored(contents.Files)); err != nil {
		return err
	}
	text, indexErr := json.Marshal(contents)
	listing, listingErr := disk.EncodeGob(tree.listing())
	if err := errors.Join(indexErr, listingErr); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(staged, indexFile), text, 0o400); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(staged, listingFile), listing, 0o400); err != nil {
		return err
	}
	if err := disk.SyncTree(staged, len(tree.Entries)); err != nil {
		return err
	}
	if err := commit(staged); err != nil {
		return err
	}
	return disk.Sync(s.dir.Path(parent))
}

// replaceTree moves staged to dir, over any remains of a tree that was damaged.
func replaceTree(staged, dir string) error {
	if err := disk.RemoveTree(dir); err != nil {
		return err
	}
	return os.Rename(staged, dir)
}

// copyTree copies a user's folder to dir, as read-only files. A file whose
// fingerprint is in stored is linked from there instead.
func copyTree(ctx context.Context, tree *Tree, dir string, stored map[string]string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	buffer := make([]byte, 64<<10)
	for _, entry := range tree.Entries {
		to := filepath.Join(dir, entry.Path)
		err := ctx.Err()
		switch {
		case err != nil:
		case entry.Kind == Directory:
			err = os.Mkdir(to, 0o755)
		case entry.Kind == Link:
			err = os.Symlink(entry.Target, to)
		default:
			if same, ok := stored[entry.Fingerprint()]; !ok || os.Link(same, to) != nil {
				err = copyVerified(ctx, filepath.Join(tree.Source, entry.Path), to, &entry, buffer)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func copyVerified(ctx context.Context, from, to string, entry *Entry, buffer []byte) error {
	original, err := disk.OpenRegular(from)
	if disk.Vanished(err) || errors.Is(err, disk.ErrNotRegular) {
		return ErrChanged
	}
	if err != nil {
		return err
	}
	defer original.Close()
	// A shutdown is not to wait for the copy of a file of many gigabytes.
	defer context.AfterFunc(ctx, func() { original.Close() })()
	mode := fs.FileMode(0o444)
	if entry.Kind == Executable {
		mode = 0o555
	}
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	hash := sha256.New()
	_, err = io.CopyBuffer(io.MultiWriter(file, hash), io.LimitReader(original, entry.Size+1), buffer)
	if err := errors.Join(err, file.Close()); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	if [sha256.Size]byte(hash.Sum(nil)) != entry.Sum {
		return ErrChanged
	}
	return nil
}
