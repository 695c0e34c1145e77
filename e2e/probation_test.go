package e2e

import (
	"syscall"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// onProbation returns a host whose plugin a has just gone through these versions.
func onProbation(t *testing.T, probation string, versions ...string) *rig.Host {
	t.Parallel()
	h := rig.New(t, unruly("a"))
	h.Set("reload.probation", probation)
	h.Start()
	h.Upgrade(unruly("a"), versions...)
	return h
}

func rolledBackTo(h *rig.Host, version string) rig.Status {
	return h.Await("a", "is rolled back to "+version, func(s rig.Status) bool { return s.State == "active" && s.Version == version })
}

// survives crashes and degrades plugin a, and expects the same version to serve on.
func survives(t *testing.T, h *rig.Host, version string) {
	t.Helper()
	h.Call("a/die", nil).Fails("plugin_fault")
	faultThrice(h, "a")
	h.InState("a", "degraded")
	h.Stays("a", version)
	rig.Equal(t, "the code that runs", h.Info("a").Version, version)
}

func TestCrashOnProbationRollsBackOnce(t *testing.T) {
	h := onProbation(t, "1h", "2.0.0", "3.0.0")
	h.Call("a/die", nil).Fails("plugin_fault")
	rig.Equal(t, "version of the next call", h.Info("a").Version, "2.0.0")
	status := rolledBackTo(h, "2.0.0")
	rig.Contains(t, status.Error, "3.0.0 failed its probation", "last words")
	rig.Contains(t, reasons(h, "a"), "3.0.0 failed its probation")
	rig.Equal(t, "pinned", status.Pinned, true)

	must(t, syscall.Kill(status.PID, syscall.SIGKILL)) // not the way that 3.0.0 ended
	h.Ended(status.PID)
	faultThrice(h, "a")
	h.InState("a", "degraded")
	h.Stays("a", "2.0.0")
	rig.Equal(t, "the code that runs", h.Info("a").Version, "2.0.0")
	h.Restart()
	status = h.Serving("a", "2.0.0")
	rig.Equal(t, "pinned after a restart", status.Pinned, true)
	rig.Equal(t, "stack", status.Stack(), []string{"1.0.0"})

	h.Upgrade(unruly("a"), "3.0.1")
	h.Call("a/die", nil).Fails("plugin_fault")
	rolledBackTo(h, "2.0.0")
}

func TestThreeFaultsOnProbationRollBack(t *testing.T) {
	h := onProbation(t, "1h", "2.0.0")
	running := h.Hold("a", "end")
	faultThrice(h, "a")
	rig.Contains(t, rolledBackTo(h, "1.0.0").Error, "failed its probation", "out of order")
	h.Open("end")
	rig.Equal(t, "version of the call that was running", running.Wait().Info().Version, "2.0.0")
}

func TestRestoredVersionHasNoProbation(t *testing.T) {
	h := onProbation(t, "1h", "2.0.0", "3.0.0")
	h.CLI("rollback", "a")
	survives(t, h, "2.0.0")
}

func TestProbationEndsAndAConfigEditStartsNone(t *testing.T) {
	h := onProbation(t, "100ms", "2.0.0")
	h.Await("a", "has served its probation", func(s rig.Status) bool { return s.ProbationUntil.IsZero() })
	h.Set("reload.probation", "1h")
	h.Restart()
	h.Write("plugins/a/config.json", `{"ttl": 61}`)
	h.Configured("a", "ttl", 61)
	survives(t, h, "2.0.0")
}

func TestFirstVersionHasNothingToGoBackTo(t *testing.T) {
	survives(t, onProbation(t, "1h"), "1.0.0")
}

func TestRevertingTheFolderEndsThePin(t *testing.T) {
	h := onProbation(t, "1h", "2.0.0")
	h.CLI("rollback", "a")
	h.Put(unruly("a"))
	h.Await("a", "is not pinned", func(s rig.Status) bool { return !s.Pinned })
	h.Upgrade(unruly("a"), "2.0.0")
}
