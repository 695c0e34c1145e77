package fleet

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// ship deploys plugins from a working folder, in one command.
func ship(t *testing.T, from *rig.Host, plugins ...rig.Plugin) rig.Output {
	from.Put(plugins...)
	args := []string{"deploy"}
	for _, p := range plugins {
		args = append(args, "plugins/"+p.Name)
	}
	return from.Exec(rig.Program(t), args...)
}

// release deploys each version of a plugin in turn.
func release(from *rig.Host, p rig.Plugin, versions ...string) {
	for _, version := range versions {
		from.Put(p.At(version))
		from.CLI("deploy", "plugins/"+p.Name)
	}
}

// allRun expects that a call gets this version on every host, with no wait.
func allRun(t *testing.T, hosts []*rig.Host, name, version string) {
	t.Helper()
	for i, h := range hosts {
		rig.Equal(t, fmt.Sprintf("the version of %s on host%d", name, i+1), h.Info(name).Version, version)
	}
}

func shipFails(t *testing.T, from *rig.Host, plugins []rig.Plugin, parts ...string) {
	t.Helper()
	out := ship(t, from, plugins...)
	rig.Equal(t, "exit status", out.Exit, 1)
	rig.Contains(t, out.Text(), parts...)
}

func started(t *testing.T, hosts int) (*rig.Fleet, *rig.Host) {
	t.Parallel()
	f := rig.NewFleet(t, hosts)
	f.Start()
	return f, f.Front()
}

func TestOneDeploymentAndOneRollbackHoldOnAll(t *testing.T) {
	f, front := started(t, 3)
	tax := rig.Plugin{Name: "tax", Stateful: true, Manifest: rig.M{"test_on_reload": true}}
	examples := func(version string) {
		front.Write("plugins/tax/examples.json", `[{"tool": "info", "result": {"version": "`+version+`"}}]`)
	}
	for _, version := range []string{"1.0.0", "2.0.0"} {
		front.Put(tax.At(version))
		examples(version)
		rig.Contains(t, front.Exec(rig.Program(t), "deploy", "plugins/tax").Text(), "host1", "host2", "host3", "serves on 3 hosts")
		allRun(t, f.Hosts, "tax", version)
	}
	rig.Equal(t, "loads of 2.0.0: one on each host, and one for the examples", len(front.Notes("2.0.0 on_load")), 4)
	traffic := front.Traffic(3, "tax/hold", nil)

	front.Put(tax.At("3.0.0"))
	examples("another")
	rig.Contains(t, front.CLIFails("deploy", "plugins/tax"), "failed 1 of its 1 example calls")
	rig.Equal(t, "loads of a version that fails its examples", len(front.Notes("3.0.0 on_load")), 1)
	broken := rig.Plugin{Name: "tax", Version: "4.0.0"}.With("note('imported')\nraise RuntimeError('no rates table')")
	shipFails(t, front, []rig.Plugin{broken}, "no rates table")
	rig.Equal(t, "starts of a version that cannot load", len(front.Notes("4.0.0 imported")), 1)
	allRun(t, f.Hosts, "tax", "2.0.0")

	front.CLI("rollback", "tax", "--reason", "wrong rates")
	allRun(t, f.Hosts, "tax", "1.0.0")
	traffic.Stop()
	for _, h := range f.Hosts {
		rig.Contains(t, h.CLI("show", "tax"), "wrong rates")
		rig.Equal(t, "the version whose state was handed over", h.Info("tax").StateVersion, "2.0.0")
	}

	newcomer := f.Add()
	newcomer.Put(tax.At("2.0.0")) // as in an image that was built before the rollback
	newcomer.Start()
	status := newcomer.Status("tax")
	rig.Equal(t, "a new host", []any{status.Version, status.State, status.Pinned}, []any{"1.0.0", "active", true})
	front.Put(tax.At("2.0.0"))
	examples("2.0.0")
	rig.Contains(t, front.CLIFails("deploy", "plugins/tax"), "a rollback has rejected", "wrong rates")
	rig.Equal(t, "loads of 2.0.0 after its rejection", len(front.Notes("2.0.0 on_load")), 4)

	newcomer.CLI("reload", "tax")
	allRun(t, f.Hosts, "tax", "2.0.0")
	before := f.Hosts[1].Info("tax").PID
	front.CLI("reload", "tax")
	if f.Hosts[1].Info("tax").PID == before {
		t.Error("a reload has not restarted the plugin on every host")
	}

	front.CLI("disable", "tax")
	for _, h := range f.Hosts {
		rig.Equal(t, "state", h.Status("tax").State, "disabled")
	}
	shipFails(t, front, []rig.Plugin{broken}, "no rates table")
	release(front, rig.Plugin{Name: "tax"}, "5.0.0")
	rig.Equal(t, "state after a deployment", f.Hosts[0].Status("tax").State, "disabled")
	front.CLI("enable", "tax")
	allRun(t, f.Hosts, "tax", "5.0.0")
	rig.Equal(t, "stack", newcomer.Status("tax").Stack(), []string{"2.0.0", "1.0.0"})

	rig.Contains(t, front.CLIFails("undeploy", "tax"), "host4 could not follow", "examples.json")
	f.Hosts[0].Call("tax/info", nil).Fails("not_found")
	newcomer.Upgrade(rig.Plugin{Name: "tax"}, "2.0.0")
}

