package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/testdata/alone"
)

// stoppable is a probe that stands still at a step of its life while that step is armed.
func stoppable() rig.Plugin {
	return rig.Plugin{Name: "a", Code: `
def stop_at(step):
    if (STAGE / f"{step}.armed").exists():
        wait(step)

def on_load(ctx, state):
    stop_at("load")
    restore(ctx, state)

def on_unload(ctx):
    stop_at("unload")
    return hand_over(ctx)

stop_at("start")`}
}

// killAtEachStep kills a host on which "a" has had the versions 1 to 3, at each
// step of a change. check gets the host before it starts again.
func killAtEachStep(t *testing.T, change func(*rig.Host), check func(t *testing.T, h *rig.Host, step string)) {
	for _, step := range []string{"start", "drain", "unload", "load", "done"} {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			h := rig.Start(t, stoppable())
			h.Upgrade(stoppable(), "2.0.0", "3.0.0")
			h.Write("stage/"+step+".armed", "")
			if step == "drain" {
				client := *h // a restart writes to h
				client.Hold("a", "call")
			}
			earlier := len(h.States("a"))
			change(h)
			switch step {
			case "drain":
				h.Until("a drains", func() bool { return strings.Contains(h.States("a")[earlier:], "draining") })
			case "done":
				h.Await("a", "has changed", func(s rig.Status) bool { return s.State == "active" && s.Version != "3.0.0" })
			default:
				h.Reached(step)
			}
			h.Kill()
			h.Remove("stage/" + step + ".armed")
			check(t, h, step)
		})
	}
}

// standing sums up "a" as in "2.0.0 pinned over [1.0.0]", and expects the code that runs to be that version's.
func standing(t *testing.T, h *rig.Host) string {
	t.Helper()
	status := h.InState("a", "active")
	rig.Equal(t, "the code that runs", h.Info("a").Version, status.Version)
	if status.Pinned {
		status.Version += " pinned"
	}
	return fmt.Sprint(status.Version, " over ", status.Stack())
}

func oneOf(t *testing.T, got string, allowed ...string) {
	t.Helper()
	if !slices.Contains(allowed, got) {
		t.Fatalf("got %q, want one of %q", got, allowed)
	}
}

func TestKillDuringAnUpgrade(t *testing.T) {
	t.Parallel()
	const before, after = "3.0.0 over [2.0.0 1.0.0]", "4.0.0 over [3.0.0 2.0.0 1.0.0]"
	upgrade := func(h *rig.Host) { h.Put(stoppable().At("4.0.0")) }
	killAtEachStep(t, upgrade, func(t *testing.T, h *rig.Host, step string) {
		h.Write("plugins/a/manifest.json", "{") // so that only the state folder can serve
		h.Start()
		if step == "done" {
			oneOf(t, standing(t, h), before, after)
		} else {
			oneOf(t, standing(t, h), before)
		}
		h.Upgrade(stoppable(), "4.0.0")
		oneOf(t, standing(t, h), after)
	})
}

func TestKillDuringARollback(t *testing.T) {
	t.Parallel()
	rollBack := func(h *rig.Host) {
		client := *h // a restart writes to h
		rig.Go(func() rig.Reply { return client.Do("POST", "/v1/plugins/a/rollback", nil) })
	}
	killAtEachStep(t, rollBack, func(t *testing.T, h *rig.Host, step string) {
		h.Start()
		if step == "start" {
			oneOf(t, standing(t, h), "3.0.0 over [2.0.0 1.0.0]")
		} else {
			oneOf(t, standing(t, h), "2.0.0 pinned over [1.0.0]")
		}
		h.CLI("rollback", "a", "--to", "1.0.0")
		oneOf(t, standing(t, h), "1.0.0 pinned over []")
	})
}

