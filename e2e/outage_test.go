package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// reliant is a probe that needs a service, which is down while stage/down.open exists.
func reliant(name string) rig.Plugin {
	return rig.Plugin{Name: name, Tools: []rig.M{{"name": "ask"}, {"name": "insist"}}, Code: `
def down(): return (STAGE / "down.open").exists()
def connect():
    if down(): raise ConnectionError("the service is away")
def ask(ctx, args):
    connect()
    return info(ctx, args)
def insist(ctx, args):
    if down(): os._exit(3)
    return info(ctx, args)`}
}

const (
	connectsOnLoad = "def on_load(ctx, state):\n    connect()\n    restore(ctx, state)"
	askIsBroken    = `def ask(ctx, args): raise KeyError("typo")`
)

// upgraded returns a host on which plugin a has just gone from one version to another, on probation.
func upgraded(t *testing.T, from, to rig.Plugin) *rig.Host {
	t.Parallel()
	h := rig.New(t, from)
	h.Set("reload.probation", "1h")
	h.Start()
	h.Upgrade(to, "2.0.0")
	return h
}

func failThrice(h *rig.Host, tool string) {
	for range 3 {
		h.Call(tool, nil).Fails("plugin_fault")
	}
}

func rollbacks(h *rig.Host) (n int) {
	for _, entry := range h.Journal("a") {
		if entry.State == "active" && strings.Contains(entry.Reason, "was rolled back") {
			n++
		}
	}
	return n
}

// returned waits until version 2.0.0 is back, as if it had never gone.
func returned(t *testing.T, h *rig.Host) {
	t.Helper()
	status := h.Await("a", "is at 2.0.0 again", func(s rig.Status) bool { return s.Version == "2.0.0" && s.PID != 0 && s.State != "reloading" })
	rig.Equal(t, "pinned", status.Pinned, false)
	rig.Equal(t, "stack", status.Stack(), []string{"1.0.0"})
}

// cleared waits until the record holds no suspicion, and so no further try is to come.
func cleared(h *rig.Host) {
	h.Until("the suspicion is cleared", func() bool { return !strings.Contains(h.Read(".plughost/records/a.json"), "suspicion") })
}

// shortenProbation brings the second try forward.
func shortenProbation(h *rig.Host) { h.Set("reload.probation", "300ms") }

func TestBadInputAfterAGoodCallIsNoEvidence(t *testing.T) {
	a := rig.Plugin{Name: "a", Code: `def relay(ctx, args): return args["city"]`}
	h := upgraded(t, a, a)
	h.Call("a/relay", rig.M{"city": "Oslo"}).OK()
	h.CLI("reload", "a") // the success is the version's, not the process's
	failThrice(h, "a/relay")
	h.InState("a", "degraded")
	h.Stays("a", "2.0.0")
}

func TestGuardAndWhatItNeedsAreNeverRolledBack(t *testing.T) {
	rules := unruly("rules")
	guard := unruly("a").With("def pre_tool_call(ctx, event): pass")
	guard.Manifest = rig.M{"events": []rig.M{{"name": "pre_tool_call", "guard": true, "tools": []string{"files/*"}}}}
	strict := guard.With(`
import plughost
def pre_tool_call(ctx, event):
    if event["args"]["path"].startswith("/vault"): raise plughost.Deny("not there")`)
	h := upgraded(t, guard, strict)
	h.Put(rig.Plugin{Name: "files"}, rules)
	h.Serving("files", "1.0.0")

	failThrice(h, "files/info")
	h.Call("a/die", nil).Fails("plugin_fault")
	h.Call("files/info", rig.M{"path": "/vault/a"}).Fails("denied")
	rig.Equal(t, "the guard", h.Info("a").Version, "2.0.0")

	strict.Needs = rig.M{"rules": "*"}
	h.Upgrade(strict, "3.0.0")
	h.Upgrade(rules, "2.0.0")
	h.Call("rules/die", nil).Fails("plugin_fault")
	rig.Equal(t, "its dependency", h.Info("rules").Version, "2.0.0")
}

func TestNewerVersionReturnsWhenTheRestoredOneFailsToo(t *testing.T) {
	h := upgraded(t, reliant("a"), reliant("a"))
	h.Open("down")
	failThrice(h, "a/ask")
	rolledBackTo(h, "1.0.0")
	h.Restart()
	failThrice(h, "a/ask")
	returned(t, h)

	failThrice(h, "a/ask")
	h.Stays("a", "2.0.0")
	h.Remove("stage/down.open")
	rig.Equal(t, "version", h.Call("a/ask", nil).Info().Version, "2.0.0")
	rig.Contains(t, reasons(h, "a"), "the restored version failed in the same way")
}

