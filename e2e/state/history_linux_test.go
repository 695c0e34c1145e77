package state

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestCallsGoOnWhileNoFileCanGrow(t *testing.T) {
	t.Parallel()
	h := rig.New(t, desk())
	nameCallers(h)
	h.Start()
	h.Open("all")
	limit := func(bytes uint64) {
		must(t, unix.Prlimit(h.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
	}
	failing := func() bool { return strings.Contains(h.Do("GET", "/v1/plugins", nil).String(), "history_failing") }

	limit(4096)
	h.Call("desk/info", nil).OK()
	h.Do("POST", "/v1/tools/desk/erase?confirm=true", M{"gate": "all"}).OK()
	h.DoAs(annToken, "POST", "/v1/tools/desk/erase", M{"gate": "all"}).Fails("unavailable", "approvals")
	h.Until("there is an alert", failing)
	rig.Contains(t, h.Exec(rig.Program(t), "calls").Stderr, "lacks the latest calls, 3 in all")
	limit(unix.RLIM_INFINITY)
	h.Until("it ends", func() bool { return !failing() })
	written := []string{"admin desk/info 1.0.0 ok", "admin desk/erase 1.0.0 ok admin", "ann desk/erase 1.0.0 unavailable"}
	rig.Equal(t, "the records", records(h, ""), written)

	limit(4096)
	h.Call("desk/info", nil).OK()
	h.Call("desk/info", nil).OK()
	h.Until("the gap is noted", func() bool { return strings.Contains(h.Read(".plughost/history.gap"), `"calls":2`) })
	h.Kill()
	h.Start()
	h.Until("both gaps are journalled", func() bool { return len(entries(h, "outcome=gap")) == 2 })
	rig.Contains(t, h.CLI("journal", "--outcome", "gap"), "nothing is lost", "calls not recorded: 2")
	rig.Equal(t, "the records", records(h, ""), written)
}
