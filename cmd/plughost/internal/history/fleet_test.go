package history

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/pgtest"
	"github.com/plughost/plughost/internal/wire"
)

// pair returns two hosts of one fleet. The first reaches the database through a proxy.
func pair(t *testing.T) (a, b fixture, proxy *pgtest.Proxy) {
	t.Parallel()
	url := pgtest.URL(t)
	proxy = pgtest.NewProxy(t, url)
	return join(t, proxy.URL, t.TempDir(), "a"), join(t, url, t.TempDir(), "b"), proxy
}

// has checks that the fleet has exactly the calls from 0 up to a number.
func (f fixture) has(total int) {
	f.Helper()
	calls := f.all(inspect.CallQuery{})
	slices.SortFunc(calls, byID)
	f.equal("the calls, listed and counted", []int{len(calls), f.count()}, []int{total, total})
	for i, c := range calls {
		f.equal("the next call", c.ID, call(i).ID)
	}
}

func TestAnOutageIsSaidAndThenCaughtUpWith(t *testing.T) {
	a, b, proxy := pair(t)
	a.add(0, 1)
	a.settle()
	proxy.Cut()
	a.add(1, 3)
	a.AddEntry(inspect.JournalEntry{Reason: "late"})
	b.add(3, 6)
	own, err := a.Calls(t.Context(), inspect.CallQuery{Paging: inspect.Paging{Limit: 2}})
	a.must(err)
	a.equal("its own page", []any{len(own.Calls), own.Calls[0].Host, own.Next}, []any{2, "a", int64(0)})
	summary, _ := a.Summary(t.Context(), inspect.CallQuery{})
	journal, _ := a.Entries(t.Context(), inspect.JournalQuery{Host: "a"})
	for _, partial := range []string{own.Partial, summary.Partial, journal.Partial} {
		a.equal(partial, strings.Contains(partial, "only the records of host a"), true)
	}
	page, err := b.Calls(t.Context(), inspect.CallQuery{Paging: inspect.Paging{Limit: 3}})
	b.must(err)
	rest := inspect.CallQuery{Paging: inspect.Paging{After: page.Next}}
	for _, q := range []inspect.CallQuery{rest, {Host: "b"}} {
		_, err = a.Calls(t.Context(), q)
		a.equal("what it cannot know is refused", errors.Is(err, wire.Unavailable), true)
	}
	b.equal("what the other host lacks before it can know", page.Partial, "")
	b.exec(`INSERT INTO plughost_hosts VALUES ('id', 'a', 1, now() - interval '1 minute', '', '')`)
	for want, q := range map[string]inspect.CallQuery{"it lacks whatever these hosts have recorded since they fell silent: a": {}, "": {Host: "b"}} {
		page, _ = b.Calls(t.Context(), q)
		b.equal("what it lacks", page.Partial, want)
	}
	proxy.Mend()
	b.until("it has caught up unasked", func() bool { return b.count() == 6 })
	a.equal("what follows the other host's cursor", len(a.all(rest)), 3)
	b.equal("the calls of a", len(b.all(inspect.CallQuery{Host: "a"})), 3)
	b.equal("the entries of each", [][]string{b.reasons(inspect.JournalQuery{Host: "a"}), b.reasons(inspect.JournalQuery{Host: "b"})}, [][]string{{"late"}, nil})
}

// unconfirmed is a database that hides the success of every third commit.
type unconfirmed struct {
	Database
	commits atomic.Int64
}

func (u *unconfirmed) Write(ctx context.Context, work func(context.Context, *sql.Tx) error) error {
	if err := u.Database.Write(ctx, work); err != nil || u.commits.Add(1)%3 != 0 {
		return err
	}
	return errors.New("the connection broke")
}

