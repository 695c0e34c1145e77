package dashboard_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"strconv"
	"time"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/server"
)

func tokenOf(caller string) string { return "the-token-of-" + caller + "-0123456789" }

// bank has a risky tool, and a secret in its config.
func bank() rig.Plugin {
	return rig.Plugin{
		Name: "bank", Config: `{"ttl": 600, "key": "hunter2-secret"}`, Live: true,
		Manifest: rig.M{"config_schema": rig.M{"properties": rig.M{"ttl": rig.M{"type": "integer"}, "key": rig.M{"writeOnly": true}}}},
		Tools:    []rig.M{{"name": "pay", "risk": "high", "parameters": rig.M{"type": "object", "properties": rig.M{"account": rig.M{"type": "integer"}}}}},
		Code:     "def pay(ctx, args): return {'paid': args['account']}",
	}
}

// startTeam starts a host with a caller of each role.
func startTeam(b tab, plugins ...rig.Plugin) *rig.Host {
	h := rig.New(b.T, plugins...)
	for name, role := range map[string]string{"billing": "caller", "vera": "viewer", "oncall": "approver", "ada": "admin"} {
		h.Set("callers."+name, rig.M{"token": tokenOf(name), "role": role})
	}
	h.Start()
	return h
}

// signInAs pastes a caller's token.
func (b tab) signInAs(caller string) {
	b.Helper()
	b.count(".access button", 1)
	if b.eval("sessionStorage.length") != "0" {
		b.pressIn(".access", "Sign out")
	}
	b.pressIn(".access", "Sign in")
	b.paste("dialog input", tokenOf(caller))
	b.keys("\r")
	b.shows(".who", caller)
}

// askToPay makes a risky call as billing, and returns the selector of its request.
func askToPay(b tab, h *rig.Host, args rig.M) string {
	b.Helper()
	var answer struct{ Approval struct{ ID string } }
	reply := h.DoAs(tokenOf("billing"), "POST", "/v1/tools/bank/pay", args)
	reply.Fails("confirmation_required")
	b.must(json.Unmarshal([]byte(reply.Body), &answer))
	return fmt.Sprintf(".request[data-key=%q]", answer.Approval.ID)
}

func (b tab) texts(selector string) string {
	b.Helper()
	return b.eval(fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.textContent)", selector))
}

func fitsTheRole(b tab) {
	h := startTeam(b, bank())
	h.Upgrade(bank(), "2.0.0")
	askToPay(b, h, rig.M{"account": 1})
	locked := func() {
		b.Helper()
		b.shows("#view", "Sign in to see this host")
		b.count("nav", 0)
		rig.Lacks(b, b.eval("document.documentElement.textContent"), "bank", "billing")
	}
	b.open(h.URL + "/#/approvals")
	locked()
	b.press("Sign in")
	b.paste("dialog input", tokenOf("billing"))
	b.keys("\r")
	b.shows("[role=alert]", "the token of billing", "can only call tools", "viewer, approver or admin")
	b.press("Close")

	for _, c := range []struct{ caller, role, approvals, plugin, config, tool string }{
		{"ada", "admin", "Deny,Approve", "Roll back,Reload,Disable,Roll back", "Save,Discard edits", "Call"},
		{"oncall", "approver", "Deny,Approve", "", "", ""},
		{"vera", "viewer", "", "", "", ""},
	} {
		b.signInAs(c.caller)
		b.shows(".who", c.role)
		for _, page := range []struct{ place, text, controls, want string }{
			{"#/approvals", "billing asks to call bank/pay", "#view button", c.approvals},
			{"#/plugins/bank", "Versions", "#view button", c.plugin},
			{"#/tools/bank/pay", "account", "#view button", c.tool},
			{"#/plugins/bank/config", "600", ".panel button", c.config},
		} {
			b.visit(page.place)
			b.shows("#view", page.text)
			rig.Equal(b, "the controls of "+c.role+" at "+page.place, b.texts(page.controls), page.want)
		}
		rig.Lacks(b, b.eval("document.body.innerHTML"), "hunter2")
	}

	b.visit("#/approvals")
	h.Set("callers.vera", rig.M{"token": tokenOf("another"), "role": "viewer"})
	b.shows("#session", "Your sign-in has ended")
	locked()
	rig.Equal(b, "the passes that it keeps", b.eval("sessionStorage.length"), "0")
}

