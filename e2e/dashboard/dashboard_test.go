package dashboard_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/plughost/plughost/e2e/internal/rig"
)

type testCase struct {
	name string
	test func(tab)
}

// forms are the cases that each browser runs.
func forms() []testCase {
	return []testCase{
		{"a refused and an accepted config", editsConfig},
		{"a save changes only what was edited", savesOnlyTheEdits},
		{"a confirmation, and exact numbers", confirmsTheFinalCall},
	}
}

// runCases runs the cases in one browser, each with its own host.
func runCases(t *testing.T, in browser, cases []testCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { useTab(t, in, c.test) })
	}
}

func TestFirefox(t *testing.T) {
	t.Parallel()
	runCases(t, startFirefox(t), forms())
}

func TestChromium(t *testing.T) {
	t.Parallel()
	runCases(t, startChromium(t), append(forms(), []testCase{
		{"a link signs in once", signsIn},
		{"it follows the host", followsTheHost},
		{"rollback, reload, disable and enable", changesAPlugin},
		{"a tool and its trace", triesATool},
		{"refused calls and settings", tellsOfRefusals},
		{"what a rollback discards", tellsOfARollback},
		{"a rollout, Promote and Drop", showsARollout},
		{"a hung host, and a lost answer", tellsOfSilence},
		{"markup stays text, and fits a phone", showsMarkupAsText},
		{"each role has its own controls, until it is revoked", fitsTheRole},
		{"approvals stay in their place", answersApprovals},
		{"a pass expires", endsWithThePass},
		{"calls, their chart and the journal", searchesTheHistory},
		{"nginx with TLS in front", worksBehindNginx},
		{"a fleet behind a balancer", showsAFleetThroughABalancer},
		{"1,000 plugins below a prefix", handlesManyBelowAPrefix},
	}...))
}

func signsIn(b tab) {
	h := rig.Start(b.T, rig.Plugin{Name: "alpha"})
	b.open(h.URL)
	b.shows("body", "alpha", "Read only", "plughost ui")
	b.visit("#/plugins/alpha/log")
	b.shows("#view", "Sign in to read the log")

	link := strings.TrimSpace(h.CLI("ui"))
	b.eval(fmt.Sprintf("location.href = %q", link))
	b.shows("#bar", "Sign out")
	rig.Equal(b, "the address", b.eval("location.href"), h.URL+"/#/plugins/alpha/log")
	pass := b.eval("Object.values(sessionStorage)")
	_, code, _ := strings.Cut(link, "#code=")
	if strings.Contains(link+pass, h.Token) || strings.Contains(h.Log(), code) || strings.Contains(h.Log(), pass) {
		b.Error("the token reached the browser, or the code or the pass reached the log")
	}
	h.DoAs(pass, "GET", "/v1/journal", nil).OK()

	b.press("Sign out")
	b.shows("#view", "Sign in to read the log")
	b.shows("#bar button:focus", "Sign in")
	h.Until("the pass has ended", func() bool { return h.DoAs(pass, "GET", "/v1/journal", nil).Status == http.StatusUnauthorized })
	b.eval(fmt.Sprintf("location.href = %q", link))
	b.shows("dialog", "has been used")
	b.eval(fmt.Sprintf("location.href = %q", strings.TrimSpace(h.CLI("ui"))))
	b.shows("#view", "It has logged nothing")
	b.count("dialog", 0)

	b.press("Sign out")
	b.press("Use a token")
	b.fill("dialog input", h.Token+"\u2026\r")
	b.shows("[role=alert]", "Copy it again")
	b.fill("dialog input", h.Token+"\r")
	b.shows("#view:focus", "It has logged nothing")
}

