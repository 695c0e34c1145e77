package loader_test

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/versions"
	"github.com/plughost/plughost/loader"
)

func TestCopyHoldsWhatTheFolderHeld(t *testing.T) {
	h := newHarness(t)
	dir := folderWith(t, layout{"bin/run": "#!/bin/sh", "größe 1/\xff.txt": "text", "node_modules/x/x.js~": "x"})
	want := layoutOf(t, dir)
	digest := h.capture(layout{"config.json": "{}", ".git/HEAD": "", "node_modules/__pycache__/x": ""}.writeTo(t, dir))
	layout{"plugin.py": "edited", "node_modules/x/x.js~": "edited"}.writeTo(t, dir)
	layout{"plugin.py": "written by the plugin", "node_modules/x/new.js": ""}.writeTo(t, h.checkOut(digest))

	copied := h.checkOut(digest)
	if got := layoutOf(t, copied); !maps.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if info, err := os.Stat(copied + "/bin/run"); err != nil || info.Mode()&0o100 == 0 {
		t.Errorf("the program is %v, %v", info, err)
	}
	if m, err := h.Manifest("a", digest, dir); err != nil || m.Name != "a" {
		t.Errorf("the stored manifest is %v, %v", m, err)
	}
}

func TestLinksLeadToTheSameFilesFromTheCopy(t *testing.T) {
	h, dir := newHarness(t), folderWith(t, nil)
	layout{
		"lib/relative":        "-> ../plugin.py",
		"lib/absolute":        "-> " + dir + "/plugin.py",
		"outside":             "-> ../shared",
		"uncaptured":          "-> .git/HEAD",
		"loop":                "-> loop",
		"node_modules/.bin/x": "-> ../x/cli.js",
		"node_modules/own":    "-> ../lib",
	}.writeTo(t, dir)
	alias := layout{"alias": "-> " + dir}.writeTo(t, t.TempDir()) + "/alias"

	got := layoutOf(t, h.checkOut(h.capture(alias)))
	for name, want := range map[string]string{
		"lib/relative":        "../plugin.py",
		"lib/absolute":        "../plugin.py",
		"outside":             filepath.Dir(dir) + "/shared",
		"uncaptured":          dir + "/.git/HEAD",
		"loop":                "loop",
		"node_modules/.bin/x": "../x/cli.js",
		"node_modules/own":    "../lib",
	} {
		if got[name] != "-> "+want {
			t.Errorf("%s %s, want %s", name, got[name], want)
		}
	}
}

func TestKubernetesVolumeIsCapturedAsPlainFiles(t *testing.T) {
	plain := folderWith(t, layout{"lib/a.py": "a"})
	volume := layout{
		"..data": "-> ..2031_01", "manifest.json": "-> ..data/manifest.json", "plugin.py": "-> ..data/plugin.py", "lib": "-> ..data/lib",
	}.writeTo(t, t.TempDir())
	noError(t, os.CopyFS(volume+"/..2031_01", os.DirFS(plain)))
	before := readUntilCached(t, volume)
	if before.Digest != readFolder(t, plain, nil).Digest {
		t.Errorf("it holds %q", before.Files)
	}

	noError(t, os.CopyFS(volume+"/..2031_02", os.DirFS(layout{"lib/a.py": "b"}.writeTo(t, plain))))
	noError(t, os.Remove(volume+"/..data"))
	layout{"..data": "-> ..2031_02"}.writeTo(t, volume)
	if !before.AffectedBy(volume+"/..data") || readFolder(t, volume, before).Digest != readFolder(t, plain, nil).Digest {
		t.Error("the swap was missed")
	}
}

