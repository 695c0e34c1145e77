package state

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/inspect"
)

const (
	annToken = "the-token-of-ann-who-calls"
	patToken = "the-token-of-pat-who-is-admin"
)

// desk is a probe with a risky tool that waits at a gate, and one that ends its process.
func desk() rig.Plugin {
	return rig.Plugin{Name: "desk", Live: true, Config: "{}", Tools: []M{{"name": "erase", "risk": "high"}, {"name": "die"}}, Code: `
erase = hold
def die(ctx, args):
    os._exit(3)`}
}

func nameCallers(h *rig.Host) {
	h.Set("callers.ann", M{"token": annToken})
	h.Set("callers.pat", M{"token": patToken, "role": "admin"})
}

// records returns the calls that a query selects, as "caller tool version outcome approved_by".
func records(h *rig.Host, query string) (lines []string) {
	var page inspect.CallPage
	h.Do("GET", "/v1/calls?"+query, nil).Decode(&page)
	for _, c := range page.Calls {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(c.Caller, c.Tool, c.Version, c.Outcome, c.ApprovedBy)), " "))
	}
	return lines
}

// entries returns those that a query selects, as "version state outcome by".
func entries(h *rig.Host, query string) (lines []string) {
	var page inspect.JournalPage
	h.Do("GET", "/v1/journal?"+query, nil).Decode(&page)
	for _, e := range page.Entries {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(e.Version, e.State, e.Outcome, e.By)), " "))
	}
	return lines
}

func askApproval(h *rig.Host, args M) string {
	var refusal struct{ Approval struct{ ID string } }
	reply := h.DoAs(annToken, "POST", "/v1/tools/desk/erase", args)
	reply.Fails("confirmation_required")
	_ = json.Unmarshal([]byte(reply.Body), &refusal)
	return refusal.Approval.ID
}

func TestRecordsAndApprovalsOutlastAKill(t *testing.T) {
	t.Parallel()
	h := rig.New(t, desk())
	nameCallers(h)
	h.Start()
	for range 3 {
		h.DoAs(annToken, "POST", "/v1/tools/info", M{"note": "an argument"}).OK()
	}
	h.DoAs(annToken, "POST", "/v1/tools/"+patToken+strings.Repeat("é", 500), nil).Fails("not_found")
	args := M{"gate": "never"}
	id := askApproval(h, args)
	before := records(h, "")
	rig.Equal(t, "the records", before, append(slices.Repeat([]string{"ann desk/info 1.0.0 ok"}, 3),
		"ann [redacted]"+strings.Repeat("é", 59)+"… not_found", "ann desk/erase 1.0.0 confirmation_required"))

	h.Kill()
	h.Start()
	h.DoAs(patToken, "POST", "/v1/approvals/"+id, M{"approve": true}).OK()
	running := rig.Go(func() rig.Reply { return h.DoAs(annToken, "POST", "/v1/tools/desk/erase", args) })
	h.Reached("never")
	h.Kill()
	running.Wait()
	h.Start()
	rig.Equal(t, "after the kills", records(h, ""), append(before, "ann desk/erase 1.0.0 unknown pat"))
	rig.Equal(t, "the approval is used up", askApproval(h, args) != id, true)
	rig.Contains(t, h.CLI("calls", "--tool", "erase", "--outcome", "unknown", "--since", "2020-01-31"), "ann", "desk/erase", "approved by pat")
	rig.Equal(t, "the newest two", strings.Count(h.CLI("calls", "--json", "-n", "2"), `"desk/erase"`), 2)
	rig.Lacks(t, h.Read(".plughost/history.db")+h.Read(".plughost/history.db-wal"), "an argument", patToken)

	h.Set("history.keep", "1s")
	h.Until("the records expire", func() bool { return records(h, "") == nil })
}

