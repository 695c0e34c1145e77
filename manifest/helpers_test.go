package manifest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plughost/plughost/manifest"
)

// folder makes a plugin folder with a plugin.py and the given files.
func folder(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my plügin #1")
	write(t, filepath.Join(dir, "plugin.py"), "")
	for name, content := range files {
		write(t, filepath.Join(dir, name), content)
	}
	return dir
}

func write(t testing.TB, path, content string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(content), 0o644))
}

// withFields returns a manifest that is valid but for the given fields.
func withFields(fields string) string {
	return `{"name": "p", "version": "1", "entry": "plugin.py", ` + fields + `}`
}

func read(t testing.TB, source string) (*manifest.Manifest, error) {
	t.Helper()
	return manifest.ReadAs(folder(t, map[string]string{manifest.FileName: source}), "")
}

func mustRead(t testing.TB, fields string) *manifest.Manifest {
	t.Helper()
	m, err := read(t, withFields(fields))
	check(t, err)
	return m
}

func lookup(name string) (string, bool) {
	value, ok := map[string]string{
		"KEY": "hunter2", "EMPTY": "", "NESTED": "${env:KEY}", "LARGE": strings.Repeat("x", 1<<20+1),
		"PLUGHOST_TOKEN": "hunter2", "PLUGHOST_CALL_TOKEN": "hunter2",
	}[name]
	return value, ok
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect compares the printed form of got with the lines of want.
func expect(t testing.TB, got any, want ...string) {
	t.Helper()
	if got, want := fmt.Sprint(got), strings.Join(want, "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
