package state

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/testdata/alone"
)

const (
	writeEveryKind = `
for path in ["new.txt", "deep/er/file", "x.tmp", ".git/HEAD", "ignored/file", "node_modules/p/dist/graph", ".venv-data", "seed.txt", "node_modules/p/seed"]:
    put(path, "its " + "own")
put("renamed.draft", "its own"); os.replace("renamed.draft", "renamed.txt")
os.remove("doomed.txt"); shutil.rmtree("doomed"); os.remove("node_modules/p/doomed")
os.mkdir("empty"); os.symlink("new.txt", "link"); os.symlink(os.path.abspath("new.txt"), "absolute")
os.remove("was-a-file"); put("was-a-file/file", "its own")
with open("large", "r+b") as large:
    large.write(b"its own")
db = sqlite3.connect("notes.db", isolation_level=None, check_same_thread=False)
db.executescript("pragma journal_mode=wal; pragma wal_autocheckpoint=0; create table t(x); insert into t values (0)")
`
	// The connection stays open, so that the newest row is only in the log.
	readEveryKind = `
db = sqlite3.connect("notes.db", isolation_level=None, check_same_thread=False)
db.execute("insert into t values (1)")
result = [p for p in ["new.txt", "deep/er/file", "x.tmp", ".git/HEAD", "ignored/file", "node_modules/p/dist/graph", "seed.txt",
    "node_modules/p/seed", "renamed.txt", "link", "absolute", "was-a-file/file", "large"] if get(p)[:7] != "its own"]
result += [p for p in ["doomed.txt", "doomed", "node_modules/p/doomed"] if os.path.exists(p)]
result += [os.path.isdir("empty"), os.path.islink("link"), os.stat("large").st_ino, db.execute("select sum(x) from t").fetchone()[0]]
`
)

func TestWritesBesideTheCodeOutlastEveryProcess(t *testing.T) {
	t.Parallel()
	h, a := rig.Start(t), scribe("a")
	a.Manifest = M{"ignore": []string{"ignored"}}
	shipped := files{
		"seed.txt": "seed", "renamed.txt": "seed", "doomed.txt": "", "doomed/file": "", "was-a-file": "", "large": strings.Repeat("0", 2<<20),
		"node_modules/p/seed": "seed", "node_modules/p/doomed": "", "node_modules/p/dist/index.js": "1",
	}
	shipScribe(t, h, a, "1.0.0", shipped)
	rig.Equal(t, "what it has written at first", fmt.Sprint(statusOf(h, "a").Written), "[]")
	inode := do(h, "a", writeEveryKind+`result = os.stat("large").st_ino`)
	rig.Contains(t, h.CLI("show", "a"), "node_modules/p/dist/graph", "notes.db", "seed.txt")

	rows := 0
	after := func(event, version string) {
		t.Helper()
		h.Serving("a", version)
		rows++
		rig.Equal(t, "after "+event, do(h, "a", readEveryKind), fmt.Sprintf("[True, True, %s, %d]", inode, rows))
	}
	h.CLI("reload", "a")
	after("a reload", "1.0.0")
	shipped["node_modules/p/dist/index.js"] = "2"
	shipScribe(t, h, a, "2.0.0", shipped)
	after("an upgrade", "2.0.0")
	h.CLI("rollback", "a")
	after("a rollback", "1.0.0")
	rig.Equal(t, "the package's code", do(h, "a", `result = get("node_modules/p/dist/index.js")`), "1")

	crashed := h.Status("a").PID
	h.Call("a/crash", nil)
	h.Await("a", "runs again", func(s rig.Status) bool { return s.State == "active" && s.PID != crashed })
	after("a crash", "1.0.0")
	h.Restart()
	after("a restart", "1.0.0")
	killed := h.Status("a").PID
	h.Kill()
	h.Ended(killed)
	h.Start()
	after("a kill", "1.0.0")

	ship(t, h, "a", files(h.Files(a.At("3.0.0").With("raise SystemExit('no start')"))).with(files{"seed.txt": "another seed"}))
	h.Refused("a", "no start")
	rows++
	rig.Equal(t, "after a start that failed", do(h, "a", readEveryKind), fmt.Sprintf("[True, True, %s, %d]", inode, rows))
	h.Remove("plugins/a")
	h.Await("a", "is gone", func(s rig.Status) bool { return s.PID == 0 })
	shipScribe(t, h, a, "4.0.0", shipped)
	after("its removal", "4.0.0")

	rig.Equal(t, "what is set aside", len(setAside(t, h, "a")), 0)
	rig.Equal(t, "a stored file has changed", storeHolds(t, h, "its own"), false)
	rig.Equal(t, "the author's file", h.Read("plugins/a/seed.txt"), "seed")
}

