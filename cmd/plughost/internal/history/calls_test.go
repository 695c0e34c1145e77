package history

import (
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/plughost/plughost/inspect"
)

// mixed returns calls that end a second apart, up to now, but for a stretch in which the clock was set back.
func mixed(n int) (calls []inspect.CallRecord) {
	random, start := rand.New(rand.NewPCG(1, 2)), time.Now().Add(-time.Duration(n)*time.Second)
	pick := func(names ...string) string { return names[random.IntN(len(names))] }
	for i := range n {
		c := call(i)
		c.Time, c.DurationMS = time.UnixMicro(start.Add(time.Duration(i)*time.Second).UnixMicro()), float64(i%100+1)
		c.Caller, c.Tool, c.Outcome = pick("ann", "bob", "", "ok"), pick("crm/find", "crm/save", "mail/find", "ann"), pick("ok", "ok", "denied", "timeout")
		if i/100 == 25 {
			c.Time = c.Time.Add(-time.Hour / 2)
		}
		if i%2000 == 7 {
			c.Caller = "rare"
		}
		calls = append(calls, c)
	}
	return calls
}

func byID(a, b inspect.CallRecord) int { return strings.Compare(a.ID, b.ID) }

func TestQueriesAgreeWithAPlainFilter(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		calls := mixed(2*packSize + 300)
		f.put(calls)
		f = f.reopen()
		from, to := calls[600].Time, calls[900].Time
		within := func(c inspect.CallRecord) bool { return !c.Time.Before(from) && c.Time.Before(to) }
		for _, row := range []struct {
			query inspect.CallQuery
			wants func(inspect.CallRecord) bool
		}{
			{inspect.CallQuery{Caller: "rare"}, func(c inspect.CallRecord) bool { return c.Caller == "rare" }},
			{inspect.CallQuery{Caller: "crm/find"}, func(inspect.CallRecord) bool { return false }},
			{inspect.CallQuery{Caller: "ann", Tool: "crm/*"}, func(c inspect.CallRecord) bool { return c.Caller == "ann" && c.Tool[0] == 'c' }},
			{inspect.CallQuery{Tool: "find", Outcomes: []string{"denied", "unknown"}}, func(c inspect.CallRecord) bool {
				return c.Outcome == "denied" && (c.Tool == "crm/find" || c.Tool == "mail/find")
			}},
			{inspect.CallQuery{Period: inspect.Period{Since: from, Until: to}}, within},
		} {
			want := slices.DeleteFunc(slices.Clone(calls), func(c inspect.CallRecord) bool { return !row.wants(c) })
			for _, row.query.Newest = range []bool{false, true} {
				row.query.Limit = 200
				got := f.all(row.query)
				if f.fleet != nil { // which sorts each page by time
					slices.SortFunc(got, byID)
				}
				f.equal("the calls", got, want)
			}
			summary, err := f.Summary(t.Context(), row.query)
			f.must(err)
			if len(summary.Buckets) > maxSteps+2 {
				t.Errorf("%d buckets", len(summary.Buckets))
			}
			for _, b := range summary.Buckets {
				step := inspect.Period{Since: b.Time, Until: b.Time.Add(time.Duration(summary.StepMS) * time.Millisecond)}
				want = slices.DeleteFunc(want, func(c inspect.CallRecord) bool {
					if step.Has(c.Time) {
						if b.Calls--; c.Outcome != "ok" {
							b.Errors--
						}
					}
					return step.Has(c.Time)
				})
				f.equal("calls and errors too many", b.Calls|b.Errors, int64(0))
			}
			f.equal("calls in no bucket", len(want), 0)
		}
	})
}

func TestPercentilesAreRoundedUpALittle(t *testing.T) {
	for _, unit := range []int64{0, 1, 37, 1000, 3_600_000_000} {
		var b bucket
		for i := range int64(100) {
			b.calls++
			b.durations[rangeOf((i+1)*unit)]++
		}
		for _, percent := range []int64{50, 95} {
			if got, exact := b.percentile(percent), float64(percent*unit)/1000; got < exact || got > exact*17/16 {
				t.Errorf("percentile %d is %v, and exactly %v", percent, got, exact)
			}
		}
	}
}

func TestPagesNeitherSkipNorRepeatWhileCallsArrive(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		const total = packSize + 500
		f.add(0, 200)
		more := make(chan int, total)
		var adder sync.WaitGroup
		adder.Go(func() {
			for from := range more {
				f.add(from, min(from+150, total))
			}
		})
		q, seen := inspect.CallQuery{Paging: inspect.Paging{Limit: 100}}, 0
		for added := 200; seen < total; added += 150 {
			more <- added
			page, err := f.Calls(t.Context(), q)
			if f.must(err); page.Next == 0 && seen+len(page.Calls) < total {
				continue // the adder is behind
			}
			for _, c := range page.Calls {
				f.equal("the next call", c.ID, call(seen).ID)
				seen++
			}
			q.After = page.Next
			f.settle()
		}
		close(more)
		adder.Wait()
	})
}

func TestAnApprovedCallIsListedOnceHoweverItEnds(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		ended, unended := call(1), call(2)
		ended.ApprovedBy, unended.ApprovedBy = "pat", "pat"
		f.BeginCall(t.Context(), unended)
		f.BeginCall(t.Context(), ended)
		f.BeginCall(t.Context(), ended) // its retry
		f.AddCall(ended)
		f.equal("the calls so far", f.count(), 1)
		calls := f.reopen().reopen().all(inspect.CallQuery{})
		f.equal("the calls", len(calls), 2)
		f.equal("their ends", []string{calls[0].Outcome, calls[1].Outcome, calls[1].ApprovedBy}, []string{"ok", "unknown", "pat"})
		f.equal("out of order", calls[1].Time.Before(calls[0].Time), false)
	})
}
