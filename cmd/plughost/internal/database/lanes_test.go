package database

import (
	"context"
	"database/sql"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/pgtest"
	"github.com/plughost/plughost/internal/wakeup"
)

// uses has a use of the database for each of these tables.
func uses(d *DB) map[string]func(context.Context) error {
	reading := func(table string) func(context.Context, *sql.Tx) error {
		return func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, "SELECT FROM "+table)
			return err
		}
	}
	return map[string]func(context.Context) error{
		"plughost_state":     func(ctx context.Context) error { _, err := d.Load(ctx, fleet.State{}); return err },
		"plughost_hosts":     func(ctx context.Context) error { return d.Report(ctx, inspect.Host{}) },
		"plughost_values":    func(ctx context.Context) error { _, err := d.Values().Get(ctx, "a"); return err },
		"plughost_calls":     func(ctx context.Context) error { return d.Read(ctx, reading("plughost_calls")) },
		"plughost_approvals": func(ctx context.Context) error { return d.Brief(ctx, reading("plughost_approvals")) },
	}
}

// crowd makes more uses at once than there are connections, until the test ends.
func crowd(t *testing.T, use func(context.Context) error) {
	var all sync.WaitGroup
	t.Cleanup(all.Wait)
	for range 2 * poolSize {
		all.Go(func() {
			for wakeup.Sleep(t.Context(), time.Millisecond) {
				_ = use(t.Context())
			}
		})
	}
}

func TestALockedTableHoldsUpOnlyItsOwnQueries(t *testing.T) {
	t.Parallel()
	for locked := range uses(nil) {
		t.Run(locked, func(t *testing.T) {
			t.Parallel()
			url := pgtest.URL(t)
			d := open(t, url)
			up := d.postgres.link.current()
			pgtest.Lock(t, url, locked)
			crowd(t, uses(d)[locked])
			until(t, "they wait", func() bool {
				return pgtest.Query[bool](t, url, `SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`)
			})
			for table, use := range uses(d) {
				if table != locked {
					must(t, use(t.Context()))
				}
			}
			if locked == "plughost_state" { // which the check reads too
				time.Sleep(slowAfter + checkLimit + time.Second)
			}
			must(t, context.Cause(up))
		})
	}
}

func TestAFullPoolIsNoOutage(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	d := open(t, url)
	up := d.postgres.link.current()
	pgtest.Lock(t, url, "plughost_values, plughost_calls, plughost_approvals")
	for _, table := range []string{"plughost_values", "plughost_calls", "plughost_approvals"} {
		crowd(t, uses(d)[table])
	}
	until(t, "the pool is full", func() bool { return d.postgres.pool.Stats().InUse >= sharedConns })
	must(t, d.postgres.join(t.Context()))
	fails(t, within(t.Context(), 50*time.Millisecond, uses(d)["plughost_calls"]), "is too busy")
	must(t, context.Cause(up))
}

func TestADatabaseThatIsNotUTF8IsRefused(t *testing.T) {
	t.Parallel()
	server, name := pgtest.Need(t), pgtest.Name()
	pgtest.Exec(t, server, "CREATE DATABASE "+name+" ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
	t.Cleanup(func() { pgtest.Exec(t, server, "DROP DATABASE "+name+" WITH (FORCE)") })
	_, err := tryOpen(t, pgtest.Edit(t, server, func(u *url.URL) { u.Path = "/" + name }), t.TempDir())
	fails(t, err, "its encoding is LATIN1", "ENCODING 'UTF8'")
}