func TestChangesAtOnceHaveOneOrderAndNoneIsLost(t *testing.T) {
	f, front := started(t, 3)
	a := rig.Plugin{Name: "a", Live: true, Config: `{"ttl": 60, "key": "${env:HOME}"}`}
	release(front, a, "1.0.0", "2.0.0", "3.0.0")
	atOnce := func(do func(i int, h *rig.Host) rig.Reply) (replies []rig.Reply) {
		var pending []*rig.Pending
		for i, h := range f.Hosts {
			pending = append(pending, rig.Go(func() rig.Reply { return do(i, h) }))
		}
		for _, p := range pending {
			replies = append(replies, p.Wait())
		}
		return replies
	}

	for _, reply := range atOnce(func(i int, h *rig.Host) rig.Reply { return h.SetKey("a", fmt.Sprint("from", i), true) }) {
		reply.OK()
	}
	var tags []string
	for _, h := range f.Hosts {
		config := h.Info("a").Config
		rig.Equal(t, "the three edits", []any{config["from0"], config["from1"], config["from2"]}, []any{true, true, true})
		_, header := h.ConfigRequest(context.Background(), "GET", "a", "", "")
		tags = append(tags, header.Get("ETag"))
	}
	rig.Equal(t, "different ETags", len(slices.Compact(tags)), 1)
	front.SetKey("a", "refuse", true).Fails("invalid", "this config will not do")
	rig.Equal(t, "hosts that were given a config that the first refused", f.Hosts[1].Info("a").Config["refuse"], nil)

	front.SetKey("a", "ttl", 70).OK()
	a.Config = `{"ttl": 80, "key": "${env:HOME}"}`
	rig.Contains(t, ship(t, front, a.At("4.0.0")).Text(), "edited through a host: ttl", "from0, from1, from2")
	config := f.Hosts[2].Info("a").Config
	rig.Equal(t, "config after a deployment", []any{config["ttl"], config["from1"]}, []any{80.0, true})

	made := 0
	for _, reply := range atOnce(func(_ int, h *rig.Host) rig.Reply { return h.Do("POST", "/v1/plugins/a/rollback", nil) }) {
		if reply.Status == http.StatusOK {
			made++
		} else {
			reply.Fails("conflict", "another change came first")
		}
	}
	if made == 0 {
		t.Fatal("no rollback was made")
	}
	for _, h := range f.Hosts {
		h.Serving("a", fmt.Sprintf("%d.0.0", 4-made))
	}
}

func TestPluginsThatNeedEachOtherGoTogether(t *testing.T) {
	f, front := started(t, 2)
	pair := func(major string) []rig.Plugin {
		return []rig.Plugin{{Name: "lib", Version: major + ".0.0"}, {Name: "app", Version: major + ".0.0", Needs: rig.M{"lib": "^" + major}}}
	}
	both := func(version string) {
		t.Helper()
		allRun(t, f.Hosts, "lib", version)
		allRun(t, f.Hosts, "app", version)
	}
	shipFails(t, front, pair("1")[1:], "lib", "missing")
	rig.Equal(t, "exit status", ship(t, front, pair("1")...).Exit, 0)
	traffic := front.Traffic(2, "app/relay", rig.M{"tool": "lib/info"})
	shipFails(t, front, pair("2")[:1], `"app" needs "lib" ^1`)
	halfBroken := pair("2")
	halfBroken[1] = halfBroken[1].With("raise RuntimeError('no good')")
	shipFails(t, front, halfBroken, "no good")
	both("1.0.0")

	rig.Equal(t, "exit status", ship(t, front, pair("2")...).Exit, 0)
	both("2.0.0")
	rig.Contains(t, front.CLI("rollback", "lib"), "also rolls back app")
	both("1.0.0")
	rig.Contains(t, front.CLI("reload", "app"), "also undoes the rollback of lib")
	both("2.0.0")
	traffic.Stop()
	rig.Contains(t, front.CLIFails("undeploy", "lib"), "needed by app")
}

func TestARollbackDoesNotWaitForADeploymentThatIsBeingProven(t *testing.T) {
	f, front := started(t, 2)
	a := rig.Plugin{Name: "a"}
	release(front, a, "1.0.0", "2.0.0")
	prover := f.Hosts[0].Afar(f.Hosts[0].URL, f.Token)
	prover.PutFiles("a", front.Files(a.At("3.0.0").With("wait('start')")))
	deployed := make(chan rig.Output)
	go func() { deployed <- prover.Exec(rig.Program(t), "deploy", "plugins/a") }()
	front.Reached("start")

	f.Hosts[1].CLI("rollback", "a")
	allRun(t, f.Hosts, "a", "1.0.0")
	front.Open("start")
	rig.Equal(t, "exit status of the deployment", (<-deployed).Exit, 0)
	allRun(t, f.Hosts, "a", "3.0.0")
	rig.Equal(t, "stack", front.Status("a").Stack(), []string{"1.0.0"})
}

