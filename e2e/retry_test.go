package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/testdata/alone"
)

func retryAt(h *rig.Host, name string) time.Time {
	var status struct {
		RetryAt time.Time `json:"retry_at"`
	}
	h.Do("GET", "/v1/plugins/"+name, nil).Decode(&status)
	return status.RetryAt
}

// triedAgain waits until the next try has failed.
func triedAgain(h *rig.Host, name string) {
	next := retryAt(h, name)
	h.Until(name+" is tried again", func() bool { return retryAt(h, name).After(next) })
}

func TestFailedPluginIsTriedAgainAndNobodyWaitsForIt(t *testing.T) {
	t.Parallel()
	a := reliant("a").With(`
def ping(ctx, event): pass
def on_load(ctx, state):
    connect()
    wait("load")`)
	a.Manifest = rig.M{"events": []string{"ping"}}
	h := rig.New(t, a, rig.Plugin{Name: "user", Needs: rig.M{"a": "*"}}, rig.Plugin{Name: "typo", Code: syntaxError})
	h.Open("down")
	h.Start()
	rig.Contains(t, h.InState("a", "failed").Error, "the service is away")
	rig.Equal(t, "a retry of the syntax error", retryAt(h, "typo"), time.Time{})

	h.Remove("stage/down.open")
	h.Reached("load")
	h.Emit("ping", rig.M{}).OK()
	h.Call("a/info", nil).Fails("unavailable", "failed")
	h.Call("user/info", nil).Fails("unavailable", "blocked")
	h.Open("load")
	h.Serving("a", "1.0.0")
	h.Serving("user", "1.0.0")
}

func TestRefusedUpgradeIsTriedAgainWithoutPausingTheOldVersion(t *testing.T) {
	t.Parallel()
	a := reliant("a")
	a.Stateful = true
	h := rig.Start(t, a)
	h.Info("a")
	h.Open("down")
	h.Put(a.At("2.0.0").With(connectsOnLoad))
	h.Refused("a", "the service is away")
	journal := h.States("a")

	triedAgain(h, "a")
	rig.Equal(t, "unloads", len(h.Notes("1.0.0 on_unload")), 1)
	rig.Equal(t, "the journal", h.States("a"), journal)
	h.Remove("stage/down.open")
	h.Serving("a", "2.0.0")
	rig.Equal(t, "count", h.Info("a").Count, 2)
}

func TestPluginThatCrashedFiveTimesComesBack(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, reliant("a").With(connectsOnLoad))
	h.Open("down")
	h.Call("a/insist", nil).Fails("plugin_fault")
	h.InState("a", "failed")
	h.Remove("stage/down.open")
	h.Serving("a", "1.0.0")
}

func TestUpgradeGoesAheadOnceTheDiskHasRoom(t *testing.T) {
	t.Parallel()
	alone.Run(t, func(ns *alone.Namespace) {
		a := rig.Plugin{Name: "a", Code: "def note(text): pass"}
		disk := filepath.Dir(t.TempDir()) // the working folder will be made in it
		ns.Disk(disk, 32<<20)
		h := rig.Start(t, a)
		writeFolder(h, "next", a.At("2.0.0").With("# "+strings.Repeat("large ", 200_000)))
		ns.Fill(disk + "/filler")
		h.Remove("plugins/a")
		must(t, os.Rename(h.Path("next"), h.Path("plugins/a")))
		h.Refused("a", "is full")

		must(t, os.Remove(disk+"/filler"))
		h.Serving("a", "2.0.0")
	})
}
