package loader_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/loader"
)

// readUntilCached waits until ReadFolder trusts what it has seen, and so takes its shortcuts.
func readUntilCached(t *testing.T, dir string) *loader.Folder {
	t.Helper()
	folder := readFolder(t, dir, nil)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		previous := folder
		if folder = readFolder(t, dir, previous); folder == previous {
			return folder
		}
	}
	t.Fatal("an unchanged folder is read again and again")
	return nil
}

func wantFailure(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, want an error with %q", err, part)
		}
	}
}

func TestLitterIsNeitherCapturedNorWatched(t *testing.T) {
	dir := folderWith(t, layout{"manifest.json": manifestText(`"ignore": ["*.log", "out", "docs/**/*.png"]`)})
	clean := readFolder(t, dir, nil)
	for _, name := range []string{
		".git/HEAD", "lib/__pycache__/x.pyc", ".DS_Store", "._plugin.py", "Thumbs.db", ".idea/a.xml",
		".plugin.py.swp", "4913", "plugin.py~", "#plugin.py#", ".#plugin.py", "plugin.py___jb_tmp___",
		".goutputstream-AB12CD", "sedAb12Cd", ".plugin.py.Xy12Zq", "plugin.py.tmp.123.456", "plugin.py:Zone.Identifier",
		"run.log", "out/deep/a.txt", "docs/a/b.png",
	} {
		layout{name: "litter"}.writeTo(t, dir)
		if readFolder(t, dir, clean).Digest != clean.Digest {
			t.Fatalf("%s is captured", name)
		}
		if clean.AffectedBy(filepath.Join(dir, name)) {
			t.Errorf("%s is watched", name)
		}
	}
}

func TestNamesThatResembleLitterAreKept(t *testing.T) {
	files := layout{
		".env": "", ".env.sample": "", "sediments": "", "data/4913": "", "page.tmpl": "", "_private.py": "",
		"lib/config.json": "", ".gitignore": "", "a\nb": "", "größe 1.txt": "",
	}
	dir := folderWith(t, files)
	folder := readFolder(t, dir, nil)
	for name := range files {
		if folder.Files[name] == "" || !folder.AffectedBy(filepath.Join(dir, name)) {
			t.Errorf("%q is left out", name)
		}
	}
}

func TestDigestDependsOnContentAlone(t *testing.T) {
	files := layout{"lib/a.py": "a", "alias": "-> lib/a.py", "node_modules/x/x.js": "x"}
	one, other := folderWith(t, files), folderWith(t, files)
	layout{"config.json": `{"a": 1}`, "_debug.txt": ""}.writeTo(t, other)
	noError(t, os.Mkdir(other+"/empty", 0o755))
	noError(t, os.Chmod(other+"/plugin.py", 0o600))
	noError(t, syscall.Mkfifo(other+"/pipe", 0o600))
	if readFolder(t, one, nil).Digest != readFolder(t, other, nil).Digest {
		t.Error("the digests differ")
	}
}

func TestEveryKindOfEditIsSeen(t *testing.T) {
	write := func(name, text string) func(string) error {
		return func(dir string) error { return os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644) }
	}
	for name, edit := range map[string]func(dir string) error{
		"content":      write("lib/a.py", "b"),
		"new file":     write("lib/b.py", ""),
		"package file": write("node_modules/x/x.js", "y"),
		"new package":  write("node_modules/x/y.js", ""),
		"removal":      func(dir string) error { return os.Remove(dir + "/lib/a.py") },
		"rename":       func(dir string) error { return os.Rename(dir+"/lib", dir+"/library") },
		"mode":         func(dir string) error { return os.Chmod(dir+"/lib/a.py", 0o755) },
		"link": func(dir string) error {
			return errors.Join(os.Remove(dir+"/alias"), os.Symlink("plugin.py", dir+"/alias"))
		},
		"same size and time": func(dir string) error {
			info, err := os.Stat(dir + "/lib/a.py")
			return errors.Join(err, write("lib/a.py", "b")(dir), os.Chtimes(dir+"/lib/a.py", info.ModTime(), info.ModTime()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := folderWith(t, layout{"lib/a.py": "a", "alias": "-> lib/a.py", "node_modules/x/x.js": "x"})
			before := readUntilCached(t, dir)
			noError(t, edit(dir))
			if after := readFolder(t, dir, before); after.Digest == before.Digest || after.Digest != readFolder(t, dir, nil).Digest {
				t.Error("the digest is stale")
			}
		})
	}
}

func TestEditsWithinOneTickOfTheClockAreSeen(t *testing.T) {
	dir := folderWith(t, nil)
	folder := readFolder(t, dir, nil)
	for letter := 'a'; letter <= 'z'; letter++ {
		layout{"plugin.py": string(letter)}.writeTo(t, dir)
		previous := folder
		if folder = readFolder(t, dir, previous); folder.Digest == previous.Digest {
			t.Fatalf("missed the edit to %c", letter)
		}
	}
}

