// Package soak looks for leaks. It is a package of its own because it counts
// the goroutines and descriptors of the whole test process.
package soak

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/host"
)

func TestReloadsLeakNothing(t *testing.T) {
	const warmUp, reloads = 10, 500
	plugins := t.TempDir()
	folder := filepath.Join(plugins, "shell")
	must(t, os.CopyFS(folder, os.DirFS("testdata/shell")))
	h, err := host.New(host.Options{Settings: host.Settings{Dirs: []string{plugins}}, StateDir: t.TempDir()})
	must(t, err)
	defer func() { must(t, h.Close(t.Context())) }()
	must(t, h.Settle(t.Context()))

	var pids []int
	reload := func(times int) {
		for range times {
			status, err := h.Plugin("shell")
			must(t, err)
			pids = append(pids, status.PID)
			draft := filepath.Join(plugins, ".draft")
			must(t, os.WriteFile(draft, []byte(strconv.Itoa(len(pids))), 0o644))
			must(t, os.Rename(draft, filepath.Join(folder, "edition")))
			must(t, h.Reload(t.Context(), "shell", host.ReloadOptions{}))
		}
	}
	reload(warmUp)
	before := measure(h)
	reload(reloads)

	// The last version to be replaced is cleared away in the background.
	for deadline := time.Now().Add(rig.Patience); ; time.Sleep(10 * time.Millisecond) {
		leak := growth(before, measure(h)) + survivors(pids)
		if leak == "" {
			break
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %d reloads:%s", reloads, leak)
		}
	}
	reply, err := h.CallTool(t.Context(), "count", nil)
	must(t, err)
	var result struct{ Handovers int }
	must(t, json.Unmarshal(reply, &result))
	if result.Handovers < warmUp+reloads {
		t.Errorf("the state came through %d hand-overs, want %d", result.Handovers, warmUp+reloads)
	}
}

func measure(h *host.Host) map[string]int {
	descriptors, _ := os.ReadDir("/dev/fd")
	stored := 0
	filepath.WalkDir(h.StateDir(), func(string, fs.DirEntry, error) error {
		stored++
		return nil
	})
	return map[string]int{
		"goroutines":                  runtime.NumGoroutine(),
		"descriptors":                 len(descriptors),
		"entries in the state folder": stored,
	}
}

func growth(before, after map[string]int) (report string) {
	const slack = 5 // for what is made on first use
	for name, count := range after {
		if count > before[name]+slack {
			report += fmt.Sprintf("\n%s grew from %d to %d", name, before[name], count)
		}
	}
	return report
}

func survivors(pids []int) (report string) {
	for _, pid := range pids {
		if rig.Alive(pid) {
			report += fmt.Sprintf("\nthe replaced process %d still exists", pid)
		}
	}
	return report
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
