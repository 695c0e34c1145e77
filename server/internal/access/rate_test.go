package access_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/server/internal/access"
	"github.com/plughost/plughost/testdata/flaky"
)

// ratedHosts returns one caller on each of n hosts, which reach their fleet by line.
func ratedHosts(ctx context.Context, line *flaky.Line, n, calls int, period time.Duration) (callers []*access.Caller) {
	line.To = new(fleet.Memory)
	for range n {
		table := access.NewTable()
		table.Set(map[string]access.Entry{"ann": {Token: access.DigestOf("t"), Rule: access.Rule{Calls: calls, Period: period}}})
		go table.ShareRates(ctx, line)
		callers = append(callers, table.ByName("ann"))
	}
	return callers
}

// offer makes calls in turn on the hosts, and returns how many were allowed.
func offer(callers []*access.Caller, calls int, gap time.Duration) (allowed int) {
	for i := range calls {
		if time.Sleep(gap); callers[i%len(callers)].Spend() == nil {
			allowed++
		}
	}
	return allowed
}

func TestARateHoldsForAFleet(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct {
		hosts, used, rate int
		period            time.Duration
		quiet             bool
		calls             int
		gap               time.Duration
		least, most       int
	}{
		{3, 3, 5, time.Minute, false, 30, 10 * ms, 5, 5},
		{3, 1, 5, time.Minute, false, 30, 0, 5, 5},
		{30, 30, 5, time.Minute, false, 90, 10 * ms, 5, 5},
		{3, 3, 5, time.Minute, true, 30, 10 * ms, 5, 7},
		{30, 30, 5, time.Minute, false, 3600, time.Second, 300, 305},
		{30, 30, 5, time.Minute, true, 3600, time.Second, 300, 335},
		{3, 3, 100, time.Second, false, 2700, 11 * ms, 2700, 2700},
		{3, 1, 100, time.Second, false, 2700, 11 * ms, 2700, 2700},
		{3, 1, 100, time.Second, false, 10_000, 2 * ms, 2050, 2110},
		{3, 3, 100, time.Second, false, 10_000, 2 * ms, 2050, 2200},
		{3, 3, 100, time.Second, true, 10_000, 2 * ms, 2050, 2300},
		{30, 30, 100, time.Second, false, 10_000, 2 * ms, 2000, 2400},
		{30, 30, 100, time.Second, true, 10_000, 2 * ms, 2000, 2400},
	} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				callers := ratedHosts(t.Context(), &flaky.Line{Quiet: c.quiet}, c.hosts, c.rate, c.period)
				allowed := offer(callers[:c.used], c.calls, c.gap)
				if t.Logf("%d calls were allowed", allowed); allowed < c.least || allowed > c.most {
					t.Fail()
				}
			})
		})
	}
}

func TestAnOutageLeavesEachHostTheRateAndNoDebt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var line flaky.Line
		callers := ratedHosts(t.Context(), &line, 3, 5, time.Minute)
		line.Down.Store(true)
		if allowed := offer(callers, 599, time.Second); allowed < 3*54 || allowed > 3*55 {
			t.Errorf("%d calls were allowed in the outage", allowed)
		}
		line.Down.Store(false)
		time.Sleep(time.Minute)
		if allowed := offer(callers, 30, 10*time.Millisecond); allowed != 5 {
			t.Errorf("%d calls were allowed after it", allowed)
		}
		if refusal, ok := errors.AsType[*wire.Error](callers[0].Spend()); !ok || refusal.RetryAfter != 12*time.Second {
			t.Errorf("the refusal is %+v", refusal)
		}
		synctest.Wait()
		before := line.Queries.Load()
		if time.Sleep(time.Hour); line.Queries.Load() != before {
			t.Error("an idle caller causes queries")
		}
	})
}
