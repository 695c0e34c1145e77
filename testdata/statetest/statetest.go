// Package statetest has what the tests of the state folder's packages share.
package statetest

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/plughost/plughost/internal/record"
	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/internal/versions"
	"github.com/plughost/plughost/internal/workcopy"
)

// Folder is an open state folder, with all its parts.
type Folder struct {
	Dir      *statedir.Dir
	Versions *versions.Store
	Records  *record.Store
	Copies   *workcopy.Manager
}

// Open opens a state folder until the test ends.
func Open(t testing.TB, path string) *Folder {
	t.Helper()
	dir, err := statedir.Open(path)
	Must(t, err)
	t.Cleanup(func() { dir.Close() })
	stored, err := versions.Open(dir)
	Must(t, err)
	return &Folder{dir, stored, record.NewStore(dir, stored.Digests), workcopy.NewManager(dir, stored)}
}

// Sweep deletes the versions that no record names.
func (s *Folder) Sweep() error { return s.Versions.Sweep(s.Records.Digests) }

// Serving returns a record whose current version is digest.
func Serving(name string, revision uint64, digest string) record.Record {
	return record.Record{Name: name, Revision: revision, Current: &record.Version{Digest: digest}}
}

// Reopen opens the folder as the next host would after a kill.
func Reopen(t testing.TB, s *Folder) *Folder {
	t.Helper()
	Must(t, s.Dir.Close())
	return Open(t, s.Dir.Path())
}

// Version makes a tree with one file, and with one package file unless its text is empty.
func Version(t testing.TB, code, packageText string) *versions.Tree {
	t.Helper()
	tree := &versions.Tree{
		Digest:  fmt.Sprintf("%x", sha256.Sum256([]byte(code+"\x00"+packageText))),
		Source:  t.TempDir(),
		Entries: []versions.Entry{{Path: "file", Kind: versions.File, Size: int64(len(code)), Sum: sha256.Sum256([]byte(code))}},
	}
	Write(t, tree.Source+"/file", code)
	if packageText != "" {
		tree.Packages = map[string]*versions.Tree{"node_modules": Version(t, packageText, "")}
	}
	return tree
}

// Unchanged confirms any Put.
func Unchanged() error { return nil }

// Put stores a version.
func Put(t testing.TB, s *Folder, tree *versions.Tree) (digest string) {
	t.Helper()
	Must(t, s.Versions.Put(t.Context(), tree, Unchanged))
	return tree.Digest
}

// CheckOut makes a throwaway copy of a version.
func CheckOut(t testing.TB, s *Folder, digest string) (dir string) {
	t.Helper()
	c, err := s.Copies.Checkout(t.Context(), workcopy.Request{Digest: digest})
	Must(t, err)
	t.Cleanup(c.Release)
	return c.Dir
}

// Write writes a file, and makes its folders.
func Write(t testing.TB, path, text string) {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(t, os.WriteFile(path, []byte(text), 0o644))
}

// Names lists a folder.
func Names(t testing.TB, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	Must(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// Must ends the test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantError expects an error with all the parts in its text.
func WantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, want an error with %q", err, part)
		}
	}
}

// WantText expects a file's content.
func WantText(t testing.TB, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s: got %.40q, %v, want %.40q", path, got, err, want)
	}
}

// WantStored expects these versions, whole, and no others.
func WantStored(t testing.TB, s *Folder, digests ...string) {
	t.Helper()
	if got := Names(t, s.Dir.Path()+"/versions"); !slices.Equal(got, slices.Sorted(slices.Values(digests))) {
		t.Fatalf("stored are %.8q, want %.8q", got, digests)
	}
	for _, digest := range digests {
		_, err := s.Versions.Files(digest)
		Must(t, err)
	}
}
