package store_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plughost/plughost/internal/store"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, want an error with %q", err, part)
		}
	}
}

func write(t testing.TB, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
}

func names(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func open(t testing.TB, dir string) *store.Store {
	t.Helper()
	s, err := store.Open(dir)
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func reopen(t *testing.T, s *store.Store) *store.Store {
	t.Helper()
	must(t, s.Close())
	return open(t, s.Dir())
}

func TestSecondHostIsRefusedAndDisturbsNothing(t *testing.T) {
	first := open(t, t.TempDir())
	running := checkOut(t, first, put(t, first, version(t, "code", "")))
	_, err := store.Open(first.Dir())
	wantError(t, err, first.Dir(), "in use by another host")
	wantText(t, running+"/file", "code")
	reopen(t, first)
}

func TestNewFolderIsPrivate(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/token", "provided")
	must(t, os.Mkdir(dir+"/lost+found", 0o700))
	must(t, os.Chmod(dir, 0o755))
	open(t, dir)
	if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("got %v, %v", info, err)
	}
	wantText(t, dir+"/token", "provided")
}

func TestOtherFoldersAreRefusedUntouched(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"tmp/thesis.txt", "", "not a state folder"},
		{store.MarkerFile, `{"format": 2}`, "upgrade plughost"},
		{store.MarkerFile, `{"form`, "is damaged"},
	} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, c.file), c.text)
		_, err := store.Open(dir)
		wantError(t, err, dir, c.want)
		wantText(t, filepath.Join(dir, c.file), c.text)
		if got := names(t, dir); len(got) != 1 {
			t.Errorf("the folder now holds %q", got)
		}
	}
}

func TestOpenClearsLeftoversAndKeepsData(t *testing.T) {
	s := open(t, t.TempDir())
	running := checkOut(t, s, put(t, s, version(t, "code", "")))
	must(t, os.Chmod(running, 0o500))
	write(t, s.Dir()+"/tmp/new-1/files/half", "")
	data, err := s.DataDir("a")
	must(t, err)
	write(t, data+"/notes", "kept")

	must(t, reopen(t, s).Sweep())
	if left := append(names(t, s.Dir()+"/run"), names(t, s.Dir()+"/tmp")...); len(left) > 0 {
		t.Errorf("left %q", left)
	}
	wantText(t, data+"/notes", "kept")
}

// version makes a tree with one file, and with one package file unless its text is empty.
func version(t testing.TB, code, packageText string) *store.Tree {
	t.Helper()
	tree := &store.Tree{
		Digest:  fmt.Sprintf("%x", sha256.Sum256([]byte(code+"\x00"+packageText))),
		Source:  t.TempDir(),
		Entries: []store.Entry{{Path: "file", Kind: store.File, Size: int64(len(code)), Sum: sha256.Sum256([]byte(code))}},
	}
	write(t, tree.Source+"/file", code)
	if packageText != "" {
		tree.Packages = map[string]*store.Tree{"node_modules": version(t, packageText, "")}
	}
	return tree
}

func unchanged() error { return nil }

func put(t testing.TB, s *store.Store, tree *store.Tree) (digest string) {
	t.Helper()
	must(t, s.Put(t.Context(), tree, unchanged))
	return tree.Digest
}

func checkOut(t *testing.T, s *store.Store, digest string) (dir string) {
	t.Helper()
	c, err := s.Checkout(t.Context(), store.Use{Digest: digest})
	must(t, err)
	t.Cleanup(c.Release)
	return c.Dir
}

func wantText(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s: got %.40q, %v, want %.40q", path, got, err, want)
	}
}
