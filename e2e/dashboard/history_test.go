package dashboard_test

import (
	"github.com/chromedp/chromedp/kb"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func searchesTheHistory(b tab) {
	crm := rig.Plugin{Name: "crm"}
	h := startTeam(b, crm, rig.Plugin{Name: "idle", Manifest: rig.M{"lazy": true}})
	h.Call("crm/crash", nil).Fails("plugin_fault")
	h.Serving("crm", "1.0.0")
	h.Upgrade(crm, "2.0.0")
	h.DoAs(tokenOf("ada"), "POST", "/v1/plugins/crm/rollback", rig.M{}).OK()
	h.Restart() // the page reads what has lasted
	for range 60 {
		h.DoAs(tokenOf("billing"), "POST", "/v1/tools/crm/info", rig.M{}).OK()
	}
	h.DoAs(tokenOf("ada"), "POST", "/v1/tools/crm/%E2%80%AEofni", rig.M{}).Fails("not_found")

	b.open(h.URL + "/#/plugins/crm")
	b.signInAs("vera")
	b.shows(".trouble", "is pinned to 1.0.0", "by ada")

	b.visit("#/calls")
	b.count(".calls tbody tr", 50)
	b.shows(".calls tbody tr:first-child", "ada", `crm/\u202eofni`, "not_found")
	b.shows(".caption", "62 calls", "2, 3.2% of calls", "p95")
	b.shows(".key", "1 deployed", "1 rolled back", "1 crashed")
	b.pressIn(".calls", "Older")
	b.count(".calls tbody tr", 12)
	b.shows(".calls tbody tr:last-child", "crm/crash", "plugin_fault")
	b.pressIn(".calls", "Newer")
	b.count(".calls tbody tr", 50)
	b.fitsAPhone()

	b.eval(`document.querySelector("[role=slider]").focus()`)
	b.keys(kb.Home)
	b.count(`[aria-valuenow="0"]`, 1)
	b.keys(kb.Escape + kb.PageUp)
	b.shows(".chart footer", "crm rolled back to 1.0.0 by ada")
	b.until(`document.activeElement.ariaValueText.includes("rolled back")`)
	b.keys("\r")
	b.until(`/since=.*until=/.test(location.hash) && document.querySelector("[aria-label=Time]").value === "other"`)
	b.shows(".key", "1 rolled back")

	b.visit("#/calls?since=1h")
	b.filter("billing")
	b.shows(".caption", "60 calls")
	b.fill("[aria-label^=Tool]", "crm/[")
	b.shows("[role=alert]", "glob")
	b.fill("[aria-label^=Tool]", "crm/c*")
	b.shows(".calls", "No call matches")
	rig.Equal(b, "the address", b.eval("location.hash"), "#/calls?since=1h&caller=billing&tool=crm%2Fc*")
	b.visit("#/calls?tool=crm/*")
	b.count(".calls tbody tr", 50)
	b.eval(`document.querySelector("[aria-label=Outcome]").focus()`)
	b.keys(kb.ArrowDown) // any error
	b.count(".calls tbody tr", 2)
	b.visit("#/calls?until=1h")
	b.shows(".calls", "No call matches")
	rig.Equal(b, "the outcome in the menu", b.eval(`document.querySelector("[aria-label=Outcome]").value`), "")

	for range 25 {
		h.Do("POST", "/v1/plugins/idle/disable", nil).OK()
		h.Do("POST", "/v1/plugins/idle/enable", nil).OK()
	}
	b.visit("#/journal")
	b.count(".timeline time", 50)
	b.count(".alarming", 0)
	b.pressIn(".panel footer", "Older")
	b.shows(".alarming", "crashed", "rolled back by ada")
	b.filter("ADA rolled_back")
	b.count(".timeline time", 1)
	b.shows(".alarming", "crm 1.0.0 active rolled back by ada")

	h.Remove(".plughost/history.db")
	h.Info("crm")
	b.visit("#/journal?outcome=crashed,rolled_back,gap")
	b.shows(".alarming .tag", "gap")
}
