package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ErrChanged means that a folder no longer holds what was seen in it.
var ErrChanged = errors.New("the folder changed while it was being copied")

// Kind is the type of an Entry.
type Kind byte

// The values are part of every digest.
const (
	Directory  Kind = 'd'
	File       Kind = 'f'
	Executable Kind = 'x'
	Link       Kind = 'l'
)

// Entry is one item of a Tree.
type Entry struct {
	Path   string // relative, with slashes
	Kind   Kind
	Size   int64
	Sum    [sha256.Size]byte // of a file's content or a link's target
	Target string            // of a link
}

// Fingerprint is equal for entries of the same kind and content.
func (e *Entry) Fingerprint() string { return string(e.Kind) + ":" + hex.EncodeToString(e.Sum[:]) }

// Tree lists a folder to be stored.
type Tree struct {
	Digest   string
	Source   string           // the folder
	Entries  []Entry          // each directory comes before what it holds
	Packages map[string]*Tree // by path; these are stored once for all versions
}

// A stored version or package tree is a folder that holds these two, and a listing.
const (
	filesDir  = "files"
	indexFile = "index.json"
)

type index struct {
	Packages map[string]string `json:"packages,omitempty"` // of a version: path -> digest
	Files    map[string]string `json:"files,omitempty"`    // of a package tree: fingerprint -> a path that has it
}

func checkDigest(digest string) error {
	if len(digest) != 2*sha256.Size || strings.Trim(digest, "0123456789abcdef") != "" {
		return fmt.Errorf("%q is not a digest", digest)
	}
	return nil
}

// Files returns the folder of a stored version, for reading only.
func (s *Store) Files(digest string) (string, error) {
	_, err := s.Packages(digest)
	return s.path(versionsDir, digest, filesDir), err
}

// Packages returns the digests of a version's package trees by path, or an error if a part of it is missing.
func (s *Store) Packages(digest string) (map[string]string, error) {
	if err := checkDigest(digest); err != nil {
		return nil, err
	}
	var version index
	err := readJSON(s.path(versionsDir, digest, indexFile), &version)
	if err == nil {
		_, err = os.Stat(s.path(versionsDir, digest, filesDir))
	}
	for _, tree := range version.Packages {
		if err == nil {
			_, err = os.Stat(s.path(packagesDir, tree, filesDir))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("version %.12s is not in the state folder: %w", digest, err)
	}
	return version.Packages, nil
}

// Put stores a version whole or not at all, and returns at once if it is
// stored already. Each file must still match its entry, and confirm, called
// after the copy, must agree. Hold the digest first.
func (s *Store) Put(ctx context.Context, version *Tree, confirm func() error) error {
	if err := checkDigest(version.Digest); err != nil {
		return err
	}
	if _, err := s.Packages(version.Digest); err == nil {
		return nil
	}
	err := s.putVersion(ctx, version, confirm)
	if diskFull(err) {
		return fmt.Errorf("the disk of the state folder %s is full: free some space to load a new version (%w)", s.dir, err)
	}
	return err
}

func (s *Store) putVersion(ctx context.Context, version *Tree, confirm func() error) error {
	if err := s.reserve.fill(); err != nil {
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
	return s.stage(ctx, versionsDir, version, index{Packages: packages}, func(staged string) error {
		if err := confirm(); err != nil {
			return err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.versions[version.Digest] = slices.Collect(maps.Values(packages))
		if _, err := s.Packages(version.Digest); err == nil {
			return nil // stored meanwhile, or only its packages were missing
		}
		return replaceTree(staged, s.path(versionsDir, version.Digest))
	})
}

func (s *Store) putPackages(ctx context.Context, tree *Tree) error {
	dir := s.path(packagesDir, tree.Digest)
	if exists(filepath.Join(dir, filesDir)) {
		return nil
	}
	files := map[string]string{}
	for _, entry := range tree.Entries {
		if entry.Kind == File || entry.Kind == Executable {
			files[entry.Fingerprint()] = entry.Path
		}
	}
	return s.stage(ctx, packagesDir, tree, index{Files: files}, func(staged string) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.packages[tree.Digest] = true
		if exists(filepath.Join(dir, filesDir)) {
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
		if readJSON(s.path(packagesDir, tree, indexFile), &other) != nil {
			continue
		}
		for fingerprint, path := range other.Files {
			if _, ok := wanted[fingerprint]; ok {
				found[fingerprint] = s.path(packagesDir, tree, filesDir, path)
			}
		}
	}
	return found
}

// stage makes a durable copy of tree out of sight, for commit to move into parent.
func (s *Store) stage(ctx context.Context, parent string, tree *Tree, about index, commit func(staged string) error) error {
	staged, err := os.MkdirTemp(s.path(tempDir), "new-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staged)
	if err := copyTree(ctx, tree, filepath.Join(staged, filesDir), s.findStored(about.Files)); err != nil {
		return err
	}
	text, err := json.Marshal(about)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(staged, indexFile), text, 0o400); err != nil {
		return err
	}
	listing, err := encodeGob(listingOf(tree))
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(staged, listingFile), listing, 0o400); err != nil {
		return err
	}
	if err := syncTree(staged, len(tree.Entries)); err != nil {
		return err
	}
	if err := commit(staged); err != nil {
		return err
	}
	return syncPath(s.path(parent))
}

// replaceTree moves staged to dir, over any remains of a tree that was damaged.
func replaceTree(staged, dir string) error {
	if err := removeTree(dir); err != nil {
		return err
	}
	return os.Rename(staged, dir)
}
