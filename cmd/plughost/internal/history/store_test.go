package history

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	postgres "github.com/plughost/plughost/cmd/plughost/internal/database"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/pgtest"
	"github.com/plughost/plughost/server"
)

// A fixture is an open Store, or a Fleet.
type fixture struct {
	testing.TB
	subject
	inner

	fleet  *Fleet // nil for a Store alone
	shared *postgres.DB
	url    string
}

type subject interface {
	host.History
	server.ApprovalStore
}

// inner puts the Store's methods behind those of the subject.
type inner struct{ *Store }

func quiet() *zerolog.Logger { return new(zerolog.Nop()) }

// onBoth runs a test on SQLite alone, and on PostgreSQL.
func onBoth(t *testing.T, test func(*testing.T, fixture)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(t, open(t, t.TempDir())) })
	t.Run("postgres", func(t *testing.T) { test(t, join(t, pgtest.URL(t), t.TempDir(), "")) })
}

// join opens the history of a host in a fleet.
func join(t testing.TB, url, dir, name string) fixture {
	t.Helper()
	f := fixture{TB: t, inner: inner{New(roomy(), quiet)}, url: url}
	var err error
	f.shared, err = postgres.New(url, quiet)
	f.must(err)
	f.shared.SetName(name)
	f.fleet = Share(f.Store, f.shared)
	f.subject = f.fleet
	f.must(f.shared.Open(dir))
	f.must(f.Open(dir))
	t.Cleanup(func() { _, _ = f.Close(), f.shared.Close() })
	return f
}

func roomy() Limits { return Limits{Keep: 30 * 24 * time.Hour, MaxSize: 1 << 30} }

