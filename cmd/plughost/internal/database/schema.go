package database

import (
	"context"
	"fmt"
)

// schemaVersion is the number of migrations.
const schemaVersion = 1

// A migration takes the schema to the next version. One that has been released never changes.
type migration struct {
	both     string // in words that SQLite knows too
	postgres string
}

func migrations() [schemaVersion]migration {
	return [...]migration{{both: deployedTables, postgres: sharedTables + historyTables}}
}

const deployedTables = `
CREATE TABLE plughost_schema (version integer NOT NULL);
INSERT INTO plughost_schema VALUES (0);

CREATE TABLE plughost_state (id text PRIMARY KEY, revision bigint NOT NULL, sum text NOT NULL);
INSERT INTO plughost_state VALUES ('', 0, '');
CREATE TABLE plughost_records (name text PRIMARY KEY, sum text NOT NULL, files text NOT NULL, data bytea NOT NULL);
CREATE TABLE plughost_files (sum text NOT NULL, part integer NOT NULL, data bytea NOT NULL, PRIMARY KEY (sum, part));
`

const sharedTables = `
ALTER TABLE plughost_schema ADD PRIMARY KEY (version);
ALTER TABLE plughost_files ALTER data SET STORAGE EXTERNAL; -- they are compressed already
CREATE TABLE plughost_secret (secret bytea PRIMARY KEY);

CREATE TABLE plughost_hosts (
	id text PRIMARY KEY, name text NOT NULL, run bigint NOT NULL, seen timestamptz NOT NULL, sum text NOT NULL, report bytea NOT NULL
) WITH (fillfactor = 50); -- room to renew seen in place

CREATE TABLE plughost_values (key bytea PRIMARY KEY, version bigint NOT NULL, expires timestamptz NOT NULL, data bytea NOT NULL);
CREATE INDEX plughost_values_by_expiry ON plughost_values (expires);
`

// A newerError is the version of a schema that a later release has made.
type newerError int

func (e newerError) Error() string {
	return fmt.Sprintf("the database has schema %d, and this plughost knows up to schema %d: upgrade plughost", int(e), schemaVersion)
}

// An olderError is the version of a schema that is yet to be migrated, as after a restore.
type olderError int

func (e olderError) Error() string {
	return fmt.Sprintf("the database has gone back to schema %d, and is about to be migrated", int(e))
}

func checkVersion(version int) error {
	switch {
	case version > schemaVersion:
		return newerError(version)
	case version < schemaVersion:
		return olderError(version)
	}
	return nil
}

const versionQuery = `SELECT version FROM plughost_schema`

func checkSchema(ctx context.Context, q Querier) error {
	var version int
	if err := q.QueryRowContext(ctx, versionQuery).Scan(&version); err != nil {
		return err
	}
	return checkVersion(version)
}

// migrationFrom returns the statements that bring a schema up to date.
func migrationFrom(version int, shared bool) (script string) {
	all := migrations()
	for _, m := range all[version:] {
		if script += m.both; shared {
			script += m.postgres
		}
	}
	return script + fmt.Sprintf("UPDATE plughost_schema SET version = %d;", schemaVersion)
}
