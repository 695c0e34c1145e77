package mcpplugin

import (
	"strings"
	"testing"
	"time"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/host"
)

func TestACallThatEndsAServerHalfWrittenIsNotSentAgain(t *testing.T) {
	t.Parallel()
	s := start(t, quirky(t, "small-buffer"))
	fails(t, s.try("s/about", M{"text": strings.Repeat("x", 2<<20)}), host.TooLarge, "2.0 MB", "the buffer is full")
	s.call("s/about", nil)
	counts := s.status("s").Counts
	rig.Equal(t, "crashes and faults", []int{int(counts.Crashes), int(counts.Faults)}, []int{1, 0})
}

func TestSuchACallDoesNotRollAVersionBack(t *testing.T) {
	t.Parallel()
	s := newStage(t, host.Settings{Probation: time.Hour})
	must(t, s.load("s", quirky(t, "small-buffer")))
	must(t, s.load("s", quirky(t, "small-buffer"), M{"version": "2.0.0"}))
	rig.Equal(t, "on probation", s.status("s").ProbationUntil.IsZero(), false)
	for range 3 {
		fails(t, s.try("s/about", M{"text": strings.Repeat("x", 2<<20)}), host.TooLarge)
		s.call("s/waiting", nil)
		rig.Equal(t, "the version", s.status("s").Version, "2.0.0")
	}
}

func TestNorIsOneThatEndsAPluginOfTheHostsOwnProtocol(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3")
	s := newStage(t, host.Settings{})
	s.write("p", "small.py", `
import json, sys
while line := sys.stdin.readline(2**20):
    request = json.loads(line)
    if "id" in request:
        result = {"protocol": 1, "handlers": ["tool/run"]}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
`)
	must(t, s.load("p", M{"command": []string{"python3", "small.py"}, "tools": []M{{"name": "run"}}}))
	fails(t, s.try("p/run", M{"text": strings.Repeat("x", 2<<20)}), host.PluginFault, "2.0 MB")
	s.call("p/run", nil)
	rig.Equal(t, "crashes", int(s.status("p").Counts.Crashes), 1)
}
