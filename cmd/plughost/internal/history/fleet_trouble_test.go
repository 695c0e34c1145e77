package history

import (
	"context"
	"crypto/rand"
	"testing"

	"golang.org/x/sync/singleflight"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/pgtest"
)

func TestARecordThatTheDatabaseRefusesIsPassedOver(t *testing.T) {
	a, b, _ := pair(t)
	b.exec(`ALTER TABLE plughost_calls ADD CHECK (id <> '` + call(20).ID + `')`)
	var tooLongForAnIndex string
	for range 400 {
		tooLongForAnIndex += rand.Text()
	}
	a.add(0, 10)
	a.add(20, 21)
	a.AddEntry(inspect.JournalEntry{Plugin: tooLongForAnIndex})
	a.AddEntry(inspect.JournalEntry{Plugin: "crm", Reason: "later"})
	a.add(10, 20)
	b.until("both are told of", func() bool { return len(b.reasons(inspect.JournalQuery{Search: "only in this host's"})) == 2 })
	b.has(20)
	b.equal("the later entry", b.reasons(inspect.JournalQuery{Plugin: "crm"}), []string{"later"})
}

func TestApprovalsGoOnWhileTheCallsAreLocked(t *testing.T) {
	a, b, _ := pair(t)
	a.settle()
	unlock := pgtest.Lock(t, b.url, "plughost_calls")
	a.add(0, 1)
	go a.Calls(t.Context(), inspect.CallQuery{})
	a.until("shipping and a reader wait", func() bool {
		return pgtest.Query[int](t, b.url, `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
			AND wait_event_type = 'Lock' AND query_start < now() - interval '0.1 s'`) >= 2
	})
	ctx, cancel := context.WithTimeout(t.Context(), lastShipWait)
	defer cancel()
	a.must(a.AddApproval(ctx, approval("id", "{}")))
	taken, err := a.TakeApproval(ctx, "id")
	a.must(err)
	a.equal("taken", taken, true)

	waiting := []<-chan singleflight.Result{a.fleet.shipNext(), a.fleet.shipNext()}
	unlock()
	a.equal("queries that wait share a batch", (<-waiting[0]).Shared && (<-waiting[1]).Shared, true)
}