func TestPackageFilesAreStoredOnce(t *testing.T) {
	h, dir := newHarness(t), folderWith(t, layout{".venv/lib/big.py": "big"})
	var first os.FileInfo
	for _, edit := range []layout{nil, {"plugin.py": "edited"}, {".venv/lib/new.py": "installed"}} {
		stored, err := h.Versions.Contents(h.capture(edit.writeTo(t, dir)))
		noError(t, err)
		info, err := os.Stat(stored[slices.IndexFunc(stored, func(c versions.Item) bool { return c.Path == ".venv/lib/big.py" })].StoredAt)
		noError(t, err)
		if first == nil {
			first = info
		}
		if !os.SameFile(info, first) || info.Mode()&0o222 != 0 {
			t.Errorf("after %q the file is stored again, or writable", edit)
		}
	}
}

func TestFolderThatChangedSinceItWasReadIsNotStored(t *testing.T) {
	for name, change := range map[string]func(dir string){
		"edit":         func(dir string) { layout{"plugin.py": "PASS"}.writeTo(t, dir) },
		"append":       func(dir string) { layout{"plugin.py": "pass\n"}.writeTo(t, dir) },
		"new file":     func(dir string) { layout{"new.py": ""}.writeTo(t, dir) },
		"package edit": func(dir string) { layout{"node_modules/x.js": "y"}.writeTo(t, dir) },
		"new package":  func(dir string) { layout{"node_modules/y.js": ""}.writeTo(t, dir) },
		"removal":      func(dir string) { noError(t, os.RemoveAll(dir)) },
	} {
		h, dir := newHarness(t), folderWith(t, layout{"node_modules/x.js": "x"})
		folder := readUntilCached(t, dir)
		change(dir)
		if err := h.Capture(t.Context(), folder); !errors.Is(err, loader.ErrChanged) {
			t.Errorf("%s: got %v", name, err)
		}
		noError(t, h.sweep())
		for _, part := range []string{"versions", "packages", "tmp"} {
			if left := layoutOf(t, filepath.Join(h.Dir.Path(), part)); len(left) > 0 {
				t.Errorf("%s: left %q in %s", name, left, part)
			}
		}
	}
}

func TestCapturesBesideAWriterMatchTheirDigests(t *testing.T) {
	h, dir := newHarness(t), folderWith(t, nil)
	writing, stop := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stop()
	writer.Go(func() {
		for i := 0; writing.Err() == nil; i++ {
			name := filepath.Join(dir, "lib", strconv.Itoa(i%5))
			if err := errors.Join(os.MkdirAll(dir+"/lib", 0o755), os.WriteFile(name, []byte(strconv.Itoa(i%7)), 0o644)); err != nil {
				t.Error(err)
			}
			if i%11 == 0 {
				os.RemoveAll(dir + "/lib")
			}
		}
	})
	const rounds = 100
	var folder *loader.Folder
	for round := range rounds {
		last := round == rounds-1
		if last {
			stop()
			writer.Wait()
		}
		folder = readFolder(t, dir, folder)
		if err := h.Capture(t.Context(), folder); last || !errors.Is(err, loader.ErrChanged) {
			noError(t, err)
			if readFolder(t, h.checkOut(folder.Digest), nil).Digest != folder.Digest {
				t.Fatal("a stored version differs from its digest")
			}
		}
	}
}

func TestDiff(t *testing.T) {
	h := newHarness(t)
	from := h.capture(folderWith(t, layout{"old.py": "", "same": "-> plugin.py", "node_modules/x.js": "1", ".venv/x": ""}))
	to := h.capture(folderWith(t, layout{"lib/new.py": "", "same": "-> plugin.py", "node_modules/x.js": "2", ".venv/x": "", "plugin.py": ""}))
	got, err := h.Diff(from, to)
	noError(t, err)
	want := []inspect.Change{
		{Path: "lib/new.py", Kind: "added"}, {Path: "node_modules", Kind: "changed"},
		{Path: "old.py", Kind: "removed"}, {Path: "plugin.py", Kind: "changed"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	noError(t, h.sweep())
	_, err = h.Diff(from, to)
	wantFailure(t, err, "not in the state folder")
}
