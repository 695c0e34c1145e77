// Package database keeps what a fleet shares in PostgreSQL, and what a single host
// has been deployed in SQLite. docs/database.md describes the tables.
package database

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/plughost/plughost/fleet"
)

const (
	queryLimit  = 5 * time.Second
	bulkLimit   = time.Minute      // for all records, or a transaction of the history
	commitLimit = 10 * time.Minute // each of its statements has a limit too
)

// An engine is what differs between PostgreSQL and SQLite.
type engine interface {
	open(stateDir string) error
	close()
	// use lends work a connection, and puts its error in words for people. The limit includes the wait for that.
	use(ctx context.Context, kind lane, limit time.Duration, work func(context.Context, *sql.Conn) error) error
	// prepare makes the tables, if that has been put off until the first commit.
	prepare(context.Context) error
	// begin starts a transaction, and checks the schema's version in it.
	begin(ctx context.Context, conn *sql.Conn, readOnly bool) (*sql.Tx, error)
	// exec runs a statement of a commit, and returns the number of rows that it changed.
	exec(ctx context.Context, tx *sql.Tx, statement string, args ...any) (int64, error)
	// announce has the other hosts woken when a commit is made.
	announce(context.Context, *sql.Tx) error
	// loaded is told the ID of each state that was read.
	loaded(id string)
}

// DB is a [fleet.Store]. It is safe for concurrent use.
type DB struct {
	engine   engine
	postgres *postgres // the engine, unless that is SQLite
	self     *identity
	roll     roll
	wakeUps  *wakeUps
	opened   sync.Once
	closed   sync.Once
}

var _ fleet.Store = (*DB)(nil)

// New returns the database at a PostgreSQL URL or, for "", the state folder's. It
// reads PGPASSWORD and its kin now, but connects only in Open.
func New(url string, log func() *zerolog.Logger) (*DB, error) {
	d := &DB{engine: &sqlite{}, self: newIdentity(log), wakeUps: newWakeUps()}
	if url != "" {
		var err error
		if d.postgres, err = newPostgres(url, d.self, d.wakeUps, log); err != nil {
			return nil, err
		}
		d.engine = d.postgres
	}
	return d, nil
}

// Open fails for a newer schema, and for a mistake in the setting unless this host has joined with it before.
func (d *DB) Open(stateDir string) (err error) {
	d.opened.Do(func() {
		d.self.open(stateDir, d.Shared())
		err = d.engine.open(stateDir)
	})
	return err
}

// Close is safe to call twice.
func (d *DB) Close() error {
	d.closed.Do(func() {
		d.signOff()
		d.engine.close()
	})
	return nil
}

// Shared says that other hosts may use the same database.
func (d *DB) Shared() bool { return d.postgres != nil }

func (d *DB) Address() string {
	if !d.Shared() {
		return ""
	}
	return d.postgres.place
}

// Values returns nil unless the database is shared.
func (d *DB) Values() fleet.Values {
	if !d.Shared() {
		return nil
	}
	return values{d.postgres}
}

// Secret returns 32 random bytes that all hosts of the fleet have, or nil until this one has joined.
func (d *DB) Secret() []byte {
	if !d.Shared() {
		return nil
	}
	return d.self.membership(d.postgres.place).Secret
}

// Read runs work in a transaction that sees one moment of a shared database. Like Write, it
// fails at once in a known outage, and lasts a minute at most. Work must use the context
// that it is given, and PostgreSQL ends a transaction that is left idle for five seconds.
func (d *DB) Read(ctx context.Context, work func(context.Context, *sql.Tx) error) error {
	return d.transact(ctx, historyLane, bulkLimit, true, work)
}

// Write runs work in a transaction of a shared database, and commits that if work returns nil.
func (d *DB) Write(ctx context.Context, work func(context.Context, *sql.Tx) error) error {
	return d.transact(ctx, historyLane, bulkLimit, false, work)
}

// Brief is Write for work that a call waits for. It does not queue behind Read and Write, and lasts five seconds at most.
func (d *DB) Brief(ctx context.Context, work func(context.Context, *sql.Tx) error) error {
	return d.transact(ctx, approvalLane, queryLimit, false, work)
}

func (d *DB) transact(ctx context.Context, kind lane, limit time.Duration, readOnly bool, work func(context.Context, *sql.Tx) error) error {
	return d.engine.use(ctx, kind, limit, func(ctx context.Context, conn *sql.Conn) error {
		tx, err := d.engine.begin(ctx, conn, readOnly)
		if err != nil {
			return err
		}
		defer tx.Rollback()
		if err := work(ctx, tx); err != nil {
			return err
		}
		return tx.Commit()
	})
}

// A Querier is a connection or a transaction.
type Querier interface {
	QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	QueryRowContext(context.Context, string, ...any) *sql.Row
}

// EachRow scans each row of a query into fields, and then calls visit.
func EachRow(ctx context.Context, q Querier, query string, args, fields []any, visit func()) error {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return errors.Join(err, rows.Close())
		}
		visit()
	}
	return rows.Err()
}

func rowsAffected(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// notNull keeps a nil slice from being stored as NULL.
func notNull(data []byte) []byte {
	if data == nil {
		return []byte{}
	}
	return data
}
