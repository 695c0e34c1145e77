package access_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/server/internal/access"
	"github.com/plughost/plughost/server/internal/spent"
	"github.com/plughost/plughost/testdata/flaky"
)

// A door is one host's tickets, for the caller ann. It gets no wake-ups.
type door struct {
	*access.Tickets
	ctx   context.Context
	stop  func()
	table *access.Table
	line  flaky.Line
}

func newDoor(t *testing.T, values fleet.Values, token string) *door {
	return newDoorIn(t, t.TempDir(), values, token)
}

func newDoorIn(t *testing.T, dir string, values fleet.Values, token string) *door {
	d := &door{table: access.NewTable(), line: flaky.Line{To: values, Quiet: true}}
	d.ctx, d.stop = context.WithCancel(t.Context())
	t.Cleanup(synctest.Wait) // a save under way must end before its folder is deleted
	d.give(token)
	d.Tickets = access.NewTickets(func(string) []access.Holder { return []access.Holder{d.ann()} })
	if values != nil {
		d.Share(d.ctx, &d.line, spent.Share(d.ctx, &d.line, dir))
	}
	return d
}

func (d *door) give(token string) {
	d.table.Set(map[string]access.Entry{"ann": {Token: access.DigestOf(token), Role: access.RoleViewer}})
}

func (d *door) ann() access.Holder {
	ann := d.table.ByName("ann")
	return access.Holder{Caller: ann, Token: ann.Identity().Token}
}

func (d *door) issue(kind access.Kind) string {
	secret, _ := d.Issue(d.ctx, kind, d.ann(), time.Hour)
	return secret
}

// verdicts returns what each door says of a pass.
func verdicts(pass string, doors ...*door) string {
	var said []string
	for _, d := range doors {
		switch holder, _, err := d.Find(d.ctx, access.Pass, pass); {
		case err != nil:
			said = append(said, "unsure")
		case holder == nil:
			said = append(said, "no")
		default:
			said = append(said, "yes")
		}
	}
	return strings.Join(said, " ")
}

func expect(t *testing.T, when, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %q, want %q", when, got, want)
	}
}

func TestATicketHoldsUntilItExpires(t *testing.T) {
	for _, values := range []fleet.Values{nil, new(fleet.Memory)} {
		synctest.Test(t, func(t *testing.T) {
			d := newDoor(t, values, "t")
			pass := d.issue(access.Pass)
			time.Sleep(time.Hour - time.Second)
			_, life, _ := d.Find(d.ctx, access.Pass, pass)
			expect(t, "in time", verdicts(pass, d)+" "+verdicts("", d)+" "+verdicts(d.issue(access.Code), d), "yes no no")
			time.Sleep(time.Second)
			synctest.Wait()
			if holder, _ := d.Spend(d.ctx, access.Pass, pass); verdicts(pass, d) != "no" || life.Err() == nil || holder.Caller != nil {
				t.Error("the ticket outlived its time")
			}
		})
	}
}

func TestACodeIsSpentOnceInAFleet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		values := new(fleet.Memory)
		doors := []*door{newDoor(t, values, "t"), newDoor(t, values, "t"), newDoor(t, values, "t")}
		code := doors[0].issue(access.Code)
		stored, _ := values.List(t.Context(), "")
		var text string
		for key, value := range stored {
			text += key + string(value.Data)
		}
		if len(stored) != 1 || strings.Contains(text, code[len(access.Code):]) || strings.Contains(text, fmt.Sprintf("%x", access.DigestOf("t"))) {
			t.Errorf("the fleet holds %s", text)
		}
		var spent atomic.Int64
		var tries sync.WaitGroup
		for i := range 30 {
			tries.Go(func() {
				if holder, _ := doors[1+i%2].Spend(t.Context(), access.Code, code); holder.Caller != nil {
					spent.Add(1)
				}
			})
		}
		tries.Wait()
		if holder, _ := doors[0].Spend(t.Context(), access.Code, code); holder.Caller != nil || spent.Load() != 1 {
			t.Errorf("it was spent %d times, and by its own host for %v", spent.Load(), holder.Caller)
		}
	})
}

