package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/plughost/plughost/internal/disk"
)

// FileName is that of the database in the state folder of a host that is in no fleet.
const FileName = "fleet.db"

var errNoFile = errors.New("nothing has been deployed to this host")

// sqlite has no file until the first commit.
type sqlite struct {
	path      string
	pool      *sql.DB
	preparing sync.Mutex
}

func (s *sqlite) open(stateDir string) error {
	s.path = filepath.Join(stateDir, FileName)
	// This fails only for a driver that is not linked.
	s.pool, _ = sql.Open("sqlite", (&url.URL{Scheme: "file", Path: s.path}).String()+
		"?mode=rw&_txlock=immediate&_pragma=busy_timeout(2000)&_pragma=secure_delete(ON)&_pragma=temp_store(MEMORY)")
	s.pool.SetMaxOpenConns(1)
	s.pool.SetMaxIdleConns(0) // each use opens the file anew, and so sees one that was put in its place
	// Any other fault is that of each later use too, and the host can start from its own copy.
	if err := s.migrate(context.Background()); errors.As(err, new(newerError)) {
		return fmt.Errorf("%s: %w", s.path, err)
	}
	return nil
}

func (s *sqlite) close() {
	if s.pool != nil {
		_ = s.pool.Close() // no connection is kept
	}
}

func (s *sqlite) prepare(ctx context.Context) error {
	s.preparing.Lock()
	defer s.preparing.Unlock()
	if disk.Exists(s.path) {
		return s.migrate(ctx)
	}
	// The file appears with its tables, or not at all.
	draft, dir := &sqlite{}, s.path+".draft"
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil { // a kill may have left one
		return err
	}
	defer os.RemoveAll(dir)
	// SQLite would make it readable to all. Its journal takes this file's mode.
	if err := os.WriteFile(filepath.Join(dir, FileName), nil, 0o600); err != nil {
		return err
	}
	defer draft.close()
	if err := errors.Join(draft.open(dir), draft.migrate(ctx)); err != nil {
		return err
	}
	if err := os.Rename(draft.path, s.path); err != nil {
		return err
	}
	return disk.Sync(filepath.Dir(s.path))
}

func (s *sqlite) migrate(ctx context.Context) error {
	return s.use(ctx, changeLane, bulkLimit, func(ctx context.Context, conn *sql.Conn) error {
		var tables int
		if err := conn.QueryRowContext(ctx, `SELECT count(*) FROM sqlite_schema`).Scan(&tables); err != nil {
			return err
		}
		var from olderError
		if tables > 0 {
			if err := checkSchema(ctx, conn); !errors.As(err, &from) {
				return err
			}
		}
		// After a failure, closing the connection rolls back.
		_, err := conn.ExecContext(ctx, "PRAGMA auto_vacuum = FULL; BEGIN IMMEDIATE;"+migrationFrom(int(from), false)+"COMMIT;")
		return err
	})
}

// use sets no limit, since it may wait behind a commit, and a local file does not go silent.
func (s *sqlite) use(ctx context.Context, _ lane, _ time.Duration, work func(context.Context, *sql.Conn) error) error {
	if s.pool == nil {
		return errClosed
	}
	if _, err := os.Stat(s.path); errors.Is(err, fs.ErrNotExist) {
		return errNoFile
	}
	conn, err := s.pool.Conn(ctx)
	if err == nil {
		defer conn.Close()
		err = work(ctx, conn)
	}
	if fault, ok := errors.AsType[*driver.Error](err); ok {
		switch fault.Code() & 0xff {
		case codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB, codes.SQLITE_ERROR:
			return fmt.Errorf("%s is damaged (%w): restore it from a backup, or move it away and deploy again", s.path, err)
		}
		return fmt.Errorf("%s: %w", s.path, err)
	}
	return err
}

func (s *sqlite) begin(ctx context.Context, conn *sql.Conn, readOnly bool) (*sql.Tx, error) {
	tx, err := conn.BeginTx(ctx, &sql.TxOptions{ReadOnly: readOnly})
	if err != nil {
		return nil, err
	}
	if err := checkSchema(ctx, tx); err != nil {
		_ = tx.Rollback() // it has done nothing
		return nil, err
	}
	return tx, nil
}

func (s *sqlite) exec(ctx context.Context, tx *sql.Tx, statement string, args ...any) (int64, error) {
	return rowsAffected(tx.ExecContext(ctx, statement, args...))
}

func (s *sqlite) announce(context.Context, *sql.Tx) error { return nil }

func (s *sqlite) loaded(string) {}
