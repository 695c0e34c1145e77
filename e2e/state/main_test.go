// Package state tests what outlasts a process: the files that a plugin writes
// beside its code, and the stored versions that a rollback returns to.
package state

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

type M = rig.M

// files maps paths to their text. "-> x" is a link to x, and a text with a #! line is executable.
type files map[string]string

func (f files) with(more files) files {
	all := maps.Clone(f)
	maps.Copy(all, more)
	return all
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func encode(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// ship replaces a plugin's folder in one step.
func ship(t *testing.T, h *rig.Host, name string, content files) {
	t.Helper()
	for path, text := range content {
		path = h.Path("draft/" + path)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			must(t, os.Symlink(target, path))
		} else if strings.HasPrefix(text, "#!") {
			must(t, os.WriteFile(path, []byte(text), 0o755))
		} else {
			must(t, os.WriteFile(path, []byte(text), 0o644))
		}
	}
	h.Remove("plugins/" + name)
	must(t, os.Rename(h.Path("draft"), h.Path("plugins/"+name)))
}

// scribe is a probe whose tool `do` runs Python in the plugin's copy, and returns the variable `result`.
func scribe(name string) rig.Plugin {
	return rig.Plugin{Name: name, Tools: []M{{"name": "do"}}, Code: `
import shutil, sqlite3
def do(ctx, args):
    global result
    result = ""
    exec(args["code"], globals())
    return str(result)
def put(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
def get(path):
    return Path(path).read_text() if os.path.exists(path) else "-"
`}
}

// shipScribe ships a version of a scribe with more files, and waits until it serves.
func shipScribe(t *testing.T, h *rig.Host, p rig.Plugin, version string, more files) {
	t.Helper()
	ship(t, h, p.Name, files(h.Files(p.At(version))).with(more))
	h.Serving(p.Name, version)
}

func do(h *rig.Host, name, code string) (result string) {
	h.Call(name+"/do", M{"code": code}).Result(&result)
	return result
}

type status struct {
	Written  []string
	SetAside []struct {
		Path   string
		KeptAt string `json:"kept_at"`
	} `json:"set_aside"`
	NotRestored []string `json:"not_restored"`
}

func statusOf(h *rig.Host, name string) (s status) {
	h.Do("GET", "/v1/plugins/"+name, nil).Decode(&s)
	return s
}

// setAside returns the text of each file that a plugin's status says is set aside.
func setAside(t *testing.T, h *rig.Host, name string) files {
	t.Helper()
	found := files{}
	for _, aside := range statusOf(h, name).SetAside {
		text, err := os.ReadFile(aside.KeptAt)
		must(t, err)
		found[aside.Path] += string(text)
	}
	return found
}

// storeHolds reports whether a stored version or package tree has a file with that text in it.
func storeHolds(t *testing.T, h *rig.Host, text string) (found bool) {
	t.Helper()
	for _, dir := range []string{"versions", "packages"} {
		must(t, filepath.WalkDir(h.Path(".plughost/"+dir), func(path string, _ fs.DirEntry, _ error) error {
			content, _ := os.ReadFile(path)
			found = found || strings.Contains(string(content), text)
			return nil
		}))
	}
	return found
}
