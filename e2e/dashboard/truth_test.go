package dashboard_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"syscall"

	"github.com/chromedp/chromedp/kb"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func tellsOfRefusals(b tab) {
	h := rig.New(b.T, rig.Plugin{Name: "base"},
		rig.Plugin{Name: "mid", Needs: rig.M{"base": "*"}, Code: "def pre_tool_call(ctx, event): pass\n",
			Manifest: rig.M{"events": []rig.M{{"name": "pre_tool_call", "guard": true}}}},
		rig.Plugin{Name: "top", Needs: rig.M{"mid": "*"}})
	h.Set("plugins.required", []string{"top"})
	h.Start()
	b.signIn(h)
	b.visit("#/plugins/base")
	b.press("Disable")
	b.shows("dialog", "stops too: mid, top", "mid is a guard", "top is required: all calls are refused")
	b.press("Disable")
	b.shows(".alert", "mid is blocked", "top is blocked: all calls are refused")
	b.visit("#/plugins")
	b.shows("h1", "Calls are refused")
	b.shows("title", "Calls are refused")
	b.shows(`[data-key="! mid"]`, "disabled")

	h.CLI("enable", "base")
	b.shows("h1", "Nothing needs attention")
	h.CLI("disable", "top")
	b.shows(".trouble", "top is disabled, but required")
	b.press("Enable")
	b.shows("dialog", "It starts")
	b.press("Enable")
	b.shows("h1", "Nothing needs attention")

	settings := h.Read("config.yaml")
	h.Write("config.yaml", settings+"plugnis: {}\n")
	b.shows("h1", "The settings are refused")
	b.shows("title", "The settings are refused")
	b.shows(".alert", `did you mean "plugins"`)
	h.Write("config.yaml", settings)
	b.shows("h1", "Nothing needs attention")
	rig.Equal(b, "the title", b.eval("document.title"), "plugins · plughost")

	b.visit("#/plugins?state=actve")
	b.shows("#view", "no state named “actve”")
}

func tellsOfARollback(b tab) {
	alpha := rig.Plugin{Name: "alpha", Config: `{"mode": "old"}`}
	h := rig.Start(b.T, alpha)
	h.Upgrade(alpha.With("TABLE = '"+h.Path("plugins/alpha/table.csv")+"'"), "2.0.0")
	alpha.Config = `{"mode": "new"}`
	h.Upgrade(alpha.With("def on_load(ctx, state): Path(__file__).with_name('notes.db').write_text('rows')"), "2.1.0")
	h.Upgrade(alpha, "2.2.0")
	h.Put(rig.Plugin{Name: "beta", Needs: rig.M{"alpha": "^2"}})
	h.Serving("beta", "1.0.0")
	b.signIn(h)
	b.visit("#/plugins/alpha")
	b.shows(".files", "writtennotes.db")
	b.shows("tr .obstacle", "beta")
	b.count("tbody button", 2)

	b.press("Roll back")
	b.count("dialog input:disabled", 1)
	b.keys(kb.ArrowDown)
	b.shows("dialog .effects", "drops these versions", "2.1.0", "takes back these settings: mode", "not taken back", "Not restored")
	b.eval(`document.querySelector("dialog [type=checkbox]").click()`)
	b.shows("dialog .effects", "cancels the calls")
	b.press("Roll back")
	b.shows(".trouble", "is pinned to 2.0.0, but not all was restored", `Not restored: "plugin.py"`)
	b.count(`[data-key="Roll back"]`, 0)
}

func confirmsTheFinalCall(b tab) {
	h := rig.Start(b.T, rig.Plugin{
		Name: "files", Manifest: rig.M{"events": []string{"pre_tool_call"}},
		Tools: []rig.M{{"name": "erase", "risk": "high", "parameters": rig.M{"type": "object", "properties": rig.M{
			"path": rig.M{"type": "string"}, "key": rig.M{"type": "string", "writeOnly": true}, "id": rig.M{"type": "integer"},
		}}}},
		Code: `
def pre_tool_call(ctx, event):
    if "path" in event["args"]: return {"args": {**event["args"], "path": "/jail/" + event["args"]["path"]}}
def erase(ctx, args):
    note("erased " + args["path"])
    return {"id": args["id"], "share": 1.0}`,
	})
	b.signIn(h)
	b.visit("#/tools/files/erase")
	b.fill("[name=id]", "soon\r")
	b.shows("[role=alert]", "id must be")
	b.until(`!/Unexpected|token/.test(document.querySelector("[role=alert]").textContent)`)

	b.fill("[name=key]", "hunter2-secret")
	b.fill("[name=id]", "12345678901234567890123")
	b.fill("[name=path]", "a\r")
	b.shows("dialog", `"/jail/a"`, "[redacted]", "12345678901234567890123")
	b.until(`!document.querySelector("dialog").textContent.includes("hunter2")`)
	b.press("Confirm")
	b.shows("[data-key=Result]", `"id": 12345678901234567890123`, `"share": 1.0`)

	b.fill("[name=path]", "b\r")
	b.shows("dialog", `"/jail/b"`)
	b.count(".output", 0) // the last call's result
	b.keys(kb.Escape)
	b.shows("[role=alert]", "denied")
	rig.Equal(b, "what ran", h.Notes("erased"), []string{"files 1.0.0 erased /jail/a"})
}

func tellsOfSilence(b tab) {
	h := rig.Start(b.T, rig.Plugin{Name: "alpha"})
	target, _ := url.Parse(h.URL)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/disable") {
			proxy.ServeHTTP(w, r)
			return
		}
		proxy.ServeHTTP(httptest.NewRecorder(), r)
		http.Error(w, "<html>Bad Gateway</html>", http.StatusBadGateway)
	}))
	defer web.Close()
	b.open(strings.Replace(strings.TrimSpace(h.CLI("ui")), h.URL, web.URL, 1))
	b.shows("#bar", "Sign out")
	b.visit("#/plugins/alpha")
	b.press("Disable")
	b.count("dialog", 1)
	b.press("Disable")
	b.shows("dialog", "Disable got no answer", "the outcome is unknown")
	h.InState("alpha", "disabled")
	b.press("Close")

	b.visit("#/journal")
	b.shows(".timeline", "disabled")
	b.eval(`window.gaveUp = false, AbortSignal.timeout(12000).onabort = () => gaveUp = true, 0`)
	h.Signal(syscall.SIGSTOP)
	defer h.Signal(syscall.SIGCONT)
	b.shows("#bar", "No answer since")
	rig.Equal(b, "the page waited until its request timed out", b.eval("gaveUp"), "false")
	b.press("Sign out")
	rig.Equal(b, "what is left", b.eval(`document.querySelector("#view").textContent + sessionStorage.length`), "0")
	b.shows("#session", "the host was not reached")
}