func TestConfigAndDebugFileAreSeenButAreNoNewVersion(t *testing.T) {
	dir := folderWith(t, nil)
	for _, config := range []string{"", `{"a": 1}`, `{"a": 2}`} {
		before := readUntilCached(t, dir)
		layout{"config.json": config}.writeTo(t, dir)
		after := readFolder(t, dir, before)
		if after.Config == nil || string(after.Config) != config || after.Digest != before.Digest || after.Manifest != before.Manifest {
			t.Fatalf("after writing %q: %+v", config, after)
		}
	}
	before := readUntilCached(t, dir)
	layout{"_debug.txt": ""}.writeTo(t, dir)
	noError(t, os.Remove(dir+"/config.json"))
	if after := readFolder(t, dir, before); !after.Debug || after.Config != nil || after.Digest != before.Digest {
		t.Errorf("got %+v", after)
	}
}

func TestLinkedConfigIsFollowedAndWrittenThrough(t *testing.T) {
	settings := layout{"live.json": "-> one.json", "one.json": "1", "two.json": "2"}.writeTo(t, realTempDir(t))
	dir := folderWith(t, layout{"config.json": "-> " + settings + "/live.json"})
	folder := readUntilCached(t, dir)
	if !slices.Contains(folder.Watch, settings) || !folder.AffectedBy(settings+"/one.json") || folder.AffectedBy(settings+"/two.json") {
		t.Errorf("it watches %q", folder.Watch)
	}

	noError(t, os.Remove(settings+"/live.json"))
	wantFailure(t, loader.ReadFolder(dir, folder).Err, "config.json", "does not exist")
	layout{"live.json": "-> two.json"}.writeTo(t, settings)
	if got := readFolder(t, dir, folder).Config; string(got) != "2" {
		t.Errorf("the config is %q", got)
	}

	noError(t, loader.EditConfig(dir, func([]byte) ([]byte, error) { return []byte("3"), nil }))
	if got := layoutOf(t, settings); !maps.Equal(got, layout{"live.json": "-> two.json", "one.json": "1", "two.json": "3"}) {
		t.Errorf("got %q", got)
	}
}

func TestPipeInPlaceOfASettingsFileIsRefused(t *testing.T) {
	for _, name := range []string{"manifest.json", "config.json"} {
		dir := folderWith(t, layout{name: ""})
		noError(t, os.Remove(filepath.Join(dir, name)))
		noError(t, syscall.Mkfifo(filepath.Join(dir, name), 0o600))
		wantFailure(t, loader.ReadFolder(dir, nil).Err, name, "not a regular file")
	}
}

func TestIgnoredFilesStayIgnoredWhileTheManifestIsBroken(t *testing.T) {
	dir := folderWith(t, layout{"manifest.json": manifestText(`"ignore": ["*.log"]`), "run.log": ""})
	good := readFolder(t, dir, nil)
	broken := loader.ReadFolder(layout{"manifest.json": "{"}.writeTo(t, dir), good)
	wantFailure(t, broken.Err, "manifest.json")
	if broken.Manifest != nil || broken.AffectedBy(dir+"/run.log") || !broken.AffectedBy(dir+"/manifest.json") {
		t.Errorf("got %+v", broken)
	}
	if readFolder(t, layout{"manifest.json": manifestText()}.writeTo(t, dir), broken).Files["run.log"] == "" {
		t.Error("the file is still ignored without its rule")
	}
}

func TestPackagesAndStateFoldersAreNotWatched(t *testing.T) {
	dir := folderWith(t, layout{
		"lib/a.py": "", "lib/node_modules/x/x.js": "", ".venv/lib/x.py": "", "state/" + statedir.MarkerFile: "", "state/token": "",
	})
	folder := readFolder(t, dir, nil)
	wantPaths(t, dir, folder.Watch, ".", "lib")
	wantPaths(t, "", slices.Sorted(maps.Keys(folder.Files)), ".venv", "lib/a.py", "lib/node_modules", "manifest.json", "plugin.py")
	if folder.AffectedBy(dir+"/.venv/lib") || folder.AffectedBy(dir+"/state/token") || !folder.AffectedBy(dir+"/.venv") {
		t.Error("the wrong paths matter")
	}
}

func TestOversizedFolderIsRefusedUnread(t *testing.T) {
	dir := folderWith(t, layout{"weights.bin": ""})
	noError(t, os.Truncate(dir+"/weights.bin", 1<<40)) // reading it would outlast the test's time limit
	folder := loader.ReadFolder(dir, nil)
	wantFailure(t, folder.Err, "32 GiB", "weights.bin", `"ignore"`)
	wantFailure(t, newHarness(t).Capture(t.Context(), folder), "32 GiB")
	readFolder(t, layout{"manifest.json": manifestText(`"ignore": ["*.bin"]`)}.writeTo(t, dir), folder)
}
