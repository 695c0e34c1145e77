package fleet

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/internal/pgtest"
)

func TestHistoryAndApprovalsAreTheFleets(t *testing.T) {
	t.Parallel()
	const billing = "the-token-of-billing"
	proxy := pgtest.NewProxy(t, pgtest.URL(t))
	f := rig.NewFleetOn(t, proxy.URL, 2)
	for _, h := range f.Hosts {
		h.Put(rig.Plugin{
			Name: "crm", Tools: []rig.M{{"name": "find"}, {"name": "erase", "risk": "high"}}, Manifest: rig.M{"events": []string{"on_approval_needed"}},
			Code: `
def on_approval_needed(ctx, approval):
    note("told of " + approval["id"])
def find(ctx, args):
    return {}
def erase(ctx, args):
    note("erased")`,
		})
		h.Set("callers", rig.M{"billing": rig.M{"token": billing, "role": "caller", "tools": []string{"crm/*"}}})
	}
	f.Start()
	one, two, front := f.Hosts[0], f.Hosts[1], f.Front()
	notes := func(part string) []string { return append(one.Notes(part), two.Notes(part)...) }
	erase := func(h *rig.Host) rig.Reply { return h.DoAs(billing, "POST", "/v1/tools/crm/erase", rig.M{"id": 7}) }
	eraseOnBoth := func() (asked map[string]bool) {
		var replies [4]rig.Reply
		var all sync.WaitGroup
		for i := range replies {
			all.Go(func() { replies[i] = erase(f.Hosts[i%2]) })
		}
		all.Wait()
		asked = map[string]bool{}
		for _, reply := range replies {
			var refusal struct{ Approval struct{ ID string } }
			if json.Unmarshal([]byte(reply.Body), &refusal); refusal.Approval.ID != "" {
				asked[refusal.Approval.ID] = true
			}
		}
		return asked
	}

	asked := eraseOnBoth()
	rig.Equal(t, "the approvals for one call", len(asked), 1)
	for id := range asked {
		rig.Contains(t, front.CLI("approvals"), id)
		front.CLI("approve", id)
		restore := backUp(t, proxy.URL, "plughost_approvals")
		rig.Equal(t, "the approvals for the calls that came second", len(eraseOnBoth()), 1)
		one.Until("the plugin is told of both", func() bool { return len(notes("told of")) >= 2 })
		rig.Equal(t, "notices and runs", []int{len(notes("told of " + id)), len(notes("erased"))}, []int{1, 1})
		for _, h := range f.Hosts {
			h.Until("it knows that the approval is used", func() bool { return hasSpent(h, id) })
		}
		restore()
		rig.Equal(t, "after a restore: approvals, and runs", []int{len(eraseOnBoth()), len(notes("erased"))}, []int{1, 1})
	}
	rig.Contains(t, front.CLI("journal", "crm"), "host", " +1 ")
	rig.Lacks(t, front.CLI("journal", "--on", "host2"), "host1")

	proxy.Cut()
	for _, h := range f.Hosts {
		h.Call("crm/find", nil).OK()
	}
	erase(one).Fails("unavailable", "the database at")
	rig.Contains(t, one.Exec(rig.Program(t), "calls").Stderr, "only the records of host host1")
	one.Kill()
	one.Start()
	proxy.Mend()
	const finds = "/v1/calls?tool=crm/find"
	one.Until("the calls of both have arrived", func() bool { return strings.Count(one.Do("GET", finds, nil).Body, `"host":`) == 2 })
	two.Call("crm/find", nil).OK()
	two.Stop()

	var hosts []string
	for after := ""; ; {
		var page struct {
			Calls []struct{ Host string }
			Next  string
		}
		front.Do("GET", finds+"&limit=1&after="+after, nil).Decode(&page)
		if hosts, after = append(hosts, page.Calls[0].Host), page.Next; after == "" {
			break
		}
	}
	rig.Equal(t, fmt.Sprint("the calls of ", hosts), []int{len(hosts), strings.Count(fmt.Sprint(hosts), "host2")}, []int{3, 2})
	rig.Contains(t, front.CLI("calls", "--outcome", "ok"), "HOST", "host1", "host2", "approved by")
	rig.Contains(t, front.CLI("journal", "--on", "host2", "-n", "1"), "stopped")
}
