package signin

import (
	"sync"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/internal/pgtest"
)

func TestASignInIsGoodOnAllHostsOfAFleet(t *testing.T) {
	t.Parallel()
	line := pgtest.NewProxy(t, pgtest.URL(t))
	f, i := rig.NewFleetOn(t, line.URL, 2), newIssuer(t)
	s, first, second := newService(t, i), f.Hosts[0], f.Hosts[1]
	for _, h := range f.Hosts {
		put(h, "tracker", "1.0.0", M{"url": s.URL + "/mcp"})
	}
	first.Write("plugins/tracker/examples.json", `[{"tool": "read"}]`)
	f.Start()
	refreshes := func() int { return len(i.granted("refresh_token")) }
	onAll := func(state string) {
		for _, h := range f.Hosts {
			h.InState("tracker", state)
		}
	}

	step(t, "begun on one host, and finished on the other", func() {
		onAll("blocked")
		rig.Contains(t, signIn(t, f.Front(), "tracker"), "tracker 1.0.0 is active")
		onAll("active")
	})
	step(t, "both find the token stale at once", func() {
		s.refuseToken()
		refusals := s.refusals.Load()
		i.gate.Lock()
		var all sync.WaitGroup
		replies := make([]rig.Reply, 2)
		for n, h := range f.Hosts {
			all.Go(func() { replies[n] = h.Call("tracker/read", nil) })
		}
		first.Until("both are refused", func() bool { return s.refusals.Load() >= refusals+2 && i.waiting.Load() > 0 })
		i.gate.Unlock()
		all.Wait()
		replies[0].OK()
		replies[1].OK()
		rig.Equal(t, "refreshes", refreshes(), 1)
	})
	step(t, "in an outage the token serves, and nobody renews it", func() {
		line.Cut()
		second.Restart()
		second.Call("tracker/read", nil).OK()
		rig.Contains(t, first.CLI("test", "plugins/tracker"), "1 of 1 passed")
		rig.Contains(t, first.CLIFails("logout", "tracker"), "unavailable")
		s.refuseToken()
		first.Call("tracker/read", nil).Fails("unavailable", "cannot be renewed for now")
		rig.Contains(t, first.CLIFails("test", "plugins/tracker"), "only the hosts of a fleet")
		rig.Equal(t, "refreshes", refreshes(), 1)
		line.Mend()
		for _, h := range f.Hosts {
			h.Until("it is renewed", func() bool { return h.Call("tracker/read", nil).Status == 200 })
		}
		rig.Equal(t, "refreshes", refreshes(), 2)
	})
	step(t, "a sign-out holds for a host that was away", func() {
		second.Stop()
		rig.Contains(t, second.CLIFails("logout", "tracker"), "--host")
		first.CLI("logout", "tracker")
		f.Start()
		onAll("blocked")
		i.expectNoLeak(first)
	})
}
