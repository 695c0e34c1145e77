package e2e

import (
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// cancelled expects a version to be pinned, with this stack, and with nothing on its way.
func cancelled(t *testing.T, h *rig.Host, version string, stack ...string) {
	t.Helper()
	status := h.Serving("a", version)
	rig.Equal(t, "pinned", status.Pinned, true)
	rig.Equal(t, "stack", status.Stack(), stack)
	rig.Equal(t, "a retry is planned", !retryAt(h, "a").IsZero(), false)
}

func TestRollbackCancelsAnUpgradeThatIsOnItsWay(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a"}
	h := rig.Start(t, a)
	pid := h.Info("a").PID
	h.Put(a.At("2.0.0").With(`wait("import")`))
	h.Reached("import")
	h.CLI("rollback", "a")
	cancelled(t, h, "1.0.0")
	rig.Equal(t, "the process", h.Info("a").PID, pid)
	rig.Contains(t, reasons(h, "a"), "cancelled the upgrade to 2.0.0")

	h.Upgrade(a, "2.0.1")
	h.Put(a.At("3.0.0").With(`wait("again")`))
	h.Reached("again")
	h.CLI("rollback", "a", "--to", "2.0.1")
	h.Restart()
	cancelled(t, h, "2.0.1", "1.0.0")

	// A fix that does not load is not on its way, and must not use up the rollback.
	h.Put(a.At("3.0.1").With(loadThrows))
	h.Refused("a", "no database")
	h.CLI("rollback", "a")
	h.Serving("a", "1.0.0")
}

func TestRollbackCancelsAnUpgradeThatIsLoading(t *testing.T) {
	for mode, stateful := range map[string]bool{"overlap": false, "handover": true} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			a := rig.Plugin{Name: "a", Stateful: stateful}
			h := rig.Start(t, a)
			h.Info("a")
			h.Put(a.At("2.0.0").With(`def on_load(ctx, state): wait("load")`))
			h.Reached("load")
			answer := make(chan rig.Reply, 1)
			go func() { answer <- h.Do("POST", "/v1/plugins/a/rollback", nil) }()
			h.Until("the pin is on disk", func() bool { return strings.Contains(h.Read(".plughost/records/a.json"), `"pin"`) })
			h.Open("load")
			(<-answer).OK()
			cancelled(t, h, "1.0.0")
			rig.Equal(t, "count", h.Info("a").Count, 2)
		})
	}
}