// Gates cannot stop the host while it writes, so these kills fall a random
// moment after it has begun to store a version.
func TestKillWhileAVersionIsStored(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a"}
	h := rig.Start(t, a)
	random := rand.New(rand.NewPCG(1, 2))
	for round := 2; round < 8; round++ {
		version := fmt.Sprintf("%d.0.0", round)
		files := h.Files(a.At(version))
		for i := range 40 {
			files[fmt.Sprintf("node_modules/p%d/index.js", i)] = fmt.Sprint(round * (i % 2))
		}
		for name, text := range files {
			h.Write("next/"+name, text)
		}
		stored := glob(t, h, ".plughost/versions/*")
		h.Remove("plugins/a")
		must(t, os.Rename(h.Path("next"), h.Path("plugins/a")))
		isNew := func(path string) bool { return !slices.Contains(stored, path) }
		for deadline := time.Now().Add(rig.Patience); time.Now().Before(deadline); time.Sleep(200 * time.Microsecond) {
			if len(glob(t, h, ".plughost/tmp/new-*")) > 0 || slices.ContainsFunc(glob(t, h, ".plughost/versions/*"), isNew) {
				break
			}
		}
		time.Sleep(time.Duration(random.IntN(1<<round)) * time.Millisecond / 2)
		h.Kill()

		h.Start()
		status := h.Serving("a", version)
		rig.Equal(t, "the code that runs", h.Info("a").Version, version)
		rig.Equal(t, "the previous version", status.Stack()[0], fmt.Sprintf("%d.0.0", round-1))
		rig.Equal(t, "package files", len(glob(t, h, ".plughost/work/*/*/files/node_modules/*/index.js")), 40)
	}
	h.Until("unused versions are gone", func() bool { return len(glob(t, h, ".plughost/versions/*")) == 4 })
}

func glob(t *testing.T, h *rig.Host, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(h.Path(pattern))
	must(t, err)
	return paths
}

func TestFullDiskRefusesUpgradesButNotRollbacks(t *testing.T) {
	t.Parallel()
	alone.Run(t, func(ns *alone.Namespace) {
		a := rig.Plugin{Name: "a", Stateful: true, Code: "def note(text): pass"}
		disk := filepath.Dir(t.TempDir()) // the working folder will be made in it
		ns.Disk(disk, 32<<20)
		h := rig.Start(t, a)
		h.Upgrade(a, "2.0.0", "3.0.0")
		writeFolder(h, "next", a.At("4.0.0").With("# "+strings.Repeat("large ", 200_000)))

		h.Until("the old copies are gone", func() bool { return len(glob(t, h, ".plughost/work/*/*/files/plugin.py")) == 1 })
		ns.Fill(disk + "/filler")
		h.Remove("plugins/a")
		must(t, os.Rename(h.Path("next"), h.Path("plugins/a")))
		h.Refused("a", "is full")
		oneOf(t, standing(t, h), "3.0.0 over [2.0.0 1.0.0]")

		ns.Fill(disk + "/filler")
		h.CLI("rollback", "a")
		oneOf(t, standing(t, h), "2.0.0 pinned over [1.0.0]")

		for _, end := range []func(){h.Stop, h.Kill} {
			ns.Fill(disk + "/filler")
			end()
			ns.Fill(disk + "/filler")
			h.Start()
			oneOf(t, standing(t, h), "2.0.0 pinned over [1.0.0]")
		}
		rig.Equal(t, "calls before the stop and since the kill", h.Info("a").Count, 4)

		must(t, os.Remove(disk+"/filler"))
		h.CLI("reload", "a")
		oneOf(t, standing(t, h), "4.0.0 over [2.0.0 1.0.0]")
	})
}

func TestDamagedRecordIsReportedAndCanBePutBack(t *testing.T) {
	t.Parallel()
	a, b := rig.Plugin{Name: "a"}, rig.Plugin{Name: "b"}
	h := rig.Start(t, a, b)
	h.Upgrade(a, "2.0.0", "3.0.0")
	h.Upgrade(b, "2.0.0")
	h.CLI("rollback", "a")
	h.CLI("rollback", "b")
	h.Stop()
	const record = ".plughost/records/a.json"
	whole := h.Read(record)
	h.Write(record, whole[:len(whole)/2])

	h.Start()
	oneOf(t, standing(t, h), "3.0.0 over []")
	rig.Equal(t, "the other plugin's pin", h.Serving("b", "1.0.0").Pinned, true)
	aside := glob(t, h, ".plughost/damaged/a-*")
	rig.Equal(t, "records set aside", len(aside), 1)
	rig.Contains(t, h.CLI("journal"), "a.json", "damaged", aside[0])
	h.Stop()
	rig.Contains(t, h.Log(), aside[0])

	h.Write(record, whole)
	must(t, os.RemoveAll(aside[0]))
	h.Start()
	oneOf(t, standing(t, h), "2.0.0 pinned over [1.0.0]")
	h.CLI("rollback", "a")
}

func TestLostVersionsAreCapturedAgain(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a"}
	h := rig.Start(t, a)
	h.Upgrade(a, "2.0.0")
	h.Stop()
	h.Remove(".plughost/versions")
	h.Start()
	rig.Contains(t, h.CLIFails("rollback", "a"), "not in the state folder")
	oneOf(t, standing(t, h), "2.0.0 over [1.0.0]")
}
