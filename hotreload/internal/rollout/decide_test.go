package rollout

import (
	"strings"
	"testing"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/canary"
	"github.com/plughost/plughost/internal/record"
	"github.com/plughost/plughost/internal/replay"
)

// served is the evidence of a host on which each version has had so many calls, the first few of the new one faults.
func served(share, calls, faults int) Evidence {
	var tally canary.Tally
	for i := range calls {
		run := canary.Run{Handler: "tool/total", Cohort: uint64(i)}
		tally.Add(run)
		if run.New = true; i < faults {
			run.Outcome = canary.Fault
		}
		tally.Add(run)
	}
	return Evidence{Share: share, Counts: tally.Counts()}
}

func compared(seen int64, f replay.Findings) Evidence {
	return Evidence{Comparison: Comparison{Done: true, Seen: seen, Findings: f}}
}

func TestDecide(t *testing.T) {
	both := func(stage inspect.RolloutStage, share int) record.Rollout {
		return record.Rollout{Compare: 200, Canary: []int{5, 25, 100}, Stage: stage, Share: share}
	}
	comparing, held := both(inspect.Comparing, 0), both(inspect.Held, 0)
	onlyCompare := record.Rollout{Compare: 200, Stage: inspect.Comparing}
	equal, late, noTools := compared(3, replay.Findings{Compared: 3}), compared(3, replay.Findings{Compared: 3}), compared(0, replay.Findings{})
	late.Comparison.Late, noTools.Comparison.NoTools = true, true
	alike := compared(500, replay.Findings{Compared: 1})
	polled := alike
	alike.Comparison.Late, polled.Comparison.Late, polled.Comparison.Young = true, true, true
	large := compared(40, replay.Findings{Compared: 30})
	large.Comparison.TooLarge = 10
	differs := compared(3, replay.Findings{Compared: 3, Differences: []inspect.Difference{{Tool: "total", Field: "sum", Calls: 1, Of: 3, Examples: []inspect.Example{{}}}}})

	type hosts = []Evidence
	for name, c := range map[string]struct {
		state  record.Rollout
		hosts  hosts
		action Action
		stage  inspect.RolloutStage
		share  int
		reason string
	}{
		"equal answers":                      {comparing, hosts{equal}, Advance, inspect.Canary, 5, "answered 3 calls"},
		"equal answers, and no canary":       {onlyCompare, hosts{equal}, Promote, "", 0, "answered 3 calls"},
		"a host is still comparing":          {onlyCompare, hosts{equal, {}}, Work, "", 0, "3 calls so far"},
		"one host sees a difference":         {comparing, hosts{equal, differs}, Advance, inspect.Held, 0, "`sum` differs"},
		"no sample":                          {onlyCompare, hosts{compared(0, replay.Findings{})}, Wait, "", 0, "no sample yet"},
		"a sample that has just begun":       {onlyCompare, hosts{late}, Wait, "", 0, "has had 3"},
		"a new sample of one call, repeated": {onlyCompare, hosts{polled}, Wait, "", 0, "different arguments"},
		"many calls were skipped":            {onlyCompare, hosts{compared(40, replay.Findings{Compared: 30, Skipped: 10})}, Advance, inspect.Held, 0, "10 of 40 calls were not"},
		"many calls were too large":          {onlyCompare, hosts{large}, Advance, inspect.Held, 0, "10 of 40 calls were not"},
		"an older one":                       {onlyCompare, hosts{alike}, Promote, "", 0, "answered 1 call"},
		"a tool is gone":                     {record.Rollout{Canary: []int{5}}, hosts{{Lacks: "it lacks buy"}}, Advance, inspect.Held, 0, "lacks buy"},
		"an outage of both":                  {onlyCompare, hosts{compared(3, replay.Findings{Unanswered: 3})}, Wait, "", 0, "neither version"},
		"nothing to compare":                 {onlyCompare, hosts{noTools}, Advance, inspect.Held, 0, "nothing was compared"},
		"nothing to compare, and a canary":   {comparing, hosts{noTools}, Advance, inspect.Canary, 5, "nothing was compared"},
		"a host cannot load it":              {onlyCompare, hosts{equal, {Host: "b", Problem: "no key"}}, Stuck, "", 0, "on b, no key"},
		"a host has the plugin disabled":     {onlyCompare, hosts{equal, {Off: "disabled"}}, Promote, "", 0, "answered 3 calls"},
		"all hosts have":                     {onlyCompare, hosts{{Off: "disabled"}}, Wait, "", 0, "disabled"},
		"it cannot run twice":                {both("", 0), hosts{{Obstacle: "it writes"}}, Promote, "", 0, "no rollout"},
		"a candidate may be to blame":        {both("", 0), hosts{{Obstacle: "it writes", Suspect: true}}, Advance, inspect.Held, 0, "it writes"},
		"that shows only later":              {both(inspect.Canary, 5), hosts{{Obstacle: "it writes"}}, Advance, inspect.Held, 0, "it writes"},
		"the old version is down":            {comparing, hosts{{OldDown: true}}, Promote, "", 0, "old version does not"},
		"but only on one host":               {comparing, hosts{{OldDown: true}, differs}, Advance, inspect.Held, 0, "`sum` differs"},
		"but the candidate is held":          {held, hosts{{OldDown: true}}, Wait, "", 0, ""},
		"a crash":                            {held, hosts{{Crash: "it crashed"}}, Drop, "", 0, "it crashed"},
		"too few calls on one host":          {both(inspect.Canary, 5), hosts{served(5, 100, 0)}, Wait, "", 0, "waits for calls"},
		"enough on three":                    {both(inspect.Canary, 5), hosts{served(5, 100, 0), served(5, 100, 0), served(5, 100, 0)}, Advance, inspect.Canary, 25, ""},
		"calls at the last share":            {both(inspect.Canary, 25), hosts{served(5, 300, 0)}, Wait, "", 0, "waits for calls"},
		"100% is promotion":                  {both(inspect.Canary, 25), hosts{served(25, 300, 0)}, Promote, "", 0, "at 25%"},
		"worse, though a host is behind":     {both(inspect.Canary, 5), hosts{served(5, 50, 25), {Starting: "it is starting"}}, Drop, "", 0, "at 5%"},
		"sound, but a host is still behind":  {both(inspect.Canary, 25), hosts{served(25, 300, 0), {Starting: "it is starting"}}, Work, "", 0, "starting"},
	} {
		d := Decide(c.state, c.hosts)
		var next record.Rollout
		if d.Next != nil {
			next = *d.Next
		}
		if d.Action != c.action || next.Stage != c.stage || next.Share != c.share || !strings.Contains(d.Reason, c.reason) {
			t.Errorf("%s: got action %d to %q at %d%%, because %q", name, d.Action, next.Stage, next.Share, d.Reason)
		}
		if len(next.Differences) > 0 && len(next.Differences[0].Examples) > 0 {
			t.Errorf("%s: what is stored has examples", name)
		}
	}
}
