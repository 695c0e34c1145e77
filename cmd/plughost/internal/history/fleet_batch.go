package history

import (
	"context"
	"database/sql"
	"fmt"
	"math"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/observe"
)

// A batch is what follows some marks in history.db.
type batch struct {
	calls     []inspect.CallRecord
	firstCall int64 // its place
	entries   []inspect.JournalEntry
	marks     marks // at its end
}

func (b *batch) len() int { return len(b.calls) + len(b.entries) }

// load takes up to limit records, and up to shipAtOnce of each kind.
func (b *batch) load(tx *sql.Tx, from marks, limit int) error {
	after, err := from.find(tx)
	if err != nil {
		return err
	}
	b.marks = from
	if b.calls, err = selectCalls(tx, `FROM calls WHERE place > ? ORDER BY place LIMIT ?`, after.call, min(limit, shipAtOnce)); err != nil {
		return err
	}
	if n := len(b.calls); n > 0 {
		b.marks.call.time = b.calls[n-1].Time.UnixMicro()
		err := tx.QueryRow(`SELECT min(place), max(place) FROM (SELECT place FROM calls WHERE place > ? ORDER BY place LIMIT ?)`, after.call, n).
			Scan(&b.firstCall, &b.marks.call.place)
		if err != nil {
			return err
		}
	}
	if b.len() == limit {
		return nil
	}
	return scanEntries(tx, inspect.JournalQuery{}, after.entry, math.MaxInt64, func(e inspect.JournalEntry) bool {
		b.entries, b.marks.entry = append(b.entries, e), mark{e.Place, e.Time.UnixMicro()}
		return len(b.entries) < shipAtOnce && b.len() < limit
	})
}

// noteRefused tells of the one record of a batch, which has been passed over.
func (f *Fleet) noteRefused(b batch, err error) {
	const text = "the %s of %s is only in this host's " + FileName + ", since %v"
	switch {
	case len(b.calls) > 0:
		f.noteGap(fmt.Sprintf(text, "call", stamp(b.calls[0].Time), err))
	case b.entries[0].Outcome != string(observe.Gap): // or else each note could bring another; the log has it
		f.noteGap(fmt.Sprintf(text, "journal's entry", stamp(b.entries[0].Time), err))
	}
}

// takePlaces is the statement that reserves the places after `after` for $1 rows, if a condition that follows holds. Its lock
// lasts until the commit, so places become visible in their order, and no cursor skips a late record.
// They keep up with the clock, so a database that was restored gives none out twice.
const takePlaces = `UPDATE plughost_places SET last = greatest(last, (extract(epoch FROM clock_timestamp()) * 1000000)::bigint) + $1::bigint
	WHERE $1::bigint > 0 AND `

// send is one statement, so that it takes no lock before all of the batch has arrived.
func (f *Fleet) send(ctx context.Context, tx *sql.Tx, b batch) error {
	calls, entries := make(columns, 10), make(columns, 9)
	for _, c := range b.calls {
		calls.add(callValues(c)...)
	}
	for _, e := range b.entries {
		entries.add(entryValues(e)...)
	}
	from, to := f.shipper.marks, b.marks
	args := []any{max(len(b.calls), len(b.entries)), f.shipper.run, from.call.place, from.entry.place,
		to.call.place, to.call.time, to.entry.place, to.entry.time, plain(f.name()), f.kept(inspect.Period{}).Since.UnixMicro()}
	var moved bool
	err := tx.QueryRowContext(ctx, `WITH
		marked AS (UPDATE plughost_marks SET seen = now(), call_place = $5, call_time = $6, entry_place = $7, entry_time = $8
			WHERE run = $2 AND call_place = $3 AND entry_place = $4 RETURNING 1),
		taken AS (`+takePlaces+`EXISTS (SELECT FROM marked) RETURNING last - $1::bigint AS after),
		calls AS (INSERT INTO plughost_calls (place, host, `+callColumns+`) SELECT after + n, $9::text, `+callColumns+` FROM taken,
			unnest($11::text[], $12::bigint[], $13::text[], $14::text[], $15::text[], $16::text[], $17::text[], $18::text[], $19::bigint[], $20::text[])
			WITH ORDINALITY AS c (`+callColumns+`, n) WHERE time >= $10::bigint ON CONFLICT (time, id) DO NOTHING),
		entries AS (INSERT INTO plughost_journal (place, host, origin, `+entryFields+`) SELECT after + n, $9::text, origin, `+entryFields+` FROM taken,
			unnest($21::bigint[], $22::bigint[], $23::text[], $24::text[], $25::text[], $26::text[], $27::text[], $28::text[], $29::boolean[])
			WITH ORDINALITY AS e (origin, `+entryFields+`, n) WHERE time >= $10::bigint ON CONFLICT (time, origin) DO NOTHING)
		SELECT NOT EXISTS (SELECT FROM marked)`, entries.appendTo(calls.appendTo(args))...).Scan(&moved)
	if moved {
		return errMoved
	}
	return err
}
