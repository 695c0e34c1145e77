package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/rs/zerolog"

	"github.com/plughost/plughost/internal/wakeup"
)

const (
	// A host at rest uses one connection of its pool, and one more to listen.
	poolSize = sharedConns + 1
	poolIdle = 5 * time.Second

	// The server ends a transaction whose host has been quiet for idleLimit. Those that
	// wait for its locks have more patience than that.
	idleLimit      = 5 * time.Second
	statementLimit = 20 * time.Second
)

// postgres relies on no session, so that it works through a pooler of transactions.
type postgres struct {
	config  *pgx.ConnConfig
	place   string // host, port and database
	pool    *sql.DB
	lanes   *lanes
	link    *link
	self    *identity
	wakeUps *wakeUps
	log     func() *zerolog.Logger
	stop    context.CancelFunc
	tasks   sync.WaitGroup
}

func newPostgres(url string, self *identity, wakeUps *wakeUps, log func() *zerolog.Logger) (*postgres, error) {
	config, err := configOf(url)
	if err != nil {
		return nil, fmt.Errorf("database: %w", err)
	}
	return &postgres{config: config, place: placeOf(config), lanes: newLanes(), link: newLink(), self: self, wakeUps: wakeUps, log: log, stop: func() {}}, nil
}

func (p *postgres) open(string) error {
	config := p.config.Copy()
	// Behind a pooler these may be meant for another client, and pgx would keep them for ever.
	config.OnNotification = func(*pgconn.PgConn, *pgconn.Notification) {}
	p.pool = stdlib.OpenDB(*config)
	p.pool.SetMaxOpenConns(poolSize)
	p.pool.SetMaxIdleConns(poolSize)
	p.pool.SetConnMaxIdleTime(poolIdle)

	ctx, stop := context.WithCancel(context.Background())
	p.stop = stop
	err := p.join(ctx)
	isNew := p.self.membership(p.place).Secret == nil
	if errors.As(err, new(newerError)) || isNew && advice(err) != "" {
		p.close()
		return fmt.Errorf("database: %w", p.explain(err))
	}
	p.note(err)
	p.tasks.Go(func() { p.keepJoined(ctx) })
	p.tasks.Go(func() { p.listen(ctx) })
	p.tasks.Go(func() { p.sweep(ctx) })
	return nil
}

func (p *postgres) close() {
	p.stop()
	p.tasks.Wait()
	p.link.set(errClosed)
	if p.pool != nil {
		_ = p.pool.Close() // the server notices by itself
	}
}

func (p *postgres) prepare(context.Context) error { return nil }

func (p *postgres) use(ctx context.Context, kind lane, limit time.Duration, work func(context.Context, *sql.Conn) error) error {
	up := p.link.current()
	if up.Err() != nil {
		return context.Cause(up)
	}
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer context.AfterFunc(up, cancel)()
	defer time.AfterFunc(slowAfter, p.link.doubt).Stop()
	err := p.lanes.run(bounded, kind, func() error { return p.withConn(bounded, work) })
	switch {
	case err == nil:
		return nil
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case up.Err() != nil:
		return context.Cause(up)
	case errors.Is(err, errBusy):
		return p.explain(err)
	case bounded.Err() != nil:
		err = context.DeadlineExceeded
	case !isDatabases(err):
		return err
	}
	p.link.doubt()
	return p.explain(err)
}

// withConn waits out a server that has no connection to spare, since one of the pool's may come free.
func (p *postgres) withConn(ctx context.Context, work func(context.Context, *sql.Conn) error) error {
	conn, err := p.pool.Conn(ctx)
	for wait := 10 * time.Millisecond; codeOf(err) == tooManyConnections && wait < time.Second && wakeup.Sleep(ctx, wait); wait *= 2 {
		conn, err = p.pool.Conn(ctx)
	}
	if err != nil {
		return err
	}
	defer conn.Close()
	return work(ctx, conn)
}

// begin's read of the version keeps a migration waiting until the transaction has ended.
func (p *postgres) begin(ctx context.Context, conn *sql.Conn, readOnly bool) (*sql.Tx, error) {
	options := &sql.TxOptions{Isolation: sql.LevelReadCommitted}
	if readOnly {
		options = &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}
	}
	tx, err := conn.BeginTx(ctx, options)
	if err != nil {
		return nil, err
	}
	var version int
	err = tx.QueryRowContext(ctx, `SELECT version FROM plughost_schema, `+limits(statementLimit)).Scan(&version)
	if err == nil {
		err = checkVersion(version)
	}
	if err != nil {
		_ = tx.Rollback() // it has done nothing
		return nil, err
	}
	return tx, nil
}

// limits is SET LOCAL, in a form that can be part of a query.
func limits(statement time.Duration) string {
	return fmt.Sprintf(`set_config('idle_in_transaction_session_timeout', '%d', true) idle, set_config('statement_timeout', '%d', true) busy`,
		idleLimit.Milliseconds(), statement.Milliseconds())
}

// exec sends the statement as one message. No limit of the server's covers the
// wait between the several messages of the usual protocol, where a host may freeze too.
func (p *postgres) exec(ctx context.Context, tx *sql.Tx, statement string, args ...any) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, statementLimit+time.Second)
	defer cancel()
	return rowsAffected(tx.ExecContext(ctx, statement, append([]any{pgx.QueryExecModeSimpleProtocol}, args...)...))
}

func (p *postgres) announce(ctx context.Context, tx *sql.Tx) error {
	_, err := p.exec(ctx, tx, "NOTIFY "+commitChannel)
	return err
}

// loaded notices a database that was replaced by another fleet's, which has another secret.
func (p *postgres) loaded(id string) {
	if id != p.self.membership(p.place).Fleet {
		p.link.doubt()
	}
}

// isCurrent is the condition of each write outside a transaction.
func isCurrent() string { return fmt.Sprintf("(%s) = %d", versionQuery, schemaVersion) }

// change runs one statement that has the condition isCurrent, and reports whether it found a row.
func (p *postgres) change(ctx context.Context, kind lane, statement string, args ...any) (found bool, err error) {
	err = p.use(ctx, kind, queryLimit, func(ctx context.Context, conn *sql.Conn) error {
		rows, err := rowsAffected(conn.ExecContext(ctx, statement, args...))
		if found = rows > 0; found || err != nil {
			return err
		}
		return checkSchema(ctx, conn)
	})
	return found, err
}