func TestNothingIsLostOrDoubledWhateverEitherSideForgets(t *testing.T) {
	t.Parallel()
	url, f := pgtest.URL(t), open(t, t.TempDir())
	total := 0
	more := func() {
		f.add(total, total+10)
		f.AddEntry(inspect.JournalEntry{Plugin: "nul\x00", Reason: fmt.Sprint("not UTF-8 \xff ", total)})
		total += 10
		f.catchUp(t.Context())
	}
	check := func(after string) {
		t.Log("after", after)
		more()
		f.settle()
		f.has(total)
		f.equal("the entries", len(f.reasons(inspect.JournalQuery{Plugin: "nul\uFFFD", Search: "utf-8"})), total/10)
	}
	restartAfter := func(change func()) {
		f.must(f.Close())
		change()
		f = f.reopen()
	}
	more()
	f.must(f.Close())
	older, err := os.ReadFile(f.path())
	f.must(err)
	f = join(t, url, f.dir, "a")
	check("joining with an earlier history")

	f.exec(`CREATE TABLE backup AS SELECT * FROM plughost_marks`)
	place := pgtest.Query[int64](t, url, `SELECT last FROM plughost_places`)
	check("a backup")
	pgtest.Exec(t, url, fmt.Sprintf(`UPDATE plughost_places SET last = %d; DELETE FROM plughost_calls WHERE place > %[1]d; DELETE FROM plughost_journal WHERE place > %[1]d;
		DELETE FROM plughost_marks; INSERT INTO plughost_marks SELECT * FROM backup`, place))
	check("the database was restored")

	restartAfter(func() { f.exec(`DELETE FROM plughost_marks`) })
	check("the marks were lost")
	restartAfter(func() { f.must(os.WriteFile(f.path(), older, 0o600)) })
	check("history.db was restored")
	f.must(os.Remove(f.path()))
	check("history.db was deleted")

	f.fleet.end()
	f.fleet.tasks.Wait()
	flaky := Share(f.Store, &unconfirmed{Database: f.shared})
	for range 4 {
		more()
		f.until("it is shipped", func() bool { return flaky.ship(t.Context()) == nil })
	}
	f.must(f.Store.Close())
	f = f.reopen()
	check("commits went unconfirmed")

	f.add(total, total+1)
	f.must(f.Close())
	join(t, url, t.TempDir(), "b").has(total + 1)
}

func TestCallsThatWerePushedOutUnshippedAreAGap(t *testing.T) {
	a, _, proxy := pair(t)
	time.Sleep(time.Millisecond) // places are microseconds, and no file takes calls as fast as this one will
	a.add(0, 1)
	a.settle()
	proxy.Cut()
	a.add(1, 10)
	a.catchUp(t.Context())
	a.must(a.inTurn(t.Context(), func() error { return a.db.exec(`DELETE FROM calls WHERE id < ?`, call(5).ID) }))
	proxy.Mend()
	a.gapSays("history.max_size", "calls not recorded: 4")
}

func TestAStreamHasEachEntryOnceThroughAnOutage(t *testing.T) {
	a, b, proxy := pair(t)
	b.AddEntry(inspect.JournalEntry{Plugin: "crm", Reason: "earlier"})
	b.AddEntry(inspect.JournalEntry{Plugin: "mail", Reason: "not asked for"})
	b.settle()
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	say := func(f fixture, reason string) { f.AddEntry(inspect.JournalEntry{Plugin: "crm", Reason: reason}) }
	var got []string
	for e := range a.fleet.FollowAll(ctx, inspect.JournalQuery{Plugin: "crm", Paging: inspect.Paging{Newest: true}}) {
		switch got = append(got, e.Host+" "+cmp.Or(e.Outcome, e.Reason)); len(got) {
		case 1:
			say(a, "before")
		case 2:
			proxy.Cut()
			say(a, "during")
			say(b, "during")
		case 4:
			proxy.Mend()
			a.settle()
		case 5:
			say(a, "last")
			a.must(a.Close())
			stop()
		}
	}
	a.equal("the stream", got, []string{"b earlier", "a before", "a gap", "a during", "b during", "a last"})
}

