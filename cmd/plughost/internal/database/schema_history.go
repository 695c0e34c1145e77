package database

// historyTables are those of package history. Times are microseconds since 1970. As in
// history.db, packs stand in for indexes of the calls' callers, tools, outcomes and hosts.
const historyTables = `
CREATE TABLE plughost_calls (
	place bigint PRIMARY KEY, time bigint NOT NULL, duration_us bigint NOT NULL, id text NOT NULL, host text NOT NULL, caller text NOT NULL,
	tool text NOT NULL, kind text NOT NULL, source text NOT NULL, version text NOT NULL, outcome text NOT NULL, approved_by text NOT NULL,
	UNIQUE (time, id));
CREATE INDEX plughost_calls_approved ON plughost_calls (id) WHERE approved_by <> '';
CREATE TABLE plughost_running (
	id text PRIMARY KEY, time bigint NOT NULL, duration_us bigint NOT NULL, host text NOT NULL, caller text NOT NULL,
	tool text NOT NULL, kind text NOT NULL, source text NOT NULL, version text NOT NULL, outcome text NOT NULL, approved_by text NOT NULL,
	run text NOT NULL, listed bigint NOT NULL DEFAULT 0);
CREATE TABLE plughost_packs (
	last bigint PRIMARY KEY, first bigint NOT NULL, count bigint NOT NULL, oldest bigint NOT NULL, newest bigint NOT NULL,
	names bytea NOT NULL, calls bytea NOT NULL, hosts bytea NOT NULL);
ALTER TABLE plughost_packs ALTER calls SET STORAGE EXTERNAL; -- decompressing them would take most of a query's time

CREATE TABLE plughost_journal (
	place bigint PRIMARY KEY, time bigint NOT NULL, origin bigint NOT NULL, host text NOT NULL, plugin text NOT NULL, version text NOT NULL,
	state text NOT NULL, reason text NOT NULL, caller text NOT NULL, outcome text NOT NULL, routine boolean NOT NULL,
	UNIQUE (time, origin));
CREATE INDEX plughost_journal_by_plugin ON plughost_journal (plugin, place);
CREATE INDEX plughost_journal_by_outcome ON plughost_journal (outcome, place) WHERE outcome <> '';
CREATE INDEX plughost_journal_routine ON plughost_journal (place) WHERE routine;

CREATE TABLE plughost_marks (
	run text PRIMARY KEY, host text NOT NULL, seen timestamptz NOT NULL,
	call_place bigint NOT NULL, call_time bigint NOT NULL, entry_place bigint NOT NULL, entry_time bigint NOT NULL
) WITH (fillfactor = 50);
-- These two have one row each. Their keys never change, and are there for logical replication.
CREATE TABLE plughost_places (one boolean PRIMARY KEY, last bigint NOT NULL);
INSERT INTO plughost_places VALUES (true, 0);
CREATE TABLE plughost_upkeep (one boolean PRIMARY KEY, done timestamptz NOT NULL);
INSERT INTO plughost_upkeep VALUES (true, '-infinity');

CREATE TABLE plughost_approvals (
	id text PRIMARY KEY, place bigint GENERATED ALWAYS AS IDENTITY, time bigint NOT NULL, expires bigint NOT NULL, caller text NOT NULL,
	state text NOT NULL, answered_by text NOT NULL, digest text NOT NULL, details bytea NOT NULL, args bytea NOT NULL);
CREATE INDEX plughost_approvals_by_caller ON plughost_approvals (caller);
`