func TestAuthorsNewFileWinsAndARollbackBringsTheDataBack(t *testing.T) {
	t.Parallel()
	h, a := rig.Start(t), scribe("a")
	const read = `result = " ".join(map(get, ["seed", "mine", "dropped", "db", "db-wal"]))`
	shipScribe(t, h, a, "1.0.0", files{"seed": "seed1", "dropped": "seed1", "db": "db1"})
	do(h, "a", `put("seed", "data1"); put("mine", "mine"); put("dropped", "kept"); put("db-wal", "log1")`)

	second := files{"seed": "seed2", "mine": "theirs", "db": "db2"}
	shipScribe(t, h, a, "2.0.0", second)
	rig.Equal(t, "the new version's files", do(h, "a", read), "seed2 theirs kept db2 -")
	rig.Equal(t, "what is set aside", fmt.Sprint(setAside(t, h, "a")), "map[db:db1 db-wal:log1 mine:mine seed:data1]")
	rig.Contains(t, h.CLI("logs", "a"), `had written "seed"`)
	do(h, "a", `put("seed", "data2"); put("mine", "more")`)

	h.CLI("rollback", "a")
	rig.Equal(t, "the old version's files", do(h, "a", read), "data1 mine kept db1 log1")
	rig.Equal(t, "what is set aside then", fmt.Sprint(setAside(t, h, "a")), "map[mine:more seed:data2]")

	shipScribe(t, h, a.With("# mended"), "2.0.1", second)
	rig.Equal(t, "the mended version's files", do(h, "a", read), "data2 more kept db2 -")
}

func TestPluginThatBreaksItsEntryStartsAgain(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, scribe("a"))
	do(h, "a", `put("plugin.py", "broken("); put("notes", "kept")`)
	h.Restart()
	rig.Equal(t, "its notes", do(h, "a", `result = get("notes")`), "kept")
	rig.Equal(t, "what is set aside", fmt.Sprint(setAside(t, h, "a")), "map[plugin.py:broken(]")
}

func TestFirstWriteComesWhileTheNextProcessRuns(t *testing.T) {
	t.Parallel()
	draining, unloading := scribe("draining"), scribe("unloading").With(`
def on_unload(ctx):
    put("saved", loaded + "+")
def on_load(ctx, state):
    global loaded
    loaded = get("saved")`)
	h := rig.Start(t, draining, unloading)

	call := h.Begin("draining/do", M{"code": `wait("late"); put("late", "old"); put("both", "old")`})
	h.Reached("late")
	h.Put(draining.At("2.0.0"))
	h.Until("the new version answers", func() bool { return h.Info("draining").Version == "2.0.0" })
	do(h, "draining", `put("early", "new"); put("both", "new")`)
	h.Open("late")
	call.Wait().OK()
	h.Until("the new version has the late write", func() bool {
		return do(h, "draining", `result = get("late"), get("early"), get("both")`) == "('old', 'new', 'old')"
	})
	rig.Equal(t, "what is set aside", fmt.Sprint(setAside(t, h, "draining")), "map[both:new]")

	h.Upgrade(unloading, "2.0.0", "3.0.0")
	rig.Equal(t, "what on_load found", do(h, "unloading", "result = loaded"), "-++")
	rig.Equal(t, "what is set aside", len(setAside(t, h, "unloading")), 0)
}

func TestProcessesThatOverlapOnPurposeShareTheirFiles(t *testing.T) {
	t.Parallel()
	a := scribe("a")
	a.Manifest = M{"reload": "overlap"}
	h := rig.Start(t, a)
	do(h, "a", `put("log", "1"); put("gone", "")`)
	call := h.Begin("a/do", M{"code": `wait("late"); open("log", "a").write("3")`})
	h.Reached("late")
	h.Put(a.At("2.0.0"))
	h.Until("the new version answers", func() bool { return h.Info("a").Version == "2.0.0" })
	do(h, "a", `open("log", "a").write("2"); os.remove("gone")`)
	h.Open("late")
	call.Wait().OK()
	h.Restart()
	rig.Equal(t, "the files", do(h, "a", `result = get("log") + get("gone")`), "123-")
	rig.Equal(t, "what is set aside", len(setAside(t, h, "a")), 0)
}