func answersApprovals(b tab) {
	h := startTeam(b, bank())
	exact := rig.M{"account": json.Number("12345678901234567890123"), "to": "a\u202eb\u200b\u0085\U000e0041c\x1b <b id=planted>"}
	first, second, third := askToPay(b, h, rig.M{"account": 1}), askToPay(b, h, rig.M{"account": 2}), askToPay(b, h, exact)
	b.open(h.URL + "/#/approvals")
	b.signInAs("oncall")
	b.shows(third, "billing asks to call bank/pay", "high risk", "Expires", `"account": 12345678901234567890123`,
		`"a\u202eb\u200b\u0085\udb40\udc41c\u001b <b id=planted>"`)
	b.shows("nav .tag", "3")

	// Under a pointer that rests on the third, the first is answered and used, the second
	// is denied, a fourth arrives and the host raises an alert.
	centre := func(axis, size string) float64 {
		at, err := strconv.ParseFloat(b.eval(fmt.Sprintf("(r => r.%s + r.%s / 2)(document.querySelector(%q).getBoundingClientRect())", axis, size, third+" .primary")), 64)
		b.must(err)
		return at
	}
	x, y := centre("x", "width"), centre("y", "height")
	var queue struct{ Approvals []inspect.Approval }
	h.Do("GET", "/v1/approvals", nil).Decode(&queue)
	h.CLI("approve", queue.Approvals[0].ID)
	h.DoAs(tokenOf("billing"), "POST", "/v1/tools/bank/pay", rig.M{"account": 1}).OK()
	b.pressIn(second, "Deny")
	fourth, settings := askToPay(b, h, rig.M{"account": 4}), h.Read("config.yaml")
	h.Write("config.yaml", settings+"plugnis: {}\n")
	b.shows(".alert", "The settings are refused")
	b.count(fourth, 1)
	b.count(first+".settled", 1)
	b.shows(second, "Denied by oncall")
	rig.Equal(b, "where the button is", [2]float64{centre("x", "width"), centre("y", "height")}, [2]float64{x, y})
	b.click(x, y)
	b.shows(third, "Approved by oncall")
	b.shows("nav .tag", "1")
	rig.Contains(b, h.DoAs(tokenOf("billing"), "POST", "/v1/tools/bank/pay", exact).Body, `"paid":12345678901234567890123`)
	h.DoAs(tokenOf("billing"), "POST", "/v1/tools/bank/pay", rig.M{"account": 2}).Fails("denied", "oncall")
	b.fitsAPhone()

	b.signInAs("ada")
	b.visit("#/tools/bank/pay")
	b.fill("[name=account]", "9007199254740993\r")
	b.shows(".notice", "The call waits for an approver")
	h.DoAs(tokenOf("oncall"), "POST", "/v1/approvals/"+b.texts(".notice a"), rig.M{"approve": true}).OK()
	b.shows(".notice", "Approved by oncall")
	b.fill("[name=account]", "5") // what runs is what was approved, and not what the form holds now
	b.press("Run the approved call")
	b.shows("[data-key=Result]", `"paid": 9007199254740993`)

	b.press("Call")
	b.shows(".notice", "The call waits for an approver")
	b.press(b.texts(".notice a"))
	b.shows(".request", "ada asks")
	rig.Equal(b, "what she can do about her own", b.texts(".request button"), "Withdraw")
}

func endsWithThePass(b tab) {
	h, err := host.New(host.Options{Settings: host.Settings{Dirs: []string{b.TempDir()}, ManualScan: true}})
	b.must(err)
	defer h.Close(context.Background())
	// On a busy machine a pass can expire before the page is drawn. The next then lasts longer.
	signsIn := func(lifetime time.Duration) bool {
		web := httptest.NewServer(server.New(h, server.Options{Tokens: []string{"the-token"}, PassLifetime: lifetime}))
		b.Cleanup(web.Close)
		b.open(web.URL)
		b.press("Sign in")
		b.fill("dialog input", "the-token\r")
		b.until(`document.querySelector("h1, #session p")`)
		return b.texts("h1") == "No plugins yet"
	}
	for lifetime := time.Second; !signsIn(lifetime); lifetime *= 2 {
		if lifetime > rig.Patience {
			b.Fatal("no pass let the page in")
		}
	}
	b.shows("#session", "Your sign-in has ended", "expired")
	b.shows("#view", "Sign in to see this host")
	b.count("h1, nav, .who", 0)
	rig.Equal(b, "the passes that it keeps", b.eval("sessionStorage.length"), "0")
}
