package history

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/wakeup"
)

const followEvery = 200 * time.Millisecond

// A sharedEntry has the place that the database gave it.
type sharedEntry struct {
	inspect.JournalEntry
	origin int64 // its place in its host's history.db
}

// Entries pages in the order in which they reached the database, and sorts each page by time.
func (f *Fleet) Entries(ctx context.Context, q inspect.JournalQuery) (found inspect.JournalPage, _ error) {
	partial, err := f.answer(ctx, scope{q.Host, q.Period, q.Paging}, func(ctx context.Context, tx *sql.Tx) error {
		entries, cursors, err := f.sharedEntries(ctx, tx, q)
		found = inspect.JournalPage{Entries: make([]inspect.JournalEntry, len(entries)), Cursors: cursors}
		for i, e := range entries {
			found.Entries[i] = e.JournalEntry
		}
		return err
	}, func() (err error) {
		own := q
		own.Host = ""
		found, err = f.Store.Entries(ctx, own)
		found.Cursors = inspect.Cursors{}
		for i := range found.Entries {
			found.Entries[i].Host = f.name()
		}
		return err
	})
	found.Partial = partial
	return found, err
}

func (f *Fleet) sharedEntries(ctx context.Context, tx *sql.Tx, q inspect.JournalQuery) ([]sharedEntry, inspect.Cursors, error) {
	q.Period = f.kept(q.Period)
	page := observe.NewPage[sharedEntry](q.Paging)
	since, until := microseconds(q.Period)
	where, args := `place > $1 AND place < $2 AND time >= $3 AND time < $4`, []any{page.After, page.Before, since, until}
	require := func(condition string, value any) {
		args = append(args, value)
		where += fmt.Sprintf(" AND "+condition, len(args))
	}
	if q.Plugin != "" {
		require(`plugin = $%d`, q.Plugin)
	}
	if q.Host != "" {
		require(`host = $%d`, q.Host)
	}
	if len(q.Outcomes) > 0 {
		require(`outcome = ANY ($%d)`, q.Outcomes)
	}
	// Only the cases of ASCII are the same in every database. Has does the rest.
	pieces := strings.FieldsFunc(strings.ToLower(q.Search), func(r rune) bool { return r >= utf8.RuneSelf || r == 0 || unicode.IsSpace(r) })
	for _, piece := range pieces[:min(len(pieces), maxConditions)] {
		require(`strpos(lower((`+entryText+` || ' ' || host) COLLATE "C"), $%d) > 0`, piece)
	}
	query := fmt.Sprintf(`SELECT %s, host, origin FROM plughost_journal WHERE %s ORDER BY place %s LIMIT `, entryColumns, where, direction(q.Newest))
	for limit, goOn := min(cmp.Or(max(q.Limit, 0), inspect.MaxPage), inspect.MaxPage)+1, true; goOn; limit = inspect.MaxPage + 1 {
		var row entryRow
		var origin int64
		rows := 0
		err := eachShared(ctx, tx, query+fmt.Sprint(limit), args, append(row.fields(), &row.Host, &origin), func() {
			e := row.entry()
			rows, goOn = rows+1, goOn && (!q.Has(e) || page.Offer(e.Place, sharedEntry{e, origin}))
		})
		if err != nil {
			return nil, inspect.Cursors{}, err
		}
		if goOn = goOn && rows == limit; q.Newest {
			args[1] = row.Place
		} else {
			args[0] = row.Place
		}
	}
	entries, cursors := page.End()
	slices.SortStableFunc(entries, func(a, b sharedEntry) int { return a.Time.Compare(b.Time) })
	return entries, cursors, nil
}

// FollowAll reads the database. In an outage, and at the end, it takes this host's entries from memory.
func (f *Fleet) FollowAll(ctx context.Context, q inspect.JournalQuery) iter.Seq[inspect.JournalEntry] {
	return func(yield func(inspect.JournalEntry) bool) {
		f.shipForQuery(ctx)
		r := follower{Fleet: f, query: q}
		for last := false; !last; wakeup.Sleep(ctx, followEvery) {
			last = ctx.Err() != nil
			for _, e := range r.next(ctx) {
				if !yield(e) {
					return
				}
			}
		}
	}
}

type follower struct {
	*Fleet
	query  inspect.JournalQuery // for the next page
	cutOff bool
	// Up to these of its own places, this host's entries have been read from the database, and from memory.
	fromDatabase, fromMemory int64
}

func (r *follower) next(ctx context.Context) (entries []inspect.JournalEntry) {
	err := r.running.Err()
	if err == nil {
		if entries, err = r.nextShared(ctx); err == nil {
			r.cutOff = false
			return entries
		}
	}
	if !r.cutOff && ctx.Err() == nil && r.running.Err() == nil {
		r.cutOff = true
		entries = append(entries, inspect.JournalEntry{
			Time: time.Now(), Host: r.name(), State: string(inspect.Failed), Outcome: string(observe.Gap),
			Reason: fmt.Sprintf("for now this stream has only this host's entries, since %v; those of the others follow once it is back", err),
		})
	}
	for _, e := range r.recent.After(max(r.fromDatabase, r.fromMemory)) {
		if r.fromMemory, e.Host = e.Place, r.name(); r.query.Has(e) {
			entries = append(entries, e)
		}
	}
	return entries
}

func (r *follower) nextShared(ctx context.Context) (entries []inspect.JournalEntry, _ error) {
	var page []sharedEntry
	var cursors inspect.Cursors
	var end int64
	shipped := r.shipper.lastEntry.Load()
	err := r.shared.Read(ctx, func(ctx context.Context, tx *sql.Tx) error {
		err := tx.QueryRowContext(ctx, `SELECT coalesce(max(place), 0) FROM plughost_journal`).Scan(&end)
		if err == nil && end > r.query.After {
			page, cursors, err = r.sharedEntries(ctx, tx, r.query)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if r.query.After, r.query.Newest = max(r.query.After, end), false; cursors.Next != 0 {
		r.query.After = cursors.Next
	} else {
		r.fromDatabase = max(r.fromDatabase, shipped)
	}
	for _, e := range page {
		if e.origin > r.start && e.Host == r.name() {
			if r.fromDatabase = max(r.fromDatabase, e.origin); e.origin <= r.fromMemory {
				continue
			}
		}
		entries = append(entries, e.JournalEntry)
	}
	return entries, nil
}