func followsTheHost(b tab) {
	alpha := rig.Plugin{Name: "alpha"}
	h := rig.Start(b.T, alpha)
	b.signIn(h)
	b.shows("h1", "Nothing needs attention")
	b.filter("alp")

	h.Put(alpha.At("2.0.0"))
	b.shows("tbody", "2.0.0")
	h.Put(alpha.At("3.0.0").With("def broken(:"), rig.Plugin{Name: "beta", Needs: rig.M{"alpha": "^2", "absent": "^1"}})
	b.shows(".trouble", "alpha still serves 2.0.0", "SyntaxError", "beta is waiting to start")
	b.shows("title", "(2)")
	b.count("tbody tr", 1)
	rig.Equal(b, "the filter, which has kept the focus", b.eval("document.activeElement.value"), "alp")
	b.press("plugins")
	b.count("tbody tr", 2)
	b.until(`document.querySelector("input").value === ""`)

	b.visit("#/graph")
	b.count(".arrow", 2)
	b.shows(".node.missing", "absent")
	b.visit("#/journal")
	b.shows(".timeline", "a change was refused", "blocked")

	h.Stop()
	b.shows("#bar", "No answer since")
	h.Start("--listen", strings.TrimPrefix(h.URL, "http://"))
	b.shows("#view", "Sign in to read the journal")
}

func changesAPlugin(b tab) {
	alpha := rig.Plugin{Name: "alpha"}
	h := rig.Start(b.T, alpha, rig.Plugin{Name: "beta", Needs: rig.M{"alpha": "*"}})
	h.Write("plugins/alpha/notes.txt", "only in the second version")
	h.Await("alpha", "has a history", func(s rig.Status) bool { return len(s.History) == 1 })
	h.Upgrade(alpha, "2.0.0")
	oldest := h.Status("alpha").History[1].Digest
	b.signIn(h)
	b.press("alpha")

	b.shows("h1", "alpha 2.0.0")
	b.press("Roll back")
	b.shows("dialog .files", "addednotes.txt")
	b.keys(kb.ArrowDown)
	b.until(`/changedplugin.py/.test(document.querySelector(".files").textContent) && !document.body.textContent.includes("notes.txt")`)
	b.press("Roll back")
	b.shows(".trouble", "is pinned to 1.0.0")
	rig.Equal(b, "the digest", h.Status("alpha").Digest, oldest)
	rig.Equal(b, "the version that answers", h.Info("alpha").Version, "1.0.0")

	confirm := func(verb, warning, result string) {
		b.Helper()
		b.count("dialog", 0)
		b.press(verb)
		b.shows("dialog", warning)
		b.press(verb)
		b.shows("h1", result)
	}
	confirm("Reload", "undoes the rollback", "2.0.0 active")
	confirm("Disable", "stops too: beta", "disabled")
	h.InState("beta", "blocked")
	confirm("Enable", "It starts", "active")
	h.Serving("beta", "1.0.0")
}

func editsConfig(b tab) {
	h := rig.Start(b.T, rig.Plugin{
		Name: "alpha", Live: true, Config: `{"key": "hunter2-secret", "id": 9007199254740993, "unlisted": [1]}`,
		Manifest: rig.M{"config_schema": json.RawMessage(`{"type": "object", "properties": {
			"ttl": {"type": "integer", "minimum": 60, "default": 300}, "key": {"type": "string", "writeOnly": true},
			"id": {"type": "integer"}, "mode": {"enum": ["fast", "safe"]}, "refuse": {"type": "boolean"},
			"proxy": {"type": "object", "properties": {"url": {"type": "string"}}}}}`)},
	})
	b.signIn(h)
	b.visit("#/plugins/alpha/config")
	saved := h.Read("plugins/alpha/config.json")
	b.fill("[name=ttl]", "5\r")
	b.shows("[role=alert]", "not saved", "ttl", "60")
	b.fill("[name=ttl]", "soon\r")
	b.shows("[role=alert]", "ttl must be of type integer")
	rig.Equal(b, "config.json", h.Read("plugins/alpha/config.json"), saved)
	if strings.Contains(b.eval(`document.body.innerHTML + document.querySelector("[name=key]").value`), "hunter2") {
		b.Error("the secret is in the page")
	}

	b.fill("[name=ttl]", "90")
	b.fill("[name=url]", "socks")
	h.Edit("plugins/alpha/config.json", `"unlisted"`, `"mode": "safe", "unlisted"`) // someone else, meanwhile
	h.Configured("alpha", "mode", "safe")
	b.press("Save")
	b.shows("#toast", "in force")
	config := h.Configured("alpha", "ttl", 90.0).Config
	rig.Equal(b, "the rest", fmt.Sprint(config["mode"], config["unlisted"], config["proxy"]), "safe[1] map[url:socks]")
	rig.Contains(b, h.Read("plugins/alpha/config.json"), `{"key": "hunter2-secret", `, "9007199254740993")

	b.until(`document.querySelector("[name=mode]").value === '"safe"'`)
	b.eval(`document.querySelector("[name=refuse]").focus()`)
	b.keys("t")
	b.press("Save")
	b.shows("[role=alert]", "not saved")
	b.press("Discard edits")
	b.count("[role=alert]", 0)
	rig.Equal(b, "what the plugin refused", h.Info("alpha").Config["refuse"], nil)
}

