package replay_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/plughost/plughost/internal/replay"
	"github.com/plughost/plughost/internal/wire"
)

func TestHowCallsEnd(t *testing.T) {
	ok, fault, timeout := result(`1`), failure(wire.PluginFault, "KeyError: s3cr3t-t0ken"), failure(wire.Timeout, "too slow")
	outage, toolError := failure(wire.Unavailable, "down"), failure(wire.ToolError, "no such rate")
	onlyFirst := func(first, rest replay.Answer) version {
		return func(n int) replay.Answer {
			if n == 0 {
				return first
			}
			return rest
		}
	}
	for _, c := range []struct {
		name           string
		old, next      version
		counts         string // compared, fixed, unanswered, skipped
		told, why      string
		oldRuns, tries int // 0 for any number
	}{
		{name: "equal", old: always(ok), next: always(ok), counts: "3 0 0 0", oldRuns: 6, tries: 3},
		{name: "equal errors", old: always(toolError), next: always(toolError), counts: "3 0 0 0"},
		{name: "other message", old: always(toolError), next: always(failure(wire.ToolError, "no")), counts: "3 0 0 0", told: `error.message: "no such rate" -> "no"`},
		{name: "other code", old: always(toolError), next: always(failure(wire.Denied, "no such rate")), counts: "3 0 0 0", told: `error.code: "tool_error" -> "denied"`},
		{name: "new error", old: always(ok), next: always(toolError), counts: "3 0 0 0", told: `: 1 -> {"error":{"code":"tool_error","message":"no such rate"}}`},
		{name: "fault mended", old: always(fault), next: always(ok), counts: "3 3 0 0", oldRuns: 3},
		{name: "outage mended", old: always(outage), next: always(ok), counts: "3 3 0 0"},
		{name: "all errors mended", old: always(toolError), next: onlyFirst(failure(wire.ToolError, "no"), ok), counts: "3 2 0 0"},
		{name: "some errors gone", old: onlyFirst(toolError, ok), next: always(ok), counts: "3 0 0 0", told: `: {"error":{"code":"tool_error","message":"no such rate"}} -> 1`},
		{name: "denial gone", old: always(failure(wire.Denied, "no")), next: always(ok), counts: "3 0 0 0", told: `: {"error":{"code":"denied","message":"no"}} -> 1`},
		{name: "both fail", old: always(fault), next: always(outage), counts: "0 0 3 0"},
		{
			name: "new fault", old: always(ok), next: onlyFirst(fault, ok), counts: "3 0 0 0",
			why: "`tax` faults in 1 of 3 calls that the old version answers; the last: KeyError: [redacted]",
		},
		{
			name: "new fault beside a mended one", old: onlyFirst(fault, ok), next: onlyFirst(ok, fault), counts: "3 1 0 0",
			why: "`tax` faults in 2 of 2 calls that the old version answers; the last: KeyError: [redacted]",
		},
		{
			name: "new timeout", old: always(ok), next: onlyFirst(timeout, ok), counts: "3 0 0 0", tries: 4,
			why: "`tax` faults in 1 of 3 calls that the old version answers; the last: too slow",
		},
		{name: "lone timeout", old: always(ok), next: inTurn(timeout, ok), counts: "3 0 0 0", tries: 4, told: `: 1 -> {"error":{"code":"timeout","message":"too slow"}}`},
		{name: "lone fault", old: always(ok), next: inTurn(fault, ok), counts: "3 0 0 0", told: `: 1 -> {"error":{"code":"plugin_fault","message":"KeyError: [redacted]"}}`},
		{name: "lone fault of each", old: inTurn(ok, ok, fault, ok), next: inTurn(fault, ok), counts: "3 0 0 0"},
		{name: "new outage", old: always(ok), next: always(outage), counts: "3 0 0 0", told: `: 1 -> {"error":{"code":"unavailable","message":"down"}}`},
		{name: "tool gone", old: always(ok), next: always(replay.Answer{Missing: "the tool is gone"}), counts: "3 0 0 0", told: `: 1 -> "the tool is gone"`},
		{name: "new write", old: always(ok), next: always(replay.Answer{Refused: "it calls db/put"}), counts: "3 0 0 0", told: `: 1 -> "it calls db/put"`},
		{name: "old write", old: always(replay.Answer{Refused: "it calls db/put"}), next: always(ok), counts: "0 0 0 3", why: "it calls db/put"},
		{name: "old lacks it", old: always(replay.Answer{Missing: "it does not take s3cr3t-t0ken"}), next: always(ok), counts: "0 0 0 3", why: "it does not take [redacted]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var oldRuns, tries int
			f := compare(t, 3, func(n int) replay.Answer { oldRuns++; return c.old(n) }, func(n int) replay.Answer { tries++; return c.next(n) })
			same(t, fmt.Sprint(f.Compared, f.Fixed, f.Unanswered, f.Skipped), c.counts)
			same(t, told(f), c.told)
			same(t, f.Faults+f.WhySkipped, c.why)
			if c.oldRuns > 0 && oldRuns != c.oldRuns || c.tries > 0 && tries != c.tries {
				t.Errorf("the old version ran %d times, and the new %d", oldRuns, tries)
			}
		})
	}
}

func TestACallThatIsFatalOrCalledOffIsNotCompared(t *testing.T) {
	c, stop := replay.NewComparison(hideSecret), errors.New("called off")
	answers := func(context.Context, *replay.Call) (replay.Answer, error) { return result(`1`), nil }
	stops := func(context.Context, *replay.Call) (replay.Answer, error) { return replay.Answer{}, stop }
	same(t, c.Add(t.Context(), &replay.Call{Fatal: true}, stops, stops), nil)
	same(t, c.Add(t.Context(), &replay.Call{}, answers, stops), stop)
	same(t, c.Findings().Compared, 0)
	same(t, c.Findings().Unanswered, 1)
}

func TestHostsPoolTheirFindings(t *testing.T) {
	old := always(result(`{"total":1}`))
	wrongIn := func(calls int) replay.Findings {
		text, _ := json.Marshal(compare(t, 100, old, func(n int) replay.Answer { return result(`{"total":%d}`, 1+max(calls-n, 0)) }))
		var f replay.Findings
		same(t, json.Unmarshal(text, &f), nil)
		return f
	}
	first := wrongIn(35)
	sum := replay.Merge(wrongIn(2), wrongIn(0), first)
	same(t, first.Differences[0].Summary, "`total` differs in 35 of 100 calls")
	same(t, sum.Compared, 300)
	same(t, len(sum.Differences), 1)
	same(t, sum.Differences[0].Summary, "`total` differs in 37 of 300 calls")
	same(t, len(sum.Differences[0].Examples), 3)
}
