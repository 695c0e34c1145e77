package history

import (
	"context"
	"database/sql"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/observe"
)

const (
	entryFields  = `time, plugin, version, state, reason, caller, outcome, routine`
	entryColumns = `place, ` + entryFields
	entryText    = `plugin || ' ' || version || ' ' || state || ' ' || reason || ' ' || caller || ' ' || outcome`
	// maxConditions bounds those of a search in SQL, which only spare visits.
	maxConditions = 16
)

func entryValues(e inspect.JournalEntry) []any {
	return []any{e.Place, e.Time.UnixMicro(), e.Plugin, e.Version, e.State, e.Reason, e.By, e.Outcome, e.Routine}
}

// An entryRow is what entryColumns are scanned into.
type entryRow struct {
	inspect.JournalEntry
	at int64
}

func (r *entryRow) fields() []any {
	return []any{&r.Place, &r.at, &r.Plugin, &r.Version, &r.State, &r.Reason, &r.By, &r.Outcome, &r.Routine}
}

func (r *entryRow) entry() inspect.JournalEntry {
	r.Time = time.UnixMicro(r.at)
	return r.JournalEntry
}

func (d *database) addEntries(entries []inspect.JournalEntry) error {
	return d.write(func(tx *sql.Tx) error {
		// A database that has been put back may have some of them.
		insert, err := tx.Prepare(`INSERT INTO journal (` + entryColumns + `) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`)
		if err != nil {
			return err
		}
		defer insert.Close()
		for _, e := range entries {
			if _, err := insert.Exec(entryValues(e)...); err != nil {
				return err
			}
			size := int64(len(e.Reason) + 2*len(e.Plugin) + entryOverhead)
			if d.unsurveyed += size; d.journalSize > 0 {
				d.journalSize += size
			}
		}
		return nil
	})
}

// Entries joins the entries on disk with those that wait. Without the database it still has this host's latest.
func (s *Store) Entries(ctx context.Context, q inspect.JournalQuery) (found inspect.JournalPage, _ error) {
	q.Period = s.kept(q.Period)
	page, written := observe.NewPage[inspect.JournalEntry](q.Paging), s.written.Load()
	offer := func(e inspect.JournalEntry) bool { return !q.Has(e) || page.Offer(e.Place, e) }
	offerWaiting := func() {
		for _, e := range observe.InOrder(s.recent.After(written), q.Newest) {
			if !offer(e) {
				return
			}
		}
	}
	if q.Newest {
		offerWaiting()
	}
	err := s.read(ctx, func(tx *sql.Tx) error { return scanEntries(tx, q, page.After, min(page.Before, written+1), offer) })
	if err != nil {
		return s.recent.Entries(ctx, q)
	}
	if !q.Newest {
		offerWaiting()
	}
	found.Entries, found.Cursors = page.End()
	return found, nil
}

// scanEntries visits the entries between two places that the query may select.
func scanEntries(tx *sql.Tx, q inspect.JournalQuery, after, before int64, visit func(inspect.JournalEntry) bool) error {
	since, until := microseconds(q.Period)
	// The plus keeps SQLite from reading in the order of time, and then having to sort it all.
	where, args := `place > ? AND place < ? AND +time >= ? AND +time < ?`, []any{after, before, since, until}
	if q.Plugin != "" {
		where, args = where+` AND plugin = ?`, append(args, q.Plugin)
	}
	if n := len(q.Outcomes); n > 0 && n <= maxConditions {
		where += ` AND outcome IN (?` + strings.Repeat(", ?", n-1) + `)`
		for _, outcome := range q.Outcomes {
			args = append(args, outcome)
		}
	}
	words := strings.Fields(q.Search)
	for _, word := range words[:min(len(words), maxConditions)] {
		where += ` AND (` + entryText + `) LIKE ?`
		args = append(args, likePattern(word))
	}
	var row entryRow
	return eachRow(tx, `SELECT `+entryColumns+` FROM journal WHERE `+where+` ORDER BY place `+direction(q.Newest), args,
		row.fields(), func() bool { return visit(row.entry()) })
}

// likePattern matches at least the texts that have word in any case. LIKE knows only the cases of ASCII.
func likePattern(word string) string {
	const longest = 100
	letters := []rune(word)
	letters = letters[:min(len(letters), longest)]
	for i, letter := range letters {
		if letter >= utf8.RuneSelf || letter == '%' || letter == 0 {
			letters[i] = '_'
		}
	}
	return "%" + string(letters) + "%"
}
