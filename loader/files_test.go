package loader_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plughost/plughost/loader"
)

// layout maps paths to their text. Text that starts with "-> " makes a link,
// and text that starts with "#!" an executable.
type layout map[string]string

func (files layout) writeTo(t testing.TB, dir string) string {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		noError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			noError(t, os.Symlink(target, path))
		} else if strings.HasPrefix(text, "#!") {
			noError(t, os.WriteFile(path, []byte(text), 0o755))
		} else {
			noError(t, os.WriteFile(path, []byte(text), 0o644))
		}
	}
	return dir
}

func layoutOf(t testing.TB, dir string) layout {
	t.Helper()
	files := layout{}
	noError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir():
			return err
		case entry.Type() == fs.ModeSymlink:
			target, err := os.Readlink(filepath.Join(dir, name))
			files[name] = "-> " + target
			return err
		}
		text, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(text)
		return err
	}))
	return files
}

func manifestText(fields ...string) string {
	return fmt.Sprintf(`{"name": "a", "version": "1.0.0", "entry": "plugin.py", %s}`, strings.Join(fields, ", "))
}

// folderWith makes a small plugin folder with further files.
func folderWith(t testing.TB, files layout) string {
	t.Helper()
	dir := filepath.Join(realTempDir(t), "a")
	layout{"manifest.json": manifestText(), "plugin.py": "pass"}.writeTo(t, dir)
	return files.writeTo(t, dir)
}

func realTempDir(t testing.TB) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	noError(t, err)
	return dir
}

func readFolder(t testing.TB, dir string, previous *loader.Folder) *loader.Folder {
	t.Helper()
	folder := loader.ReadFolder(dir, previous)
	noError(t, folder.Err)
	return folder
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
