package watch_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/plughost/plughost/internal/watch"
	"github.com/plughost/plughost/testdata/alone"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const debounce = 10 * time.Millisecond

// reader uses a Watcher as package scanner does. Each key is a folder below
// root, and each Changed reads its file "f".
type reader struct {
	*watch.Watcher
	t     *testing.T
	root  string
	begun atomic.Int64 // reads, also those that wait for mu

	mu        sync.Mutex
	texts     map[string]string
	reads     map[string]int
	unsettled string
	warnings  []string
	rescans   int
}

func newReader(t *testing.T, options watch.Options) *reader {
	r := &reader{t: t, root: t.TempDir(), texts: map[string]string{}, reads: map[string]int{}}
	options.Changed = r.read
	options.RescanDue = func() { r.locked(func() { r.rescans++ }) }
	options.Unsettled = func(_, path string) { r.locked(func() { r.unsettled = path }) }
	options.Warn = func(err error) { r.locked(func() { r.warnings = append(r.warnings, err.Error()) }) }
	r.Watcher = watch.New(options)
	t.Cleanup(r.Close)
	return r
}

func (r *reader) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *reader) path(name string) string { return filepath.Join(r.root, name) }

func (r *reader) read(key string) {
	r.begun.Add(1)
	r.mu.Lock()
	defer r.mu.Unlock()
	text, _ := os.ReadFile(r.path(key + "/f"))
	r.texts[key] = string(text)
	r.reads[key]++
	r.Watch(key, watch.Target{
		Dirs:     []string{r.path(key)},
		Relevant: func(path string) bool { return strings.HasPrefix(path, r.path(key)) && !strings.HasSuffix(path, "~") },
	})
}

// follow starts to watch, and waits for the read that every new watch causes.
func (r *reader) follow(keys ...string) {
	for _, key := range keys {
		r.read(key)
		r.until("a new watch causes a read", func() bool { return r.reads[key] > 1 })
	}
}

func (r *reader) until(description string, holds func() bool) {
	r.t.Helper()
	done := false
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if r.locked(func() { done = holds() }); done {
			return
		}
	}
	r.t.Fatalf("gave up waiting until %s", description)
}

func (r *reader) sees(key, text string) {
	r.t.Helper()
	r.until(fmt.Sprintf("%s has %q", key, text), func() bool { return r.texts[key] == text })
}

// stillWatches makes edits that only an event can report: a read that was due
// anyway may find the first, and the read after a renewed watch the second.
func (r *reader) stillWatches(key string) {
	r.t.Helper()
	for _, text := range []string{"edit 1", "edit 2", "edit 3"} {
		r.write(key+"/f", text)
		r.sees(key, text)
	}
}

