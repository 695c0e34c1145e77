package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// guardStatus is what a status says of a plugin's effect on other plugins' calls.
type guardStatus struct {
	Guard, Required bool
	Refusing        string
	Warnings        []string
}

func effectOf(h *rig.Host, name string) (effect guardStatus) {
	h.Do("GET", "/v1/plugins/"+name, nil).Decode(&effect)
	return effect
}

func TestGuardThatNeverLoadedStillGuards(t *testing.T) {
	t.Parallel()
	const file = "plugins/sentry/manifest.json"
	h := rig.New(t, sentry, rig.Plugin{Name: "vault", Tools: []rig.M{{"name": "enter"}}, Code: `def enter(ctx, args): note("was entered")`})
	whole := h.Read(file)
	h.Edit(file, `"entry"`, `"descripton": "", "entry"`)
	h.Launch()
	h.Until("the start is over", func() bool { return !strings.Contains(h.Do("GET", "/readyz", nil).Body, "still starting") })

	refused := func(mistake string, allTools bool) {
		t.Helper()
		h.Await("sentry", "has failed for "+mistake, func(s rig.Status) bool { return s.State == "failed" && strings.Contains(s.Error, mistake) })
		h.Call("vault/enter", nil).Fails("unavailable", `"sentry" guards this call`)
		rig.Equal(t, "another tool is refused", h.Call("vault/info", nil).Status != http.StatusOK, allTools)
		h.Do("GET", "/readyz", nil).Fails("unavailable", "sentry")
		rig.Contains(t, effectOf(h, "sentry").Refusing, "pre_tool_call")
	}
	refused("descripton", false)
	for _, slip := range []struct {
		old, replacement, mistake string
		allTools                  bool
	}{
		{`"plugin.py"`, `"absent.py"`, "absent.py", false},
		{`"plugin.py",`, `"plugin.py"`, "comma", false},
		{`"guard"`, `"gaurd"`, "gaurd", true},
		{`"vault/enter"`, `"vault/enter/"`, "glob", true},
	} {
		h.Write(file, strings.Replace(whole, slip.old, slip.replacement, 1))
		refused(slip.mistake, slip.allTools)
	}
	rig.Equal(t, "runs of the tool", len(h.Notes("was entered")), 0)

	h.CLI("disable", "sentry")
	h.Call("vault/info", nil).OK()
	h.Do("GET", "/readyz", nil).OK()
	h.Exec(rig.Program(t), "enable", "sentry")
	h.Call("vault/info", nil).Fails("unavailable")

	h.Write(file, whole)
	h.Serving("sentry", "1.0.0")
	h.Call("vault/enter", nil).Fails("denied")
	h.Do("GET", "/readyz", nil).OK()
	rig.Equal(t, "the effect", effectOf(h, "sentry"), guardStatus{Guard: true})

	// Once a version guards, a broken edit or a broken second folder costs no call.
	h.Edit(file, `"guard"`, `"gaurd"`)
	h.Refused("sentry", "gaurd")
	h.Write("plugins/sentry-next/manifest.json", h.Read(file))
	h.InState("sentry-next", "failed")
	h.Call("vault/enter", nil).Fails("denied")
	h.Call("vault/info", nil).OK()
}

func TestGuardThatGuardsNothingOrOnlyFailsIsReported(t *testing.T) {
	t.Parallel()
	hooks := func(guard bool, event string, globs ...string) rig.M {
		return rig.M{"events": []rig.M{{"name": event, "tools": globs, "guard": guard}}}
	}
	h := rig.Start(t,
		rig.Plugin{Name: "a"},
		rig.Plugin{Name: "later", Manifest: rig.M{"lazy": true}},
		rig.Plugin{Name: "audit", Manifest: hooks(false, "on_tool_done", "*"), Code: "def on_tool_done(ctx, event): pass"},
		rig.Plugin{Name: "sentry", Manifest: hooks(true, "pre_tool_call", "a/info", "a/ifno", "b/*", "later/any"), Code: `
def pre_tool_call(ctx, event): event["args"]["path"]`})
	rig.Equal(t, "warnings", effectOf(h, "sentry").Warnings, []string{
		`its guard on "a/ifno" matches no tool, so it guards nothing there`, `its guard on "b/*" matches no tool, so it guards nothing there`,
	})
	rig.Contains(t, h.CLI("list"), `its guard on "a/ifno"`)

	for range 3 {
		h.Call("a/info", nil).Fails("plugin_fault")
	}
	h.InState("sentry", "degraded")
	rig.Contains(t, h.CLI("list"), "Calls are refused:", "sentry is degraded")
	h.Do("GET", "/readyz", nil).OK() // or any caller could take the host out of service
	h.Call("a/info", rig.M{"path": "x"}).OK()
	rig.Equal(t, "refusing after a success", effectOf(h, "sentry").Refusing, "")

	rig.Contains(t, h.CLI("disable", "audit", "--dry-run"), "without the hooks of audit: on_tool_done")
}