func TestOutageThatCrashesBothVersions(t *testing.T) {
	h := upgraded(t, reliant("a"), reliant("a"))
	h.Open("down")
	h.Call("a/insist", nil).Fails("plugin_fault")
	rolledBackTo(h, "1.0.0")
	h.Call("a/insist", nil).Fails("plugin_fault")
	returned(t, h)

	h.Call("a/insist", nil).Fails("plugin_fault")
	h.Remove("stage/down.open")
	rig.Equal(t, "version", h.Call("a/insist", nil).Info().Version, "2.0.0")
	rig.Equal(t, "rollbacks", rollbacks(h), 1)
}

func TestOutageThatKeepsBothVersionsFromLoading(t *testing.T) {
	a := reliant("a").With(connectsOnLoad)
	h := upgraded(t, a, a)
	h.Open("down")
	h.Call("a/insist", nil).Fails("plugin_fault")
	h.Until("a restart has failed", func() bool { return supervision(h, "a").Counts.Crashes > 1 })
	h.Remove("stage/down.open")
	returned(t, h)
}

func TestOutageThatTheRestoredVersionNeverMeets(t *testing.T) {
	h := upgraded(t, reliant("a"), reliant("a"))
	h.Open("down")
	failThrice(h, "a/ask")
	rolledBackTo(h, "1.0.0")
	h.Remove("stage/down.open")
	shortenProbation(h)
	h.Restart()

	h.Call("a/ask", nil).OK()
	returned(t, h)
	rig.Equal(t, "version", h.Call("a/ask", nil).Info().Version, "2.0.0")
	cleared(h)
}

func TestBrokenVersionGetsOneSecondTry(t *testing.T) {
	h := upgraded(t, reliant("a"), reliant("a").With(askIsBroken))
	failThrice(h, "a/ask")
	rolledBackTo(h, "1.0.0")
	h.Call("a/ask", nil).OK()
	h.Until("the status tells of the second try", func() bool { return !retryAt(h, "a").IsZero() })
	shortenProbation(h)
	returned(t, h)

	h.Await("a", "is past its probation", func(s rig.Status) bool { return s.ProbationUntil.IsZero() })
	failThrice(h, "a/ask")
	rolledBackTo(h, "1.0.0")
	h.Call("a/ask", nil).OK()
	cleared(h)
	h.Stays("a", "1.0.0")

	h.Open("down") // the case is closed
	failThrice(h, "a/ask")
	rig.Equal(t, "pinned", h.Stays("a", "1.0.0").Pinned, true)
	rig.Equal(t, "rollbacks", rollbacks(h), 2)
}

func TestAutomaticRollbackKeepsALaterConfigEdit(t *testing.T) {
	old, next := unruly("a"), unruly("a")
	old.Config, next.Config = `{"key": "revoked-key", "ttl": 100}`, `{"key": "revoked-key", "ttl": 200, "mode": "fast"}`
	old.Manifest = rig.M{"config_schema": rig.M{"additionalProperties": false, "properties": rig.M{"key": rig.M{}, "ttl": rig.M{}}}}
	h := upgraded(t, old, next)
	h.Write("plugins/a/config.json", `{"key": "fresh-key", "ttl": 200, "mode": "slow"}`)
	h.Configured("a", "key", "fresh-key")

	h.Call("a/die", nil).Fails("plugin_fault")
	rig.Contains(t, rolledBackTo(h, "1.0.0").Error, "takes back these settings: mode, ttl:")
	want := rig.M{"key": "fresh-key", "ttl": 100.0}
	rig.Equal(t, "config", h.Info("a").Config, want)
	h.Restart()
	rig.Equal(t, "config after a restart", h.Info("a").Config, want)
}

func TestRollbackByHandNamesItsSettingsAndObstacles(t *testing.T) {
	old, next := rig.Plugin{Name: "a", Config: `{"key": "first-key", "ttl": 100}`}, rig.Plugin{Name: "a", Config: `{"key": "second-key", "ttl": 100}`}
	h := upgraded(t, old, next)
	h.Put(rig.Plugin{Name: "user", Needs: rig.M{"a": "^2"}})
	h.Serving("user", "1.0.0")
	var status struct {
		History []struct {
			Settings []string
			Obstacle string
		}
	}
	h.Do("GET", "/v1/plugins/a", nil).Decode(&status)
	rig.Equal(t, "settings", status.History[0].Settings, []string{"key"})
	rig.Contains(t, status.History[0].Obstacle, `"user" needs "a" ^2`)

	h.CLI("disable", "user")
	rig.Equal(t, "status", h.Do("POST", "/v1/plugins/a/rollback", nil).Status, http.StatusOK)
	rig.Contains(t, reasons(h, "a"), "takes back these settings: key")
	rig.Equal(t, "a value in the journal", strings.Contains(reasons(h, "a"), "-key"), false)
}
