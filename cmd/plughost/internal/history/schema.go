package history

import (
	"database/sql"
	"errors"
	"fmt"
)

// schemaVersion is the database's user_version. docs/state.md describes the tables.
const schemaVersion = 1

// Times are microseconds since 1970. The calls have no index in SQL: see pack.
const schema = `
CREATE TABLE journal (
	place INTEGER PRIMARY KEY, time BIGINT NOT NULL, plugin TEXT NOT NULL, version TEXT NOT NULL, state TEXT NOT NULL,
	reason TEXT NOT NULL, caller TEXT NOT NULL, outcome TEXT NOT NULL, routine BOOLEAN NOT NULL);
CREATE INDEX journal_by_plugin ON journal (plugin, place);
CREATE INDEX journal_by_time ON journal (time);
CREATE INDEX journal_routine ON journal (place) WHERE routine;

CREATE TABLE calls (
	place INTEGER PRIMARY KEY, id TEXT NOT NULL, time BIGINT NOT NULL, caller TEXT NOT NULL, tool TEXT NOT NULL, kind TEXT NOT NULL,
	source TEXT NOT NULL, version TEXT NOT NULL, outcome TEXT NOT NULL, duration_us BIGINT NOT NULL, approved_by TEXT NOT NULL);
CREATE TABLE running (
	id TEXT PRIMARY KEY, time BIGINT NOT NULL, caller TEXT NOT NULL, tool TEXT NOT NULL, kind TEXT NOT NULL,
	source TEXT NOT NULL, version TEXT NOT NULL, outcome TEXT NOT NULL, duration_us BIGINT NOT NULL, approved_by TEXT NOT NULL);
CREATE TABLE packs (
	last INTEGER PRIMARY KEY, first BIGINT NOT NULL, oldest BIGINT NOT NULL, newest BIGINT NOT NULL, names BLOB NOT NULL, calls BLOB NOT NULL);

CREATE TABLE approvals (
	id TEXT PRIMARY KEY, time BIGINT NOT NULL, expires BIGINT NOT NULL, caller TEXT NOT NULL, state TEXT NOT NULL,
	answered_by TEXT NOT NULL, digest TEXT NOT NULL, details TEXT NOT NULL, args BLOB NOT NULL);
`

var errNewer = errors.New("upgrade plughost, or move the file away")

// migrate brings the database to this release's schema. It writes nothing to that of a later one.
func (d *database) migrate() error {
	var version, tables int
	if err := d.writer.QueryRow(`SELECT user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version`).Scan(&version, &tables); err != nil {
		return err
	}
	switch {
	case version > schemaVersion:
		return fmt.Errorf("%s has schema %d, and this plughost reads up to schema %d: %w", d.path, version, schemaVersion, errNewer)
	case version == schemaVersion: // a backup may have lost the mode
		return d.exec(`PRAGMA journal_mode = WAL`)
	case tables > 0:
		return damage("it holds another program's tables")
	}
	// An empty database is not worth waiting for the disk. The first sync covers it.
	if err := d.exec(`PRAGMA synchronous = OFF; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL`); err != nil {
		return err
	}
	err := d.write(func(tx *sql.Tx) error {
		_, err := tx.Exec(fmt.Sprintf("%s PRAGMA user_version = %d", schema, schemaVersion))
		return err
	})
	if err != nil {
		return err
	}
	return d.exec(`PRAGMA synchronous = NORMAL`)
}
