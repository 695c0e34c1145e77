package dashboard_test

import (
	"github.com/plughost/plughost/e2e/internal/rig"
)

func taxAt(version, rate string) rig.Plugin {
	return rig.Plugin{
		Name: "tax", Version: version, Tools: []rig.M{{"name": "quote", "read_only": true, "parameters": rig.M{"type": "object"}}},
		Code: "import time\ndef quote(ctx, args): return {'total': args['net'] * " + rate + ", '<i>rate': " + rate + ", 'at': time.time()}",
	}
}

// showsSoon is shows, without the page's pause between readings.
func (b tab) showsSoon(selector, text string) {
	b.Helper()
	b.until(`document.querySelector(%q)?.textContent.includes(%q) || (i %% 10 || dispatchEvent(new Event("refresh")), false)`, selector, text)
}

func showsARollout(b tab) {
	h := rig.New(b.T, taxAt("1.0.0", "2"))
	h.Set("callers.vera", rig.M{"token": tokenOf("vera"), "role": "viewer"})
	h.Set("rollouts.tax", rig.M{"compare": 5, "canary": []int{10, 50}})
	h.Start()
	h.Call("tax/quote", rig.M{"net": 1000, "note": "<img src=x>\u202e"}).OK()
	h.Put(taxAt("2.0.0", "3"))

	b.open(h.URL)
	b.signInAs("vera")
	b.showsSoon("h1", "A candidate is held")
	b.shows("tbody", "2.0.0 held")
	b.pressIn(".alert", "tax")
	b.shows(".rollout", "held", "Share of tasks100%0%")
	b.count("#view button, .difference, [data-key=reason]", 0)

	b.signIn(h)
	b.visit("#/plugins/tax")
	b.shows(".difference[open]", `["<i>rate"] differs`, `"<img src=x>\u202e"`, "Serving2Candidate3")
	b.count("#view :is(img, i)", 0)
	b.shows(".noise code", "at")
	b.eval(`document.querySelector(".difference:not([open]) summary").focus()`)
	b.keys("\r")
	b.eval(`getSelection().selectAllChildren(document.querySelector(".difference + .difference dl > :last-child pre"))`)
	h.Call("tax/info", nil).OK()
	b.showsSoon("[data-key='tool info']", "info1")
	b.count(".difference[open]", 2)
	b.count("summary:focus", 1)
	rig.Equal(b, "the selection", b.eval("getSelection()"), "3000")
	b.fitsAPhone()

	b.pressIn("#view", "Promote")
	b.shows("dialog", "Promote tax 2.0.0", "overrules the hold", "10%, 50%")
	h.Put(taxAt("3.0.0", "4"))
	b.showsSoon("h1", "3.0.0 held")
	b.pressIn("dialog", "Promote")
	b.shows("dialog [role=alert]", "nothing was promoted", "is 3.0.0")
	b.pressIn("dialog", "Close")
	b.pressIn("#view", "Promote")
	b.pressIn("dialog", "Promote")
	b.shows("#toast", "tax 3.0.0 is active")

	h.Put(taxAt("4.0.0", "4"))
	b.showsSoon("h1", "4.0.0 canary at 10%")
	b.pressIn("#view", "Drop")
	b.shows("dialog", "drops the candidate 4.0.0")
	h.CLI("promote", "tax")
	b.pressIn("dialog", "Drop")
	b.shows("dialog [role=alert]", "nothing was dropped or rolled back")
	b.pressIn("dialog", "Close")

	h.Put(taxAt("5.0.0", "4"))
	b.showsSoon("h1", "5.0.0 canary at 10%")
	b.shows(".rollout", "Share of tasks90%10%", "Faults")
	b.shows("[aria-current=step]", "10%")
	stack := h.Status("tax").Stack()
	b.pressIn("#view", "Drop")
	b.fill("dialog input", "too slow\r")
	b.shows(".trouble", "pinned to 4.0.0", "too slow")
	b.count(".rollout", 0)
	rig.Equal(b, "the stack", h.Serving("tax", "4.0.0").Stack(), stack)
}
