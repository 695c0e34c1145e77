package state

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

const databases = `
def db(path, mode="delete"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    c = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    c.executescript(f"pragma journal_mode={mode}; create table if not exists t(x unique)")
    return c
def add(path, x, mode="delete"):
    c = db(path, mode); c.execute("insert into t values (?)", [x])
    return c
def rows(path):
    return "".join(x for x, in sqlite3.connect(path).execute("select x from t order by x"))
`

func TestRunByHandLeavesTheLiveDataAlone(t *testing.T) {
	t.Parallel()
	h, a := rig.Start(t), scribe("a").With(databases)
	shipped := files{".gitignore": "\ufeff*.log\r\n!wanted.log\r\n/var/\r\n", "sub/.gitignore": "/state.*", "node_modules/p/index.js": ""}
	shipScribe(t, h, a, "1.0.0", shipped)
	const plain = `["node_modules/p/memory.jsonl", "deep/x.log", "var/x", "sub/state.json", "empty", "wanted.log", "deep/var/x"]`
	const read = `result = " ".join([get(p) for p in ` + plain + `] + [rows("app.db"), rows("seed.db")])`
	do(h, "a", `[put(p, "live") for p in `+plain+`]; kept = add("app.db", "live", "wal"); add("seed.db", "live").close()`)
	do(h, "a", fmt.Sprintf(`db(%q, "wal").close(); add(%q, "new").close()`, h.Path("app.db"), h.Path("seed.db")))

	tried := shipped.with(files{
		"node_modules/p/memory.jsonl": "test", "deep/x.log": "test", "var/x": "test", "sub/state.json": "test", "empty": "",
		"app.db": h.Read("app.db"), "app.db-wal": "", "seed.db": h.Read("seed.db"), "wanted.log": "new", "deep/var/x": "new",
	})
	const want = "live live live live live new new live new"
	for _, version := range []string{"2.0.0", "3.0.0"} {
		shipScribe(t, h, a, version, tried)
		rig.Equal(t, "the files of "+version, do(h, "a", read), want)
	}
	rig.Equal(t, "what is set aside", strings.Join(slices.Sorted(maps.Keys(setAside(t, h, "a"))), " "), "deep/var/x seed.db wanted.log")
	own := do(h, "a", `result = os.path.abspath("var/x")`)
	rig.Contains(t, h.CLI("logs", "a"), `"app.db" is not used`, own)

	h.CLI("disable", "a")
	h.Remove(own[strings.Index(own, ".plughost"):])
	h.CLI("enable", "a")
	rig.Equal(t, "the file once the log's advice is taken", do(h, "a", `result = get("var/x")`), "test")
}

func TestDatabaseThatIsCreatedDuringAnOverlapIsShared(t *testing.T) {
	t.Parallel()
	a := scribe("a").With(databases)
	h := rig.Start(t, a)
	call := h.Begin("a/do", M{"code": `wait("early"); add("first.db", "a"); wait("late"); [add(p, "b") for p in ["first.db", "app.db"]]; kept = add("var/wal.db", "b", "wal")`})
	h.Reached("early")
	h.Put(a.At("2.0.0"))
	h.Until("the new version answers", func() bool { return h.Info("a").Version == "2.0.0" })
	h.Open("early")
	h.Reached("late")
	do(h, "a", `add("first.db", "c"); add("app.db", "a"); kept = add("var/wal.db", "a", "wal")`)
	do(h, "a", `add("app.db", "c"); add("var/wal.db", "c", "wal")`)
	h.Open("late")
	call.Wait().OK()
	const read = `result = rows("first.db"), rows("app.db"), rows("var/wal.db")`
	rig.Equal(t, "the rows", do(h, "a", read), "('abc', 'abc', 'abc')")
	h.Kill()
	h.Start()
	rig.Equal(t, "the rows after a kill", do(h, "a", read), "('abc', 'abc', 'abc')")
	rig.Equal(t, "what is set aside", len(setAside(t, h, "a")), 0)
}
