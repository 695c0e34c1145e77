package fleet

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestTheShareAndTheVerdictAreTheFleets(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t, 3)
	for _, h := range f.Hosts {
		h.Set("rollouts", rig.M{"tax": rig.M{"compare": 100, "canary": []int{25, 50}}})
	}
	f.Start()
	front, busy, quiet := f.Front(), f.Hosts[1], f.Hosts[2]
	tax := func(version string) rig.Plugin {
		p := rig.Tax(version)
		p.Live, p.Manifest = true, rig.M{"config_schema": rig.M{"type": "object"}}
		return p
	}
	release(front, tax("1.0.0"), "1.0.0")
	for n := range 40 { // only one host has the calls that show the fault
		if err := busy.CheckTotal(n); err != nil {
			t.Fatal(err)
		}
	}

	wrong := tax("1.1.0").With(rig.WrongOver1000)
	wrong.Config = `{"note": "shipped"}`
	for range 2 { // a pipeline that runs again changes nothing
		out := ship(t, front, wrong)
		rig.Equal(t, "exit status", out.Exit, 0)
		rig.Contains(t, out.Text(), "held", "`total` differs in 2 of 40 calls")
	}
	quiet.Await("tax", "shows another host's examples", func(s rig.Status) bool { return len(s.Candidate.Differences[0].Examples) > 0 })
	front.SetKey("tax", "note", "edited").OK()
	rig.Lacks(t, ship(t, front, wrong).Text(), "replaces these settings", "comparing")
	busy.Restart()
	late := f.Add()
	f.Start()
	for _, h := range f.Hosts {
		h.AtStage("tax", "1.1.0", "held", "2 of 40 calls")
		rig.Equal(t, "version and config", []any{h.Info("tax").Version, h.Info("tax").Config}, []any{"1.0.0", rig.M{"note": "edited"}})
	}
	late.CLI("rollback", "tax")
	for _, h := range f.Hosts {
		rig.Equal(t, "pinned, with no candidate", h.Status("tax").Pinned && h.Status("tax").Candidate == nil, true)
	}
	shipFails(t, front, []rig.Plugin{wrong}, "has rejected")

	shipFails(t, front, []rig.Plugin{tax("1.2.0").With("def on_load(ctx, state): raise ValueError('no licence')")}, "no licence", "no other host was given it")
	traffic := front.TrafficOf(4, func(n int) error {
		if n%2 == 0 {
			return front.CheckTotal(n / 2)
		} else if reply := front.Call("tax/charge", nil); reply.Status != http.StatusOK && !strings.Contains(reply.Body, "ZeroDivisionError") {
			return fmt.Errorf("a charge failed: %v", reply)
		}
		return nil
	})
	for n := range 20 {
		if err := busy.CheckTotal(n); err != nil {
			t.Fatal(err)
		}
	}
	unset := front.Afar(late.URL, f.Token) // that host has no rollouts in its settings
	shipFails(t, unset, []rig.Plugin{tax("1.3.0").With(`def rate(amount): return 0.2 / (amount < 1000)`)}, "stays at version 1.0.0", "faults in")
	ship(t, front, tax("1.4.0").With(`def charge(ctx, args): return {"rate": 0.2 / bool(next(numbers) % 5)}`))
	for _, h := range f.Hosts {
		h.Await("tax", "has dropped 1.4.0", func(s rig.Status) bool {
			return strings.Contains(s.Pin.Reason, "1.4.0 was dropped: at 25% of the tasks")
		})
	}
	rig.Contains(t, quiet.CLIFails("rollback", "tax"), "has just been dropped")
	front.Put(tax("1.5.0"))
	front.CLI("deploy", "plugins/tax", "--wait")
	allRun(t, f.Hosts, "tax", "1.5.0")
	traffic.Stop()
	rig.Equal(t, "loads of the promoted version", len(front.Notes("1.5.0 on_load")), len(f.Hosts))

	rig.Contains(t, ship(t, front, tax("1.6.0").With(rig.WrongOver1000)).Text(), "held")
	quiet.CLI("rollback", "tax")
	quiet.CLI("reload", "tax")
	late.AtStage("tax", "1.6.0", "held")
	late.CLI("promote", "tax")
	allRun(t, f.Hosts, "tax", "1.6.0")
	rig.Equal(t, "config and stack", []any{busy.Info("tax").Config, busy.Status("tax").Stack()}, []any{rig.M{"note": "edited"}, []string{"1.5.0", "1.0.0"}})
	front.CLI("rollback", "tax")
	allRun(t, f.Hosts, "tax", "1.5.0")
}

func TestADeploymentOfSeveralPluginsWithRollouts(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t, 2)
	first, second := f.Hosts[0], f.Hosts[1]
	first.Set("rollouts", rig.M{"lib": rig.M{"canary": []int{5}}, "app": rig.M{"canary": []int{5}}})
	first.Env = append(first.Env, "KEY=set")
	f.Start()
	front := first.Afar(first.URL, f.Token)
	both := func(lib, app, needs string) []rig.Plugin {
		return []rig.Plugin{{Name: "lib", Version: lib}, {Name: "app", Version: app, Needs: rig.M{"lib": needs}}}
	}
	rig.Equal(t, "exit status", ship(t, front, both("1.0.0", "1.0.0", "^1")...).Exit, 0)
	shipFails(t, front, both("1.1.0", "1.1.0", "^1.1"), `"lib" has a rollout`, "deploy it alone")
	rig.Contains(t, ship(t, front, both("2.0.0", "2.0.0", "^2")...).Text(), "switch at one instant")
	allRun(t, f.Hosts, "app", "2.0.0")

	needy := both("2.1.0", "2.1.0", "^2")
	needy[1].Manifest = rig.M{"env": rig.M{"KEY": "${env:KEY}"}}
	shipFails(t, front, needy, "on host2", "KEY", "The rest of the deployment holds")
	rig.Contains(t, second.CLI("hosts"), "KEY")
	second.AtStage("lib", "2.1.0", "canary")
	allRun(t, f.Hosts, "app", "2.0.0")
}