func TestAPassInAFleet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		values := new(fleet.Memory)
		a, b, c, odd := newDoor(t, values, "t"), newDoor(t, values, "t"), newDoor(t, values, "t"), newDoor(t, values, "other")
		pass := a.issue(access.Pass)
		expect(t, "at once", verdicts(pass, a, b, odd), "yes yes no")

		time.Sleep(6 * time.Second)
		cut := &flaky.Line{To: values}
		cut.Down.Store(true) // before the door's first round
		restarted := newDoor(t, cut, "t")
		b.line.Down.Store(true)
		c.line.Down.Store(true)
		expect(t, "in an outage", verdicts(pass, b, c, restarted), "yes yes unsure")
		own := b.issue(access.Pass)
		expect(t, "made in an outage", verdicts(own, b, a), "yes no")

		_, life, _ := a.Find(a.ctx, access.Pass, pass)
		if _, err := b.Spend(b.ctx, access.Pass, pass); err == nil {
			t.Error("a sign-out that the fleet has not heard of passes for done")
		}
		expect(t, "signed out in an outage", verdicts(pass, a, b), "yes no")
		b.line.Down.Store(false)
		c.line.Down.Store(false)
		time.Sleep(3 * time.Second)
		expect(t, "after it", verdicts(pass, a, b, c)+" "+verdicts(own, b)+" "+fmt.Sprint(life.Err()), "no no no yes context canceled")

		pass = a.issue(access.Pass)
		a.give("new")
		a.give("t")
		time.Sleep(2 * time.Second)
		expect(t, "revoked on one host", verdicts(pass, a, b, c), "no no no")

		oldest := a.issue(access.Pass)
		for range 100 {
			time.Sleep(time.Millisecond)
			pass = a.issue(access.Pass)
		}
		time.Sleep(6 * time.Second)
		expect(t, "too many", verdicts(oldest, a, b)+" "+verdicts(pass, a, b), "no no yes yes")
	})
}

func TestMadeUpPassesShareAFewQueries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		values := new(fleet.Memory)
		a, b := newDoor(t, values, "t"), newDoor(t, values, "t")
		for i := range 2000 {
			time.Sleep(5 * time.Millisecond)
			go verdicts(fmt.Sprint(access.Pass, i), a)
		}
		expect(t, "a real one meanwhile", verdicts(b.issue(access.Pass), a), "yes")
		if queries := a.line.Queries.Load(); queries > 68 {
			t.Errorf("%d queries in 10 s", queries)
		}
	})
}

func TestASignOutInAnOutageOutlastsARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		values, dir := new(fleet.Memory), t.TempDir()
		a, b := newDoorIn(t, dir, values, "t"), newDoor(t, values, "t")
		pass := a.issue(access.Pass)
		a.line.Down.Store(true)
		a.Spend(a.ctx, access.Pass, pass)
		a.stop()
		a = newDoorIn(t, dir, values, "t")
		expect(t, "at once", verdicts(pass, a), "no")
		time.Sleep(2 * time.Second)
		expect(t, "on the other host", verdicts(pass, b), "no")
	})
}

func TestARestoreBringsNoTicketBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		values := new(fleet.Memory)
		a, b := newDoor(t, values, "t"), newDoor(t, values, "t")
		code, ended, revoked, kept := a.issue(access.Code), a.issue(access.Pass), a.issue(access.Pass), b.issue(access.Pass)
		backup, _ := values.List(t.Context(), "")
		a.Spend(a.ctx, access.Code, code)
		a.Spend(a.ctx, access.Pass, ended)
		a.give("new")
		time.Sleep(10 * time.Second)
		a.stop()        // for good, so only what b has seen is left
		synctest.Wait() // a real restore is one transaction, so no round sees it half done

		later, _ := values.List(t.Context(), "")
		for key, value := range later {
			values.Delete(t.Context(), key, value.Version)
		}
		for key, value := range backup {
			values.Put(t.Context(), key, 0, value.Data, time.Hour)
		}
		check := func(when string, d *door) {
			holder, _ := d.Spend(d.ctx, access.Code, code)
			expect(t, when, fmt.Sprintln(holder.Caller != nil, verdicts(ended, d), verdicts(revoked, d), verdicts(kept, d)), "false no no yes\n")
		}
		check("at once", b)
		time.Sleep(6 * time.Second)
		check("on a new host", newDoor(t, values, "t"))
	})
}
