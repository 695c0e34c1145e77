package fleet

import (
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/internal/pgtest"
)

// pointAt gives a stopped host another database.
func pointAt(h *rig.Host, database string) { h.Env = append(h.Env, "PLUGHOST_DATABASE="+database) }

func TestAHostJoinsAFleetWithTheSameNamesOnlyOnPurpose(t *testing.T) {
	t.Parallel()
	production, staging := rig.NewFleet(t, 1), rig.NewFleet(t, 1)
	production.Start()
	staging.Start()
	release(production.Front(), rig.Plugin{Name: "a"}, "1.0.0")
	release(staging.Front(), rig.Plugin{Name: "a"}, "2.0.0")

	h := production.Hosts[0]
	h.Stop()
	pointAt(h, staging.Database)
	rig.Contains(t, h.CLIFails("serve", "--listen", "127.0.0.1:0"), "another fleet's", "differs in a", "fleet/address")
	h.Remove(".plughost/fleet/address")
	h.Start()
	h.Serving("a", "2.0.0")
}

func TestAMoveUndoesNoRollback(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t, 3)
	f.Start()
	first, second, last := f.Hosts[0], f.Hosts[1], f.Hosts[2]
	release(f.Front(), rig.Plugin{Name: "a"}, "1.0.0")
	release(f.Front(), rig.Plugin{Name: "a"}, "2.0.0")

	database := pgtest.URL(t)
	for _, h := range []*rig.Host{first, second} {
		h.Stop()
		if pointAt(h, database); h == first {
			h.Remove(".plughost/fleet/address")
		}
		h.Start()
		h.Serving("a", "2.0.0")
	}

	last.CLI("rollback", "a")
	last.Stop()
	pointAt(last, database)
	last.Remove(".plughost/fleet/address")
	rig.Contains(t, last.CLIFails("serve", "--listen", "127.0.0.1:0"), "lacks the last change of a")
	first.CLI("rollback", "a")
	last.Start()
	allRun(t, f.Hosts, "a", "1.0.0")
}
