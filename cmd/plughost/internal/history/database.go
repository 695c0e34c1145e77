package history

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/statedir"
)

// FileName is that of the database in the state folder.
const FileName = "history.db"

// SQLite keeps its log, and the index of that, beside the database.
const (
	logSuffix   = "-wal"
	indexSuffix = "-shm"
)

const (
	lockWait   = "500" // ms that a write waits for another program's lock
	maxReaders = 4
)

// A database is one opening of the file.
type database struct {
	path            string
	writer, readers *sql.DB
	// file stays open as long as they do: closing any descriptor of it would drop their locks.
	file             *os.File
	main, log, index fs.FileInfo // as they were opened
	damage           atomic.Pointer[error]
	synced           atomic.Bool // the file and its name have reached the disk

	lastEntry, lastCall, lastPacked int64 // places
	upkeep
}

func openDatabase(dir string) (_ *database, err error) {
	d := &database{path: filepath.Join(dir, FileName)}
	d.scrubDue = disk.Exists(d.path + logSuffix) // a host was killed
	// SQLite would make it readable to all. Its other files take this one's mode.
	if d.file, err = os.OpenFile(d.path, os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return nil, err
	}
	if d.main, err = d.file.Stat(); err != nil {
		return nil, errors.Join(err, d.file.Close())
	}
	if d.main.Mode().Perm()&0o077 != 0 {
		_ = d.file.Chmod(0o600) // one that belongs to another user is as that user wants it
	}
	source := (&url.URL{Scheme: "file", Path: d.path}).String() + "?mode=rw&_pragma=busy_timeout(" + lockWait + ")"
	// These fail only for a driver that is not linked.
	d.writer, _ = sql.Open("sqlite", source+"&_txlock=immediate&_pragma=synchronous(NORMAL)&_pragma=secure_delete(ON)&_pragma=temp_store(MEMORY)")
	d.readers, _ = sql.Open("sqlite", source+"&_pragma=query_only(ON)&_pragma=temp_store(MEMORY)")
	d.writer.SetMaxOpenConns(1)
	d.readers.SetMaxOpenConns(maxReaders)
	if err := d.load(); err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

func (d *database) load() (err error) {
	if d.main.Size() > 0 { // before SQLite plays a log back into it
		if err := d.checkHeader(); err != nil {
			return err
		}
	}
	if err := d.migrate(); err != nil {
		return err
	}
	// Without calls their places start from the clock, so that no cursor of an earlier file lies ahead.
	err = d.writer.QueryRow(`SELECT (SELECT coalesce(max(place), 0) FROM journal), (SELECT coalesce(max(place), ?1) FROM calls),
		coalesce((SELECT max(last) FROM packs), (SELECT min(place) - 1 FROM calls), ?1)`, time.Now().UnixMicro(),
	).Scan(&d.lastEntry, &d.lastCall, &d.lastPacked)
	if err != nil {
		return err
	}
	if d.log, err = os.Stat(d.path + logSuffix); err != nil {
		return err
	}
	d.index, err = os.Stat(d.path + indexSuffix)
	return err
}

func (d *database) close() {
	_, _ = d.readers.Close(), d.writer.Close() // what they cannot move to the file stays in the log
	if !isAt(d.path, d.main) {
		// The log of a file that is gone would damage the one that takes its place.
		for suffix, opened := range map[string]fs.FileInfo{logSuffix: d.log, indexSuffix: d.index} {
			if isAt(d.path+suffix, opened) {
				_ = os.Remove(d.path + suffix)
			}
		}
	}
	_ = d.file.Close()
}

func isAt(path string, opened fs.FileInfo) bool {
	now, err := os.Stat(path)
	return err == nil && os.SameFile(now, opened)
}

var (
	errRemoved    = errors.New("it was deleted or replaced")
	errLogRemoved = errors.New("its log was deleted")
)

// check notices what has been done to the files behind SQLite's back, which would go on writing to them.
func (d *database) check() error {
	index, err := os.Stat(d.path + indexSuffix)
	hasIndex := err == nil && os.SameFile(index, d.index) && index.Size() >= d.index.Size()
	switch found := d.damage.Load(); {
	case !isAt(d.path, d.main):
		return errRemoved
	case found != nil:
		return *found
	}
	if err := d.checkHeader(); err != nil || hasIndex && isAt(d.path+logSuffix, d.log) {
		return err
	}
	return errLogRemoved
}

func (d *database) checkHeader() error {
	const magic = "SQLite format 3\x00"
	header := make([]byte, len(magic))
	if _, err := d.file.ReadAt(header, 0); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if string(header) != magic {
		return damage("it is not an SQLite database")
	}
	return nil
}

// damage is a fault in the file's content that SQLite does not know of.
type damage string

func (d damage) Error() string { return string(d) }

func isDamage(err error) bool {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		code := e.Code() & 0xff
		return code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB || e.Code() == sqlite3.SQLITE_IOERR_SHORT_READ ||
			code == sqlite3.SQLITE_ERROR && (strings.Contains(e.Error(), "no such table") || strings.Contains(e.Error(), "unsupported file format"))
	}
	_, ok := errors.AsType[damage](err)
	return ok
}

// moveAside moves the database and its log to the folder of damaged files.
func moveAside(dir string) (keptAt string, err error) {
	path := filepath.Join(dir, FileName)
	keptAt = filepath.Join(dir, statedir.Damaged, time.Now().UTC().Format("history-20060102T150405.000000Z.db"))
	if err := os.Mkdir(filepath.Dir(keptAt), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	for _, suffix := range []string{logSuffix, indexSuffix, ""} {
		if err := os.Rename(path+suffix, keptAt+suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return keptAt, nil
}

// sync makes all that has been committed durable. A commit alone outlasts a kill, but not a power cut.
func (d *database) sync() error {
	if !d.synced.Load() {
		if err := errors.Join(d.file.Sync(), disk.Sync(filepath.Dir(d.path))); err != nil {
			return err
		}
		d.synced.Store(true)
	}
	return disk.Sync(d.path + logSuffix)
}

func (d *database) exec(statement string, args ...any) error {
	_, err := d.writer.Exec(statement, args...)
	return err
}

func (d *database) write(change func(*sql.Tx) error) error {
	return transact(context.Background(), d.writer, change)
}

func transact(ctx context.Context, db *sql.DB, work func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback() // SQLite may have done so itself
		return err
	}
	return tx.Commit()
}

// eachRow scans each row of a query into fields, and then calls visit, for as long as that returns true.
func eachRow(tx *sql.Tx, query string, args, fields []any, visit func() bool) error {
	rows, err := tx.Query(query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return damage(err.Error())
		}
		if !visit() {
			break
		}
	}
	return rows.Err()
}

// direction is the SQL for an order that starts with the newest, or with the oldest.
func direction(newest bool) string {
	if newest {
		return "DESC"
	}
	return "ASC"
}
