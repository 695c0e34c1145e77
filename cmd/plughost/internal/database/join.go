package database

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"time"
)

const (
	migrationLock  = 0x706c7567686f7374 // "plughost"
	migrationLimit = 10 * time.Minute
	secretSize     = 32
)

// join makes sure that the database answers and has this release's schema, and learns the fleet's secret.
func (p *postgres) join(ctx context.Context) error {
	err := p.introduce(ctx)
	if codeOf(err) == undefinedTable || errors.As(err, new(olderError)) {
		ctx, cancel := context.WithTimeout(ctx, migrationLimit)
		defer cancel()
		if err = p.withConn(ctx, migrate); err == nil {
			err = p.introduce(ctx)
		}
	}
	return err
}

func (p *postgres) introduce(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, checkLimit)
	defer cancel()
	joined := membership{Database: p.place}
	err := p.withConn(ctx, func(ctx context.Context, conn *sql.Conn) error {
		if err := checkServer(ctx, conn); err != nil {
			return err
		}
		err := checkSchema(ctx, conn)
		if err == nil {
			err = conn.QueryRowContext(ctx, `SELECT id, secret FROM plughost_state, plughost_secret`).Scan(&joined.Fleet, &joined.Secret)
		}
		if isSilence(err) { // though it has just answered
			return errBusy
		}
		return err
	})
	if err == nil {
		p.self.join(joined)
	}
	return err
}

// checkServer reads no table, so no lock holds it up.
func checkServer(ctx context.Context, conn *sql.Conn) error {
	var encoding string
	var standby bool
	err := conn.QueryRowContext(ctx, `SELECT current_setting('server_encoding'), current_setting('transaction_read_only')::boolean`).Scan(&encoding, &standby)
	switch {
	case err != nil:
		return err
	case encoding != "UTF8":
		return encodingError(encoding)
	case standby: // it may be behind, and a host that followed it would go back
		return errReadOnly
	}
	return nil
}

// migrate finds nothing to do if another host had the lock first.
func migrate(ctx context.Context, conn *sql.Conn) error {
	tx, err := conn.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if _, err := tx.ExecContext(ctx, `SELECT pg_advisory_xact_lock($1) FROM `+limits(migrationLimit), int64(migrationLock)); err != nil {
		return err
	}
	// to_regclass could answer from what this session knew before it had the lock.
	var exists bool
	err = tx.QueryRowContext(ctx, `SELECT EXISTS (SELECT FROM pg_tables WHERE tablename = 'plughost_schema' AND schemaname = ANY (current_schemas(false)))`).Scan(&exists)
	if err != nil {
		return err
	}
	var from olderError
	if exists {
		if err := checkSchema(ctx, tx); !errors.As(err, &from) {
			return err
		}
		// Every write reads this table, so none by an older host overlaps the migration.
		if _, err := tx.ExecContext(ctx, `LOCK TABLE plughost_schema`); err != nil {
			return err
		}
	}
	if _, err := tx.ExecContext(ctx, migrationFrom(int(from), true)); err != nil {
		return err
	}
	if !exists {
		secret := make([]byte, secretSize)
		rand.Read(secret)
		_, err := tx.ExecContext(ctx, `WITH named AS (UPDATE plughost_state SET id = $1) INSERT INTO plughost_secret VALUES ($2)`, rand.Text(), secret)
		if err != nil {
			return err
		}
	}
	return tx.Commit()
}