func TestTheJournalSaysWhoAndAPinWhy(t *testing.T) {
	t.Parallel()
	h := rig.New(t, desk())
	nameCallers(h)
	h.Start()
	asPat := func(method, action string, body any) { h.DoAs(patToken, method, "/v1/plugins/desk/"+action, body).OK() }
	pin := func() inspect.Pin {
		var status inspect.Status
		h.Do("GET", "/v1/plugins/desk", nil).Decode(&status)
		return status.Pin
	}
	asPat("PUT", "config", M{"a": 1})
	h.DoAs(patToken, "PUT", "/v1/plugins/desk/config", M{"refuse": true}).Fails("invalid")
	h.Write("plugins/desk/config.json", `{"a": 2}`)
	h.Configured("desk", "a", 2.0)
	h.Upgrade(desk(), "2.0.0")
	asPat("POST", "rollback", M{"reason": "wrong\ntotals"})
	asPat("POST", "disable", nil)
	asPat("PUT", "config", M{"a": 3})
	h.CLI("enable", "desk")
	h.Restart()
	rig.Equal(t, "the pin", []string{pin().Reason, pin().By}, []string{"it was rolled back from 2.0.0 to 1.0.0: wrong totals", "pat"})

	asPat("POST", "reload", nil)
	rig.Equal(t, "no pin", pin(), inspect.Pin{})
	h.Call("desk/die", nil)
	h.Await("desk", "is rolled back", func(s rig.Status) bool { return s.Pinned && s.State == "active" })
	h.Restart()
	rig.Contains(t, h.CLI("show", "desk"), "version 2.0.0 failed its probation", "exit status 3", "the host, at")
	rig.Equal(t, "the outcomes", entries(h, "outcome=replaced,reconfigured,rolled_back,refused,crashed"), []string{
		"1.0.0 active reconfigured pat", "1.0.0 active refused pat", "1.0.0 active reconfigured", "2.0.0 active replaced",
		"1.0.0 active rolled_back pat", "2.0.0 active replaced pat", "2.0.0 stopping crashed", "1.0.0 active rolled_back",
	})
	rig.Equal(t, "who disabled it", entries(h, "search=disabled+by+command")[4:], []string{"1.0.0 disabled pat"})
	rig.Equal(t, "who edited it then", entries(h, "search=edited"), []string{"1.0.0 disabled pat"})
	rig.Equal(t, "who enabled it", entries(h, "search=admin"), []string{"1.0.0 starting admin", "1.0.0 active admin"})
	rig.Contains(t, h.CLI("journal", "--search", "rolled pat", "--until", "0s"), "it was rolled back", "(by pat)")

	h.Stop()
	h.Put(desk().At("3.0.0"))
	h.Start()
	rig.Equal(t, "a deployment while the host was down", entries(h, "outcome=replaced&last=1"), []string{"3.0.0 active replaced"})
}

// If this fails, users' history no longer opens. Mend the program, not the fixture.
func TestHistoryOfSchema1Opens(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	fixture := filepath.Join(rig.Root(), "testdata", "state-history-v1")
	must(t, os.CopyFS(h.Path(".plughost"), os.DirFS(fixture+"/state")))
	must(t, os.CopyFS(h.Path("plugins"), os.DirFS(fixture+"/plugins")))
	nameCallers(h)
	h.Set("history.keep", "36500d")
	h.Start()
	rig.Equal(t, "the packed calls", len(records(h, "caller=ann&tool=desk/tell&limit=5000")), 2100)
	rig.Equal(t, "the risky ones", records(h, "tool=erase"), []string{
		"ann desk/erase 1.0.0 confirmation_required", "ann desk/erase 1.0.0 confirmation_required", "ann desk/erase 1.0.0 unknown pat",
	})
	rig.Equal(t, "the rollback", entries(h, "outcome=rolled_back"), []string{"1.0.0 active rolled_back pat"})
	rig.Equal(t, "gaps", entries(h, "outcome=gap"), nil)
	rig.Contains(t, h.CLI("show", "desk"), "it was rolled back from 2.0.0 to 1.0.0", "pat, at")
	rig.Contains(t, h.CLI("approvals"), "desk/erase", `"path"`)
}