func triesATool(b tab) {
	hook := func(name string, priority int) rig.Plugin {
		return rig.Plugin{Name: name, Manifest: rig.M{"events": []string{"pre_tool_call"}, "priority": priority},
			Code: "import plughost\ndef pre_tool_call(ctx, event):\n    if event['args'].get('city') == 'Atlantis': raise plughost.Deny('it sank')\n"}
	}
	h := rig.Start(b.T, hook("a-late", 1), hook("b-early", 2), rig.Plugin{
		Name: "map", Code: "def erase(ctx, args): return {'erased': args['city']}\n",
		Tools: []rig.M{{"name": "erase", "risk": "high", "parameters": rig.M{"type": "object", "properties": rig.M{"city": rig.M{"type": "string"}}}}},
	})
	b.signIn(h)
	b.visit("#/events")
	rig.Equal(b, "the chain", b.eval(`[...document.querySelectorAll("[data-key=pre_tool_call] a")].map(a => a.text)`), "b-early,a-late")

	b.visit("#/tools?q=erase")
	b.press("map/erase")
	b.fill("[name=city]", "Atlantis\r")
	b.shows("[role=alert]", "denied · b-early", "it sank")
	b.fill("[name=city]", "Oslo\r")
	b.shows("dialog", "needs your confirmation", "Oslo")
	b.press("Confirm")
	b.shows("[data-key=Result]", `"erased": "Oslo"`)
	b.shows("[data-key=Trace]", "b-early 1.0.0passed", "a-late 1.0.0passed")
	b.visit("#/plugins/map")
	b.shows(`[data-key="tool erase"] td:nth-child(2)`, "1")
}

func showsMarkupAsText(b tab) {
	const markup = `<img src=x onerror=alert(1)><b id=planted>`
	long := markup + strings.Repeat("W", 200)
	h := rig.Start(b.T,
		rig.Plugin{Name: "broken", Code: fmt.Sprintf("raise RuntimeError(%q)\n", long)},
		rig.Plugin{
			Name: "noisy", Code: fmt.Sprintf("def on_load(ctx, state): ctx.log.info(%q)\ndef shout(ctx, args): return %[1]q\n", long),
			Tools:    []rig.M{{"name": "shout", "description": long}},
			Manifest: rig.M{"description": long, "config_schema": rig.M{"properties": rig.M{long: rig.M{"description": long, "enum": []string{long}}}}},
		})
	b.signIn(h)
	b.resize(360, 740)
	for _, place := range []struct{ page, selector string }{
		{"#/plugins", ".trouble pre"}, {"#/plugins", "[data-key=noisy]"}, {"#/plugins/broken", ".trouble"},
		{"#/plugins/noisy", ".heading"}, {"#/plugins/noisy/log", ".log"}, {"#/plugins/noisy/config", "label"},
		{"#/journal", ".reason"}, {"#/tools", "tbody"}, {"#/tools/noisy/shout", ".output"},
	} {
		b.visit(place.page)
		if place.selector == ".output" {
			b.press("Call")
		}
		b.shows(place.selector, markup)
		b.count("#planted, #view img", 0)
		rig.Equal(b, place.page+" scrolls sideways", b.eval("document.documentElement.scrollWidth > innerWidth"), "false")
	}

	background := func(scheme string) string {
		b.prefer(scheme)
		return b.eval("getComputedStyle(document.documentElement).backgroundColor")
	}
	if light := background("light"); light == background("dark") {
		b.Errorf("light and dark are both %s", light)
	}
}