func TestTrialsNeitherGetNorChangeTheWrites(t *testing.T) {
	t.Parallel()
	h, a := rig.Start(t), scribe("a")
	a.Manifest = M{"test_on_reload": true}
	examples := files{"examples.json": encode([]M{
		{"name": "starts empty", "tool": "do", "args": M{"code": `result = get("notes"); put("notes", "trial"); put("stray", "")`}, "result": "-"},
	})}
	shipScribe(t, h, a, "1.0.0", examples)
	do(h, "a", `put("notes", "real")`)
	shipScribe(t, h, a, "2.0.0", examples)
	h.CLI("test", "plugins/a")
	rig.Equal(t, "the files", do(h, "a", `result = get("notes") + get("stray")`), "real-")
}

func TestConfinedPluginKeepsItsWritesAndGainsNothingByLinks(t *testing.T) {
	t.Parallel()
	h, a := rig.Start(t), scribe("a").With("on_load = None")
	a.Manifest = M{"permissions": M{}}
	packages := files{"node_modules/p/index.js": ""}
	shipScribe(t, h, a, "1.0.0", packages)
	do(h, "a", `import tempfile; tempfile.mkstemp(); put("notes", "kept")`)
	rig.Equal(t, "what it has written", fmt.Sprint(statusOf(h, "a").Written), "[notes]")

	do(h, "a", fmt.Sprintf(`shutil.rmtree("node_modules"); os.symlink(%q, "node_modules")`, h.Path(".plughost")))
	shipScribe(t, h, a, "2.0.0", packages)
	rig.Equal(t, "its notes", do(h, "a", `result = get("notes")`), "kept")
	if confinement := h.CLI("show", "a"); !strings.Contains(confinement, "not enforced") {
		h.Call("a/do", M{"code": `result = open("node_modules/token").read()`}).Fails("plugin_fault", "Permission denied")
	}
}

func TestFullDiskKeepsWritesOverARollback(t *testing.T) {
	t.Parallel()
	alone.Run(t, func(ns *alone.Namespace) {
		disk := filepath.Dir(t.TempDir()) // the working folder will be made in it
		ns.Disk(disk, 48<<20)
		h, a := rig.Start(t), scribe("a").With("def note(text): pass")
		packages := func(version string) files {
			all := files{"node_modules/big": strings.Repeat(version, 9<<20)}
			for i := range 400 {
				all[fmt.Sprintf("node_modules/p%03d/index.js", i)] = "same"
			}
			return all
		}
		shipScribe(t, h, a, "1.0.0", packages("1"))
		do(h, "a", `put("node_modules/p399/graph", "its " + "own")`)
		shipScribe(t, h, a, "2.0.0", files{})
		ns.Fill(disk + "/filler")
		h.CLI("rollback", "a")
		const read = `result = get("node_modules/p399/graph"), get("node_modules/p398/index.js"), get("node_modules/big")[0]`
		rig.Equal(t, "on the full disk", do(h, "a", read), "('its own', 'same', '1')")

		must(t, os.Remove(disk+"/filler"))
		do(h, "a", `put("node_modules/p398/later", "its " + "own")`)
		h.Restart()
		rig.Equal(t, "with room again", do(h, "a", read+`, get("node_modules/p398/later")`), "('its own', 'same', '1', 'its own')")
		rig.Equal(t, "a stored file has changed", storeHolds(t, h, "its own"), false)
	})
}

func TestWritesMoveWithTheStateFolder(t *testing.T) {
	t.Parallel()
	h, a := rig.Start(t), scribe("a")
	shipScribe(t, h, a, "1.0.0", files{"large": strings.Repeat("0", 2<<20), "lib/code.py": ""})
	do(h, "a", `put("notes", "kept")`)
	h.Stop()
	// This copy keeps neither times nor inodes.
	must(t, os.Rename(h.Path(".plughost"), h.Path("backup")))
	must(t, os.CopyFS(h.Path(".plughost"), os.DirFS(h.Path("backup"))))
	h.Write(".plughost/run/0123456789ab-1/plugin.py", "left by a host that was killed")
	h.Start()
	rig.Equal(t, "its notes", do(h, "a", `result = get("notes")`), "kept")
	if written := statusOf(h, "a").Written; !slices.Equal(written, []string{"notes"}) {
		t.Errorf("it is said to have written %q", written)
	}
}
