package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// firstBlock returns the first code of a language on a page of the manual.
func firstBlock(t *testing.T, page, language string) string {
	text, err := os.ReadFile(filepath.Join(rig.Root(), "docs", page))
	if err != nil {
		t.Fatal(err)
	}
	return regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(string(text))[1]
}

func TestTheManualsTeamGetsAnApprovalThatOutlastsKills(t *testing.T) {
	t.Parallel()
	const billing, oncall = "the-token-of-billing", "test" // the manual has the digest of that
	h := rig.New(t, rig.Plugin{
		Name: "crm", Tools: []rig.M{{"name": "erase", "risk": "high"}}, Manifest: rig.M{"events": []string{"on_approval_needed"}},
		Code: firstBlock(t, "approvals.md", "python") + `
def erase(ctx, args):
    note("erased for " + ctx.caller)
    wait("erase")`,
	})
	h.Env = append(h.Env, "BILLING_TOKEN="+billing)
	h.Write("config.yaml", firstBlock(t, "callers.md", "yaml"))
	h.Start()
	h.DoAs("", "GET", "/v1/tools", nil).Fails("unauthorized")
	erase := func() rig.Reply { return h.DoAs(billing, "POST", "/v1/tools/crm/erase", rig.M{"id": 7}) }
	ask := func() string {
		var refusal struct{ Approval struct{ ID string } }
		reply := erase()
		reply.Fails("confirmation_required")
		json.Unmarshal([]byte(reply.Body), &refusal)
		return refusal.Approval.ID
	}
	crash := func() {
		h.Kill()
		h.Start()
	}

	id := ask()
	h.Until("the plugin tells of it", func() bool {
		return regexp.MustCompile("billing asks to run crm/erase: plughost approve " + id).MatchString(h.Log())
	})
	crash()
	rig.Equal(t, "the approval after a kill", ask(), id)
	h.Env = append(h.Env, "PLUGHOST_TOKEN="+oncall)
	rig.Contains(t, h.CLI("approvals"), id, "billing", "crm/erase")
	h.CLI("approve", id)
	h.Env = h.Env[:len(h.Env)-1]
	crash()
	ended := make(chan rig.Reply)
	go func() { ended <- erase() }()
	h.Reached("erase")
	h.Kill()
	<-ended
	h.Start()
	if ask() == id {
		t.Error("the approval is good for a second call")
	}
	rig.Equal(t, "the runs", h.Notes("erased"), []string{"crm 1.0.0 erased for billing"})
	rig.Contains(t, h.Do("GET", "/v1/calls?caller=billing&tool=crm__erase&outcome=unknown", nil).Body, `"approved_by":"oncall"`)
	h.DoAs(billing, "POST", "/v1/run", rig.M{"input": "hi"}).Fails("not_found", "the agents are billing")
	h.DoAs(oncall, "POST", "/v1/events/e", nil).Fails("denied")
	rig.Contains(t, h.Do("GET", "/v1/calls?last=2", nil).Body, `"tool":"default","kind":"run"`, `"tool":"e","kind":"event"`)
	rig.Lacks(t, h.Log(), billing)
}