func TestAnAutomaticRollbackHoldsOnAll(t *testing.T) {
	f, front := started(t, 2)
	a := rig.Plugin{Name: "a", Tools: []rig.M{{"name": "fetch"}}}.With(`
def fetch(ctx, args):
    if (STAGE / "outage").exists():
        raise ConnectionError("the service is down")`)
	release(front, a, "1.0.0", "2.0.0")
	f.Hosts[1].Call("a/crash", nil).Fails("plugin_fault")
	rig.Equal(t, "the version of the next call", f.Hosts[1].Info("a").Version, "1.0.0")
	pinnedAt := func(version string, pinned bool) {
		t.Helper()
		for _, h := range f.Hosts {
			h.Await("a", "is at "+version, func(s rig.Status) bool { return s.Version == version && s.State == "active" && s.Pinned == pinned })
		}
	}
	pinnedAt("1.0.0", true)
	rig.Contains(t, f.Hosts[0].CLI("show", "a"), "2.0.0 failed its probation")

	release(front, a, "3.0.0")
	front.Write("stage/outage", "")
	faultThrice := func(h *rig.Host) {
		for range 3 {
			h.Call("a/fetch", nil).Fails("plugin_fault")
		}
	}
	faultThrice(f.Hosts[0])
	pinnedAt("1.0.0", true)
	faultThrice(f.Hosts[1]) // so the cause lay outside
	pinnedAt("3.0.0", false)

	for _, h := range f.Hosts {
		h.Upgrade(rig.Plugin{Name: "b"}, "1.0.0")
	}
	release(front, rig.Plugin{Name: "b"}, "2.0.0")
	f.Hosts[0].Call("b/crash", nil).Fails("plugin_fault")
	for _, h := range f.Hosts {
		h.Await("b", "is its own folder's again", func(s rig.Status) bool { return s.Version == "1.0.0" && s.State == "active" })
	}
}

func TestAHostThatCannotFollowServesOnAndIsShown(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t, 2)
	able, unable := f.Hosts[0], f.Hosts[1]
	able.Env = append(able.Env, "TAX_KEY=k-of-the-first-host")
	f.Start()
	author := able.Afar(able.URL, f.Token)
	a := rig.Plugin{Name: "a"}
	release(author, a, "1.0.0")
	a.Config = `{"key": "${env:TAX_KEY}"}`
	shipFails(t, author, []rig.Plugin{a.At("2.0.0")}, "host2", "TAX_KEY")
	rig.Equal(t, "versions", []string{able.Info("a").Version, unable.Info("a").Version}, []string{"2.0.0", "1.0.0"})
	rig.Equal(t, "who lags", lagging(able), []string{"host2"})
	rig.Lacks(t, unable.Read(".plughost/fleet/state.json")+dump(t, f.Database), "k-of-the-first-host")

	newcomer := f.Add()
	newcomer.Launch()
	newcomer.InState("a", "failed")
	newcomer.Do("GET", "/readyz", nil).Fails("unavailable", "as the fleet does", "TAX_KEY")
	author.CLI("rollback", "a")
	newcomer.Until("it is ready", func() bool { return newcomer.Do("GET", "/readyz", nil).Status == http.StatusOK })
	rig.Equal(t, "who lags", strings.Join(lagging(able), ""), "")
}

func lagging(h *rig.Host) (names []string) {
	var answer struct {
		Hosts []struct {
			Name    string
			Lagging bool
		}
	}
	h.Do("GET", "/v1/hosts", nil).Decode(&answer)
	for _, host := range answer.Hosts {
		if host.Lagging {
			names = append(names, host.Name)
		}
	}
	return names
}

func TestAnUndeployedGuardDoesNotStandInForALaterOne(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t, 2)
	able, unable := f.Hosts[0], f.Hosts[1]
	able.Env = append(able.Env, "RULES=strict")
	f.Start()
	author := able.Afar(able.URL, f.Token)
	guarding := func(tools string) rig.Plugin {
		return rig.Plugin{Name: "guard", Manifest: rig.M{"events": []rig.M{{"name": "pre_tool_call", "guard": true, "tools": []string{tools}}}}}.
			With("def pre_tool_call(ctx, event): pass")
	}
	release(author, rig.Plugin{Name: "a"}, "1.0.0")
	release(author, guarding("b/*"), "1.0.0")
	author.CLI("undeploy", "guard")
	unable.Stop()
	next := guarding("a/*")
	next.Config = `{"rules": "${env:RULES}"}`
	release(author, next, "2.0.0")
	unable.Launch()
	unable.InState("guard", "failed")
	unable.Call("a/info", nil).Fails("unavailable", "guard")
	rig.Equal(t, "loads of the undeployed guard", len(author.Notes("guard 1.0.0 on_load")), 2)
}
