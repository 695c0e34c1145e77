package e2e

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// liveProcesses returns the parent of each process that is no zombie.
func liveProcesses(t *testing.T) (parents map[int]int) {
	t.Helper()
	table, err := exec.Command(rig.Need(t, "ps"), "-A", "-o", "pid=,ppid=,stat=").Output()
	if err != nil {
		t.Fatal(err)
	}
	parents = map[int]int{}
	for line := range strings.Lines(string(table)) {
		var pid, parent int
		var state string
		if _, err := fmt.Sscan(line, &pid, &parent, &state); err == nil && state[0] != 'Z' {
			parents[pid] = parent
		}
	}
	return parents
}

func TestKilledHostTakesStubbornPluginsAlong(t *testing.T) {
	t.Parallel()
	// Neither the plugin nor its child would end by itself.
	const stubborn = `
import signal, subprocess
signal.signal(signal.SIGTERM, signal.SIG_IGN)
child = subprocess.Popen(["sleep", "600"])
os._exit = lambda status: time.sleep(600)
threading.Thread(target=time.sleep, args=[600]).start()
`
	h := rig.New(t)
	h.Put(
		rig.Plugin{Name: "free", Code: stubborn},
		rig.Plugin{Name: "confined", Code: stubborn, Manifest: rig.M{"permissions": rig.M{"write": []string{h.Path("stage")}}}},
	)
	h.Start()
	plugins := map[int]bool{h.Serving("free", "1.0.0").PID: true, h.Serving("confined", "1.0.0").PID: true}
	var family []int
	for pid, parent := range liveProcesses(t) {
		if plugins[pid] || plugins[parent] {
			family = append(family, pid)
		}
	}
	rig.Equal(t, "the number of plugins and children", len(family), 4)

	h.Kill()
	for _, pid := range family {
		h.Until("process "+strconv.Itoa(pid)+" has ended", func() bool {
			_, alive := liveProcesses(t)[pid]
			return !alive
		})
	}
}

func TestSlowPluginsStartTogetherBesideOneThatHangs(t *testing.T) {
	t.Parallel()
	h := rig.New(t, rig.Plugin{Name: "hung", Code: `wait("never")`, Manifest: rig.M{"timeout": "10m"}})
	for i := range 10 {
		h.Put(rig.Plugin{Name: fmt.Sprint("slow", i), Code: `wait("start")`, Manifest: rig.M{"timeout": "10m"}})
	}
	h.Launch()
	h.Until("all ten are starting at once", func() bool { return len(h.Notes("waits at start")) == 10 })
	h.Open("start")
	for i := range 10 {
		name := fmt.Sprint("slow", i)
		h.Serving(name, "1.0.0")
		h.Info(name)
	}
	rig.Equal(t, "the state of the one that hangs", h.Status("hung").State, "starting")
}
