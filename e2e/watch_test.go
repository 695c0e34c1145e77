package e2e

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestReplacementsByRenameAreSeen(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a", Live: true, Config: `{"ttl": 100}`}
	h := rig.Start(t, a)
	setTTL := func(ttl int) {
		h.Write("plugins/a/config.json", fmt.Sprintf(`{"ttl": %d}`, ttl))
		h.Configured("a", "ttl", ttl)
	}
	setTTL(200)
	setTTL(400)
	h.Upgrade(a, "2.0.0")
	setTTL(500)

	for name, text := range h.Files(a.At("3.0.0")) {
		h.Write("next/a/"+name, text)
	}
	h.Remove("plugins")
	must(t, os.Rename(h.Path("next"), h.Path("plugins")))
	h.Serving("a", "3.0.0")
	setTTL(600)
}

func TestKubernetesLinkSwapReloadsOnce(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a", Stateful: true, Live: true, Config: "{}"}
	h := rig.New(t)
	publish := func(folder, version string) {
		for name, text := range h.Files(a.At(version)) {
			h.Write("plugins/a/"+folder+"/"+name, text)
		}
		must(t, os.Symlink(folder, h.Path("plugins/a/..data_tmp")))
		must(t, os.Rename(h.Path("plugins/a/..data_tmp"), h.Path("plugins/a/..data")))
	}
	publish("..2031_01", "1.0.0")
	for name := range h.Files(a) {
		must(t, os.Symlink("..data/"+name, h.Path("plugins/a/"+name)))
	}
	h.Start()

	publish("..2031_02", "2.0.0")
	h.Serving("a", "2.0.0")
	h.Remove("plugins/a/..2031_01")
	h.Write("plugins/a/..2031_02/config.json", `{"ttl": 100}`)
	h.Configured("a", "ttl", 100) // so the host has read the folder since
	h.Settle("a")
	rig.Equal(t, "loads", len(h.Notes("on_load")), 2)
	rig.Equal(t, "stack", h.Status("a").Stack(), []string{"1.0.0"})

	h.CLI("rollback", "a")
	rig.Equal(t, "code after a rollback", h.Info("a").Version, "1.0.0")
}

func TestTruncatedConfigHoldsUntilFinished(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{Name: "a", Live: true, Config: `{"ttl": 100}`})
	file, err := os.Create(h.Path("plugins/a/config.json"))
	must(t, err)
	defer file.Close()

	_, err = file.WriteString(`{"ttl": `)
	must(t, err)
	h.Refused("a", "config.json")
	rig.Equal(t, "ttl", h.Info("a").Config["ttl"], 100.0)
	_, err = file.WriteString(`600}`)
	must(t, err)
	h.Configured("a", "ttl", 600)
	h.Serving("a", "1.0.0")
}

func TestVanishedOrEmptiedConfigCountsAfterAWhile(t *testing.T) {
	t.Parallel()
	plugin := func(name string) rig.Plugin { return rig.Plugin{Name: name, Live: true, Config: `{"ttl": 100}`} }
	h := rig.Start(t, plugin("vanished"), plugin("emptied"))
	lost := time.Now()
	h.Remove("plugins/vanished/config.json")
	must(t, os.Truncate(h.Path("plugins/emptied/config.json"), 0))
	h.Noted("on_reload") // of whichever is first
	if waited := time.Since(lost); waited < 2*time.Second {
		t.Errorf("a default applied after %v, want at least 2 s", waited)
	}
	h.Configured("vanished", "ttl", 300)
	h.Configured("emptied", "ttl", 300)
}

func TestWatcherOutlivesBadFiles(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a"}
	h := rig.Start(t, a)
	saveInPlace := func(name, text string) {
		must(t, os.WriteFile(h.Path("plugins/a/"+name), []byte(text), 0o644))
	}
	for i, name := range []string{"manifest.json", "plugin.py"} {
		saveInPlace(name, "\x00\xff{{{")
		h.Refused("a")
		version := fmt.Sprintf("%d.0.0", i+2)
		for name, text := range h.Files(a.At(version)) {
			saveInPlace(name, text)
		}
		h.Serving("a", version)
	}
}

func TestLitterIsNoChange(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a", Live: true, Manifest: rig.M{"ignore": []string{"*.log"}}}
	h := rig.Start(t, a)
	before := h.Status("a")
	for _, name := range []string{".git/HEAD", "__pycache__/plugin.pyc", ".plugin.py.swp", "plugin.py~", ".DS_Store", "_debug.txt", "run.log"} {
		h.Write("plugins/a/"+name, "litter")
	}
	h.Write("plugins/a/plugin.py", h.Files(a)["plugin.py"])
	h.Write("plugins/a/config.json", `{"ttl": 100}`)
	h.Configured("a", "ttl", 100) // so the host has read the folder since
	after := h.Settle("a")
	rig.Equal(t, "the process and the digest", []any{after.PID, after.Digest}, []any{before.PID, before.Digest})

	h.Write("plugins/a/lib/deep/words.txt", "content")
	h.Await("a", "has taken in a new nested file", func(s rig.Status) bool { return s.Digest != before.Digest })
}

func TestRestlessFolderIsReported(t *testing.T) {
	t.Parallel()
	h := rig.New(t, rig.Plugin{Name: "a"})
	h.Set("reload.debounce", "1s")
	h.Start()
	h.Await("a", "names the file that keeps changing", func(s rig.Status) bool {
		must(t, os.WriteFile(h.Path("plugins/a/busy.txt"), []byte(time.Now().String()), 0o644))
		return strings.Contains(s.Error, "busy.txt")
	})
	h.Serving("a", "1.0.0")
}

func TestRestlessFolderDoesNotKeepTheHostFromBeingReady(t *testing.T) {
	t.Parallel()
	h := rig.New(t, rig.Plugin{Name: "a"}, rig.Plugin{Name: "b"})
	h.Set("reload.debounce", "1s")
	file, err := os.Create(h.Path("plugins/a/busy.txt"))
	must(t, err)
	defer file.Close()
	quiet := make(chan struct{})
	go func() {
		for {
			select {
			case <-quiet:
				return
			default:
				fmt.Fprint(file, ".")
				time.Sleep(100 * time.Microsecond)
			}
		}
	}()
	settle := sync.OnceFunc(func() { close(quiet) })
	defer settle()

	h.Start()
	h.Serving("b", "1.0.0")
	settle()
	h.Serving("a", "1.0.0")
}