func (r *reader) write(name, text string) {
	must(r.t, os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
	must(r.t, os.WriteFile(r.path(name), []byte(text), 0o644))
}

func (r *reader) move(from, to string) { must(r.t, os.Rename(r.path(from), r.path(to))) }

func (r *reader) remove(name string) { must(r.t, os.RemoveAll(r.path(name))) }

func (r *reader) link(name, target string) {
	must(r.t, os.Symlink(target, r.path("new-link")))
	r.move("new-link", name)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWatchOutlivesEveryWayOfReplacing(t *testing.T) {
	for name, replace := range map[string]func(r *reader){
		"file by rename":   func(r *reader) { r.write("top/a/f~", "new"); r.move("top/a/f~", "top/a/f") },
		"delete then make": func(r *reader) { r.remove("top/a"); r.write("top/a/f", "new") },
		"delete and wait":  func(r *reader) { r.remove("top"); r.sees("top/a", ""); r.write("top/a/f", "new") },
		"folder swap": func(r *reader) {
			r.write("next/f", "new")
			r.move("top/a", "old")
			r.move("next", "top/a")
			r.remove("old")
		},
		"parent swap": func(r *reader) {
			r.write("next/a/f", "new")
			r.move("top", "old")
			r.move("next", "top")
			r.remove("old")
		},
		"there and back": func(r *reader) { r.move("top/a", "top/b"); r.write("top/b/f", "new"); r.move("top/b", "top/a") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newReader(t, watch.Options{Debounce: debounce})
			r.write("top/a/f", "old")
			r.follow("top/a")
			for range 10 {
				replace(r)
				r.sees("top/a", "new")
				r.stillWatches("top/a")
			}
		})
	}
}

func TestMissingFolderIsAwaited(t *testing.T) {
	r := newReader(t, watch.Options{Debounce: debounce})
	r.follow("not/yet/größe 1")
	r.stillWatches("not/yet/größe 1")
}

func TestRenamedFolderIsWatchedUnderItsNewName(t *testing.T) {
	r := newReader(t, watch.Options{Debounce: debounce})
	r.write("0/f", "")
	r.follow("0")
	for i := range 20 {
		from, to := fmt.Sprint(i), fmt.Sprint(i+1)
		r.move(from, to)
		r.read(to)
		r.stillWatches(to)
	}
}

func TestLinksAreFollowedWhereverTheyPoint(t *testing.T) {
	r := newReader(t, watch.Options{Debounce: debounce})
	r.write("blue/a/f", "blue")
	r.write("green/a/f", "green")
	r.link("current", "blue")
	r.link("a", "current/a")
	r.follow("a", "green/a")
	r.stillWatches("a")

	r.link("current", r.path("green"))
	r.sees("a", "green")
	r.stillWatches("green/a")
	r.sees("a", "edit 3")

	r.Forget("green/a")
	r.stillWatches("a")
	r.remove("green")
	r.sees("a", "")
	r.write("green/a/f", "back")
	r.sees("a", "back")
}

func TestOnlyRelevantEventsCauseARead(t *testing.T) {
	r := newReader(t, watch.Options{Debounce: debounce})
	keys := []string{"a", "forgotten", "other"}
	for _, key := range keys {
		r.write(key+"/f", "")
	}
	r.follow(keys...)
	r.Forget("forgotten")
	r.write("forgotten/f", "unseen")
	r.write("a/f~", "ignored")
	r.write("beside", "")
	r.stillWatches("other") // events come in order, so the earlier ones are through
	r.locked(func() {
		if r.reads["a"] != 2 || r.reads["forgotten"] != 2 {
			t.Errorf("reads: %v", r.reads)
		}
	})
}

func TestUnsettledKeyIsReportedAndDelaysNoOther(t *testing.T) {
	t.Parallel()
	r := newReader(t, watch.Options{Debounce: time.Second})
	r.write("a/f", "")
	r.write("b/f", "")
	r.follow("a", "b")
	r.write("b/f", "calm")
	r.until("the busy file is named", func() bool {
		r.write("a/f", "busy")
		return r.unsettled == r.path("a/f") && r.texts["b"] == "calm" && r.Busy("a")
	})
	r.sees("a", "busy")
}

func TestRescansRecur(t *testing.T) {
	r := newReader(t, watch.Options{Rescan: debounce})
	r.until("there were rescans", func() bool { return r.rescans >= 2 })
}

func TestLostEventsCauseARescan(t *testing.T) {
	t.Parallel()
	setting, _ := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	var queue int
	if _, err := fmt.Sscan(string(setting), &queue); err != nil || queue > 1<<17 {
		t.Skip("there is no queue of events that is small enough to overflow")
	}
	r := newReader(t, watch.Options{Debounce: debounce})
	r.write("a/f", "")
	r.write("a/g", "")
	r.follow("a")
	r.locked(func() { // the next read blocks the watcher
		for r.write("a/f", ""); int(r.begun.Load()) == r.reads["a"]; {
			time.Sleep(debounce)
		}
		for range queue/2 + 4096 {
			must(t, os.Chmod(r.path("a/f"), 0o644))
			must(t, os.Chmod(r.path("a/g"), 0o644))
		}
	})
	r.until("there is a rescan", func() bool { return r.rescans > 0 })
	r.read("a")
	r.stillWatches("a")
}

func TestPollsWhenWatchesRunOut(t *testing.T) {
	t.Parallel()
	alone.Run(t, func(ns *alone.Namespace) { testPolling(t, ns, "max_inotify_watches", "fs.inotify.max_user_watches") })
}

func TestPollsWithoutFileEvents(t *testing.T) {
	t.Parallel()
	alone.Run(t, func(ns *alone.Namespace) {
		testPolling(t, ns, "max_inotify_instances", "fs.inotify.max_user_instances")
	})
}

func testPolling(t *testing.T, ns *alone.Namespace, limit, advice string) {
	ns.Limit(limit, 0)
	r := newReader(t, watch.Options{Debounce: debounce})
	r.follow("a", "b")
	r.stillWatches("a")
	r.locked(func() {
		if len(r.warnings) != 1 || !strings.Contains(r.warnings[0], advice) || !strings.Contains(r.warnings[0], "polled") {
			t.Errorf("warnings: %q", r.warnings)
		}
	})
}

// BenchmarkWatch renews one key's watches among many.
func BenchmarkWatch(b *testing.B) {
	for _, count := range []int{10, 1000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			w, root := watch.New(watch.Options{Debounce: debounce, Changed: func(string) {}, Warn: func(error) {}}), b.TempDir()
			defer w.Close()
			var dir string
			for i := range count {
				dir = filepath.Join(root, fmt.Sprint(i))
				must(b, os.Mkdir(dir, 0o755))
				w.Watch(dir, watch.Target{Dirs: []string{dir}})
			}
			for b.Loop() {
				w.Watch(dir, watch.Target{Dirs: []string{dir}})
			}
		})
	}
}
