package history

import (
	"context"
	"database/sql"
	"time"

	"github.com/plughost/plughost/inspect"
)

// beginWait is how long an approved call waits for the database to take its record.
const beginWait = time.Second

// BeginCall tells the database too, since this host's disk may go with it.
func (f *Fleet) BeginCall(ctx context.Context, c inspect.CallRecord) {
	f.Store.BeginCall(ctx, c)
	c.Time, c.Outcome = time.Now(), inspect.UnknownOutcome
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), beginWait)
	defer cancel()
	// Failing that, the record in history.db is shipped later.
	_, _ = f.change(ctx, `INSERT INTO plughost_running (`+callColumns+`, host, run) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) ON CONFLICT DO NOTHING`,
		append(callValues(c), f.name(), f.shipper.run)...)
}

// Calls pages in the order in which the records reached the database, and sorts each page by time.
func (f *Fleet) Calls(ctx context.Context, q inspect.CallQuery) (found inspect.CallPage, _ error) {
	q.Period = f.kept(q.Period)
	partial, err := f.answer(ctx, scope{q.Host, q.Period, q.Paging}, func(ctx context.Context, tx *sql.Tx) error {
		places, cursors, err := findPlaces(q, func(s *scan) error { return f.scanShared(ctx, tx, s) })
		if err != nil {
			return err
		}
		found = inspect.CallPage{Calls: []inspect.CallRecord{}, Cursors: cursors}
		var row callRow
		return eachShared(ctx, tx, `SELECT `+callColumns+`, host FROM plughost_calls WHERE place = ANY ($1) ORDER BY time, place`,
			[]any{places}, append(row.fields(), &row.Host), func() { found.Calls = append(found.Calls, row.record()) })
	}, func() (err error) {
		found, err = f.Store.Calls(ctx, ownCalls(q))
		found.Cursors = inspect.Cursors{}
		for i := range found.Calls {
			found.Calls[i].Host = f.name()
		}
		return err
	})
	found.Partial, found.Unwritten = partial, f.unwritten()
	return found, err
}

func (f *Fleet) Summary(ctx context.Context, q inspect.CallQuery) (found inspect.CallSummary, _ error) {
	partial, err := f.answer(ctx, scope{host: q.Host, Period: q.Period}, func(ctx context.Context, tx *sql.Tx) (err error) {
		found, err = f.summarise(q, func(oldest *sql.NullInt64) error {
			return tx.QueryRowContext(ctx, `SELECT min(time) FROM plughost_calls`).Scan(oldest)
		}, func(s *scan) error { return f.scanShared(ctx, tx, s) })
		return err
	}, func() (err error) {
		found, err = f.Store.Summary(ctx, ownCalls(q))
		return err
	})
	found.Partial = partial
	return found, err
}

// ownCalls returns the query for history.db, whose records name no host.
func ownCalls(q inspect.CallQuery) inspect.CallQuery {
	q.Host = ""
	return q
}
