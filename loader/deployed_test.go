package loader_test

import (
	"maps"
	"os"
	"testing"

	"github.com/plughost/plughost/loader"
)

func wantLayout(t *testing.T, dir string, want layout) {
	t.Helper()
	got := layoutOf(t, dir)
	delete(got, "manifest.json")
	if !maps.Equal(got, want) {
		t.Errorf("%s holds %q, want %q", dir, got, want)
	}
}

func TestDeployedFolderShowsTheVersionAndKeepsData(t *testing.T) {
	h := newHarness(t)
	first := h.deploy(t, folderWith(t, layout{"old/a": "1", "seed": "1", "db": "1", "shape": "1", "link": "-> seed", "swapped/a": "1"}))
	elsewhere := layout{"a": "1"}.writeTo(t, t.TempDir())
	noError(t, os.RemoveAll(first.Dir+"/swapped"))
	data := layout{"old/mine": "data", "seed": "data", "db-wal": "data", "alike": "2", "swapped": "-> " + elsewhere}
	data.writeTo(t, first.Dir)
	data["db"] = "1"
	with := func(files layout) layout {
		maps.Copy(files, data)
		return files
	}

	second := h.deploy(t, folderWith(t, layout{"plugin.py": "2", "seed": "2", "db": "2", "shape/a": "2", "alike": "2", "swapped/b": "2"}))
	wantLayout(t, second.Dir, with(layout{"plugin.py": "2", "shape/a": "2"}))
	if want := second.Dir + ` keeps what was written there in place of the version's ["db" "seed" "swapped"]`; second.Warning != want {
		t.Errorf("the warning is %q, want %q", second.Warning, want)
	}
	back := h.LayOut("a", first.Digest, nil, nil)
	wantLayout(t, back.Dir, with(layout{"plugin.py": "pass", "old/a": "1", "shape": "1", "link": "-> seed"}))
	if again := loader.ReadFolder(back.Dir, back); again.Digest != first.Digest || !maps.Equal(again.Files, first.Files) {
		t.Errorf("what was written there has changed the version: %v", again.Files)
	}
	noError(t, h.ClearAway("a"))
	wantLayout(t, back.Dir, data)
	wantLayout(t, elsewhere, layout{"a": "1"})
}

func TestLayingOutGoesOnAfterAFailure(t *testing.T) {
	h := newHarness(t)
	first := h.deploy(t, folderWith(t, layout{"a": "1"}))
	obstacle := layout{"in-the-way": ""}.writeTo(t, first.Dir+"/.plughost-copy.tmp")
	if second := h.deploy(t, folderWith(t, layout{"a": "2"})); second.Warning == "" {
		t.Error("no copy could be made, and there is no warning")
	}
	noError(t, os.RemoveAll(obstacle))
	wantLayout(t, h.LayOut("a", first.Digest, nil, nil).Dir, layout{"plugin.py": "pass", "a": "1"})
	noError(t, h.ClearAway("a"))
	if left, _ := os.ReadDir(h.path("state/deployed")); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestSyntaxIsThatOfTheStoredVersion(t *testing.T) {
	h := newHarness(t)
	f := h.deploy(t, h.put("a", object{"entry": "main.go"}, layout{"main.go": "package main\nfunc {"}))
	layout{"main.go": "package main"}.writeTo(t, f.Dir)
	wantFailure(t, h.CheckSyntax(t.Context(), f), f.Dir+"/main.go:2")
}