func TestADeadHostsApprovedCallIsListedUntilItsOwnRecordComes(t *testing.T) {
	a, b, proxy := pair(t)
	approved := call(0)
	approved.ApprovedBy = "pat"
	a.settle()
	a.BeginCall(t.Context(), approved)
	proxy.Cut()
	a.AddCall(approved)
	b.settle()
	b.has(0)
	b.exec(`UPDATE plughost_marks SET seen = now() - interval '2 minutes'`)
	b.settle()
	b.add(1, packSize)
	b.settle()
	ofA := inspect.CallQuery{Host: "a"}
	b.equal("its outcome", b.all(ofA)[0].Outcome, "unknown")
	proxy.Mend()
	a.settle()
	b.equal("its outcome", b.all(ofA)[0].Outcome, "ok")
	b.has(packSize)
}

func TestTheFleetsHistoryKeepsToItsLimits(t *testing.T) {
	a, b, _ := pair(t)
	calls := mixed(10 * packSize)
	for i := range calls {
		if i < 3000 {
			calls[i].Time = calls[i].Time.Add(-48 * time.Hour)
		}
	}
	a.AddEntry(inspect.JournalEntry{Reason: "it was rolled back"})
	a.put(calls)
	stored := func(table string) int { return pgtest.Query[int](t, b.url, `SELECT count(*) FROM plughost_`+table) }
	b.Configure(Limits{Keep: 24 * time.Hour, MaxSize: 1 << 30})
	b.settle()
	b.equal("the calls, stored and counted", []int{stored("calls"), a.count()}, []int{len(calls) - 3000, len(calls) - 3000})

	b.Configure(Limits{Keep: 24 * time.Hour, MaxSize: LeastSize})
	b.settle()
	left := b.all(inspect.CallQuery{})
	b.equal("they fit, and fill the room", len(left)*sharedCallSize <= LeastSize && len(left) >= 5*packSize, true)
	b.equal("the oldest that is left", left[0].ID, calls[len(calls)-len(left)].ID)
	b.equal("the journal", b.reasons(inspect.JournalQuery{}), []string{"it was rolled back"})

	const flood = `INSERT INTO plughost_journal SELECT n, (extract(epoch FROM now()) * 1e6)::bigint, n, 'c', '', '', '', 'first load', '', '', true FROM generate_series(1, 12000) n`
	b.exec(flood)
	b.settle()
	b.equal("a flood of entries gives way", stored("journal") < sharedRoutineKept && b.count() >= 4*packSize, true)
	b.Configure(roomy())
	b.exec(`DELETE FROM plughost_journal`)
	b.exec(flood)
	b.settle()
	b.equal("the routine entries", stored("journal"), sharedRoutineKept)
}

func TestLimitsOfApprovalsHoldForTheFleet(t *testing.T) {
	a, b, _ := pair(t)
	race := func(try func(f fixture, i int) (bool, error)) int64 {
		var won atomic.Int64
		var all sync.WaitGroup
		for i := range 8 {
			all.Go(func() {
				if ok, err := try([]fixture{a, b}[i%2], i); err != nil {
					t.Error(err)
				} else if ok {
					won.Add(1)
				}
			})
		}
		all.Wait()
		return won.Load()
	}
	add := func(caller string, same bool, maxCount, maxBytes int) int64 {
		return race(func(f fixture, i int) (bool, error) {
			asked := approval(fmt.Sprint(caller, i), `"12345678"`)
			if asked.Caller = caller; same {
				asked.Digest = "the same"
			}
			return f.fleet.AddApprovalWithin(t.Context(), asked, maxCount, maxBytes)
		})
	}
	a.equal("added", []int64{add("ann", true, 100, 100), add("bob", false, 3, 100), add("eve", false, 100, 25)}, []int64{1, 3, 2})
	asked, err := b.Approvals(t.Context(), "ann")
	a.must(err)
	a.equal("taken", race(func(f fixture, _ int) (bool, error) { return f.TakeApproval(t.Context(), asked[0].ID) }), int64(1))
	b.exec(`UPDATE plughost_approvals SET expires = 1`)
	b.settle()
	b.equal("expired ones that are stored", pgtest.Query[int](t, b.url, `SELECT count(*) FROM plughost_approvals`), 0)
}