func open(t testing.TB, dir string) fixture {
	t.Helper()
	store := New(roomy(), quiet)
	f := fixture{TB: t, subject: store, inner: inner{store}}
	f.must(f.Open(dir))
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) equal(what string, got, want any) {
	f.Helper()
	if !reflect.DeepEqual(got, want) {
		f.Fatalf("%s: got %.300v, want %.300v", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (f fixture) until(what string, holds func() bool) {
	f.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("gave up waiting until %s (%v)", what, f.Err())
		}
	}
}

func (f fixture) path() string { return filepath.Join(f.dir, FileName) }

func (f fixture) reopen() fixture {
	if f.must(f.Close()); f.fleet == nil {
		return open(f.TB, f.dir)
	}
	f.must(f.shared.Close())
	return join(f.TB, f.url, f.dir, f.fleet.name())
}

// settle does all the upkeep that is due.
func (f fixture) settle() {
	f.Helper()
	f.must(f.inTurn(f.Context(), func() error {
		for f.work() || f.db != nil && f.db.unsurveyed > 0 && f.Err() == nil {
			f.db.surveyed = time.Time{}
		}
		return f.Err()
	}))
	if f.fleet == nil {
		return
	}
	f.until("all is shipped", func() bool { return f.fleet.ship(f.Context()) == nil })
	f.until("the fleet's upkeep is done", func() bool {
		f.exec(`UPDATE plughost_upkeep SET done = now() - interval '10 seconds'`)
		f.must(f.fleet.tidyShared(f.Context()))
		return f.did(f.fleet.change(f.Context(), `SELECT FROM plughost_upkeep WHERE done > now() - interval '10 seconds'`))
	})
}

// exec runs a statement in the fleet's database.
func (f fixture) exec(statement string) {
	f.Helper()
	f.did(f.fleet.change(f.Context(), statement))
}

// put stores calls with times of their own.
func (f fixture) put(calls []inspect.CallRecord) {
	f.Helper()
	f.must(f.inTurn(f.Context(), func() error { return f.db.addCalls(calls) }))
	f.settle()
}

func call(id int) inspect.CallRecord {
	return inspect.CallRecord{ID: fmt.Sprintf("%016x", id), Caller: "ann", Tool: "crm/find", Kind: "tool", Source: "http", Version: "1.0.0", Outcome: "ok"}
}

func (f fixture) add(from, to int) {
	for id := from; id < to; id++ {
		f.AddCall(call(id))
	}
}

// all pages through a query, in its direction.
func (f fixture) all(q inspect.CallQuery) []inspect.CallRecord {
	f.Helper()
	for calls := []inspect.CallRecord{}; ; {
		page, err := f.Calls(f.Context(), q)
		if f.must(err); q.Newest {
			calls = append(page.Calls, calls...)
		} else {
			calls = append(calls, page.Calls...)
		}
		if q.After, q.Before = page.Next, page.Previous; page.Cursors == (inspect.Cursors{}) {
			return calls
		}
	}
}

func (f fixture) count() int {
	f.Helper()
	summary, err := f.Summary(f.Context(), inspect.CallQuery{})
	f.must(err)
	var n int64
	for _, b := range summary.Buckets {
		n += b.Calls
	}
	return int(n)
}

func (f fixture) reasons(q inspect.JournalQuery) (reasons []string) {
	f.Helper()
	page, err := f.Entries(f.Context(), q)
	f.must(err)
	for _, e := range page.Entries {
		reasons = append(reasons, e.Reason)
	}
	return reasons
}

// gap waits for the one entry that tells of a gap, and checks its words.
func (f fixture) gapSays(parts ...string) {
	f.Helper()
	var gaps []string
	f.until("a gap is journalled", func() bool {
		gaps = f.reasons(inspect.JournalQuery{Outcomes: []string{"gap"}})
		return gaps != nil && f.Err() == nil
	})
	for _, part := range parts {
		if len(gaps) != 1 || !strings.Contains(gaps[0], part) {
			f.Fatalf("want one gap with %q, got %q", part, gaps)
		}
	}
}

// other is another program's connection.
func (f fixture) other(statement string) *sql.DB {
	f.Helper()
	db, err := sql.Open("sqlite", "file:"+f.path()+"?_pragma=busy_timeout(10000)")
	f.must(err)
	f.Cleanup(func() { db.Close() })
	db.SetMaxOpenConns(1)
	_, err = db.Exec(statement)
	f.must(err)
	return db
}

// size is that of all the files.
func (f fixture) size() (total int64) {
	files, _ := filepath.Glob(filepath.Join(f.dir, "history.*"))
	for _, name := range files {
		if info, err := os.Stat(name); err == nil {
			total += info.Size()
		}
	}
	return total
}

func (f fixture) filesHold(text string) bool {
	main, _ := os.ReadFile(f.path())
	log, _ := os.ReadFile(f.path() + logSuffix)
	return bytes.Contains(append(main, log...), []byte(text))
}

func TestFilesArePrivateWhereverTheyAre(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "50% off? #1 größe")
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	f := open(t, dir)
	f.add(0, 1)
	f.equal("the calls", f.count(), 1)
	files, _ := os.ReadDir(dir)
	f.equal("the number of files", len(files), 4)
	for _, file := range files {
		info, _ := file.Info()
		f.equal(file.Name(), info.Mode().Perm(), os.FileMode(0o600))
	}
}

func TestALaterSchemaIsRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	f := open(t, t.TempDir())
	f.must(f.Close())
	f.must(f.other(`PRAGMA user_version = 2; PRAGMA journal_mode = DELETE`).Close())
	before, _ := os.ReadFile(f.path())
	if err := New(roomy(), nil).Open(f.dir); err == nil || !strings.Contains(err.Error(), "has schema 2") {
		t.Errorf("got %v", err)
	}
	after, _ := os.ReadFile(f.path())
	f.equal("the file is as it was", bytes.Equal(before, after), true)
}

func TestARecordReachesTheFileUnaskedWithinFiftyMilliseconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, t.TempDir())
		for calls, idle := range []time.Duration{0, time.Millisecond, 990 * time.Millisecond, time.Minute} {
			time.Sleep(idle)
			f.AddCall(inspect.CallRecord{ID: fmt.Sprint(calls)})
			time.Sleep(50 * time.Millisecond) // the other half of what a kill may cost is for the write, which takes no fake time
			var written int
			f.must(f.read(t.Context(), func(tx *sql.Tx) error { return tx.QueryRow(`SELECT count(*) FROM calls`).Scan(&written) }))
			f.equal("the records in the file", written, calls+1)
		}
	})
}
