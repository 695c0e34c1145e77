package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestPackagesArePartOfTheVersion(t *testing.T) {
	t.Parallel()
	for _, e := range []ecosystem{withPip, withUV, withNPM} {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			r := newRegistry(t)
			h := e.host(t, r)
			e.put(h, "a", "1.0.0", "1.0.0", nil, nil)
			h.Start()
			tells(t, h, "a", "1.0.0 1.0.0 1.0.0")
			rig.Equal(t, "the author's files", len(namesIn(t, h.Path("plugins/a"))), 3)

			// Neither other code nor another plugin with the same requirements runs an installer.
			publishBase(r, "2.0.0")
			asked := r.Requests()
			e.put(h, "a", "1.1.0", "1.0.0", nil, map[string]string{e.file: "\ufeff" + strings.ReplaceAll(fmt.Sprintf(e.asks, "1.0.0")+"\n", "\n", "\r\n")})
			e.put(h, "b", "1.0.0", "1.0.0", nil, nil)
			h.Serving("a", "1.1.0")
			h.Serving("b", "1.0.0")
			tells(t, h, "a", "1.1.0 1.0.0 1.0.0")
			rig.Equal(t, "the requests", r.Requests(), asked)
			rig.Equal(t, "the stored environments", len(namesIn(t, h.Path(".plughost/packages"))), 1)
			if e.folder == ".venv" { // nor is it compiled for each version
				rig.Contains(t, h.Exec("find", ".plughost/packages", "-name", "dep.*.pyc").Stdout, "/cache/a/", "/cache/b/")
			}

			resume := stall(t, r)
			e.put(h, "a", "2.0.0", "2.0.0", nil, nil)
			h.Await("a", "installs", func(s rig.Status) bool { return strings.Contains(s.Progress, "packages with "+e.name) })
			rig.Contains(t, h.CLI("list"), "packages with "+e.name)
			tells(t, h, "a", "1.1.0 1.0.0 1.0.0")
			resume()
			h.Serving("a", "2.0.0")
			tells(t, h, "a", "2.0.0 2.0.0 2.0.0")

			goOffline(r)
			asked = r.Requests()
			h.Restart()
			tells(t, h, "a", "2.0.0 2.0.0 2.0.0")
			rig.Lacks(t, h.CLI("rollback", "a"), "not part of the version")
			tells(t, h, "a", "1.1.0 1.0.0 1.0.0")
			rig.Equal(t, "the requests", r.Requests(), asked)

			e.put(h, "b", "3.0.0", "3.0.0", nil, nil)
			h.Refused("b", "the installer failed; its last output", "dep")
			tells(t, h, "b", "1.0.0 1.0.0 1.0.0")
			keepsSecret(t, h)
		})
	}
}

func TestBuildThatDoesNotEnd(t *testing.T) {
	t.Parallel()
	r := newRegistry(t)
	h := withUV.host(t, r)
	withUV.put(h, "a", "1.0.0", "1.0.0", nil, nil)
	h.Start()
	installer := func() (pid int) {
		h.Until("an installer runs", func() bool {
			fmt.Sscan(h.Exec("pgrep", "-f", "uv pip install --python "+h.Dir).Stdout, &pid)
			return pid != 0
		})
		return pid
	}
	stall(t, r)
	withUV.put(h, "a", "2.0.0", "2.0.0", nil, nil)
	first := installer()

	// Neither an edit of the code nor a crash of the old version starts it again, or waits for it.
	withUV.put(h, "a", "2.1.0", "2.0.0", nil, nil)
	crashed := h.Await("a", "installs for 2.1.0", func(s rig.Status) bool { return s.Incoming == "2.1.0" && s.Progress != "" }).PID
	syscall.Kill(crashed, syscall.SIGKILL)
	h.Await("a", "serves again, and installs", func(s rig.Status) bool { return s.PID != 0 && s.PID != crashed && s.Progress != "" })
	tells(t, h, "a", "1.0.0 1.0.0 1.0.0")
	rig.Equal(t, "the installer", installer(), first)

	syscall.Kill(first, syscall.SIGKILL)
	h.Refused("a", "the installer was interrupted")

	// After a kill the old version serves, and the host is ready, while the installer tries again.
	second := installer()
	h.Kill()
	h.Until("the installer has ended", func() bool {
		return h.Exec("pgrep", "-f", "uv pip install --python "+h.Dir).Stdout != fmt.Sprintln(second)
	})
	h.Start()
	tells(t, h, "a", "1.0.0 1.0.0 1.0.0")
	h.Stop()
	rig.Equal(t, "what is half made", len(namesIn(t, h.Path(".plughost/tmp"))), 0)

	h.Set("reload.build_timeout", "300ms")
	h.Start()
	h.Refused("a", "did not finish within 300ms", "reload.build_timeout")
	tells(t, h, "a", "1.0.0 1.0.0 1.0.0")
	rig.Equal(t, "the stored environments", len(namesIn(t, h.Path(".plughost/packages"))), 1)
}

func TestCodeThatFailsKeepsItsPackagesForTheNextEdit(t *testing.T) {
	t.Parallel()
	r := newRegistry(t)
	h := withUV.host(t, r)
	withUV.put(h, "a", "1.0.0", "1.0.0", rig.M{"lazy": true}, map[string]string{"plugin.py": syntaxError})
	h.Set("sandbox.allow_unenforced", true)
	h.Start()
	h.InState("a", "failed") // though lazy, it did not leave the installation to a call
	h.Until("its files are swept", func() bool { return len(namesIn(t, h.Path(".plughost/versions"))) == 0 })
	goOffline(r)
	withUV.put(h, "a", "1.0.1", "1.0.0", nil, nil)
	h.Serving("a", "1.0.1")

	// Nor does a change of its confinement ask the index.
	withUV.put(h, "a", "1.0.2", "1.0.0", confined, nil)
	h.Serving("a", "1.0.2")
}

func TestEnvironmentIsBuiltAgainWhenItsPythonIsGone(t *testing.T) {
	t.Parallel()
	r := newRegistry(t)
	h := withUV.host(t, r)
	withUV.put(h, "a", "1.0.0", "1.0.0", nil, nil)
	h.Start()
	record := filepath.Join(".plughost/versions", h.Serving("a", "1.0.0").Digest, "built.json")
	h.Stop()
	var built []rig.M
	if err := json.Unmarshal([]byte(h.Read(record)), &built); err != nil {
		t.Fatal(err)
	}
	h.Edit(record, built[0]["runtime"].(string), "/gone/python3.8")
	stale := h.Read(record)
	publishBase(r, "2.0.0")
	asked := r.Requests()
	h.Start()
	tells(t, h, "a", "1.0.0 1.0.0 1.0.0")
	rig.Lacks(t, h.Read(record), "/gone/")
	if r.Requests() == asked {
		t.Error("nothing was installed")
	}

	// The earlier environment has the same key, and must not be what the next edit finds.
	h.Stop()
	h.Write(filepath.Join(".plughost/versions", strings.Repeat("f", 64), "built.json"), stale)
	goOffline(r)
	withUV.put(h, "a", "1.0.1", "1.0.0", nil, nil)
	h.Start()
	h.Serving("a", "1.0.1")
}
