package statedir_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/testdata/statetest"
)

func TestSecondHostIsRefusedAndDisturbsNothing(t *testing.T) {
	first := statetest.Open(t, t.TempDir())
	running := statetest.CheckOut(t, first, statetest.Put(t, first, statetest.Version(t, "code", "")))
	_, err := statedir.Open(first.Dir.Path())
	statetest.WantError(t, err, first.Dir.Path(), "in use by another host")
	statetest.WantText(t, running+"/file", "code")
	statetest.Reopen(t, first)
}

func TestNewFolderIsPrivate(t *testing.T) {
	dir := t.TempDir()
	statetest.Write(t, dir+"/token", "provided")
	statetest.Must(t, os.Mkdir(dir+"/lost+found", 0o700))
	statetest.Must(t, os.Chmod(dir, 0o755))
	statetest.Open(t, dir)
	if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("got %v, %v", info, err)
	}
	statetest.WantText(t, dir+"/token", "provided")
}

func TestOtherFoldersAreRefusedUntouched(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"tmp/thesis.txt", "", "not a state folder"},
		{statedir.MarkerFile, `{"format": 2}`, "upgrade plughost"},
		{statedir.MarkerFile, `{"form`, "is damaged"},
	} {
		dir := t.TempDir()
		statetest.Write(t, filepath.Join(dir, c.file), c.text)
		_, err := statedir.Open(dir)
		statetest.WantError(t, err, dir, c.want)
		statetest.WantText(t, filepath.Join(dir, c.file), c.text)
		if got := statetest.Names(t, dir); len(got) != 1 {
			t.Errorf("the folder now holds %q", got)
		}
	}
}

func TestOpenClearsLeftoversAndKeepsData(t *testing.T) {
	s := statetest.Open(t, t.TempDir())
	running := statetest.CheckOut(t, s, statetest.Put(t, s, statetest.Version(t, "code", "")))
	statetest.Must(t, os.Chmod(running, 0o500))
	statetest.Write(t, s.Dir.Path()+"/tmp/new-1/files/half", "")
	data, err := s.Dir.DataDir("a")
	statetest.Must(t, err)
	statetest.Write(t, data+"/notes", "kept")

	statetest.Must(t, statetest.Reopen(t, s).Sweep())
	if left := append(statetest.Names(t, s.Dir.Path()+"/run"), statetest.Names(t, s.Dir.Path()+"/tmp")...); len(left) > 0 {
		t.Errorf("left %q", left)
	}
	statetest.WantText(t, data+"/notes", "kept")
}
