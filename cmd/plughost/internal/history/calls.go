package history

import (
	"context"
	"database/sql"
	"encoding/json"
	"math"
	"time"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/observe"
)

const callColumns = `id, time, caller, tool, kind, source, version, outcome, duration_us, approved_by`

func callValues(c inspect.CallRecord) []any {
	return []any{c.ID, c.Time.UnixMicro(), c.Caller, c.Tool, c.Kind, c.Source, c.Version, c.Outcome, int64(math.Round(c.DurationMS * 1000)), c.ApprovedBy}
}

// A callRow is what callColumns are scanned into.
type callRow struct {
	inspect.CallRecord
	ended, duration int64
}

func (r *callRow) fields() []any {
	return []any{&r.ID, &r.ended, &r.Caller, &r.Tool, &r.Kind, &r.Source, &r.Version, &r.Outcome, &r.duration, &r.ApprovedBy}
}

func (r *callRow) record() inspect.CallRecord {
	r.Time, r.DurationMS = time.UnixMicro(r.ended), float64(r.duration)/1000
	return r.CallRecord
}

// selectCalls returns the records that the rest of a query, from its FROM on, gives.
func selectCalls(tx *sql.Tx, from string, args ...any) ([]inspect.CallRecord, error) {
	calls := []inspect.CallRecord{}
	var row callRow
	err := eachRow(tx, `SELECT `+callColumns+` `+from, args, row.fields(), func() bool {
		calls = append(calls, row.record())
		return true
	})
	return calls, err
}

func addRunning(tx *sql.Tx, c inspect.CallRecord) error {
	_, err := tx.Exec(`REPLACE INTO running (`+callColumns+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, callValues(c)...) // a retry is approved anew
	return err
}

func (d *database) addCalls(calls []inspect.CallRecord) error {
	err := d.write(func(tx *sql.Tx) error { return d.insertCalls(tx, calls) })
	if err == nil {
		d.lastCall += int64(len(calls))
	}
	return err
}

func (d *database) insertCalls(tx *sql.Tx, calls []inspect.CallRecord) error {
	insert, err := tx.Prepare(`INSERT INTO calls (` + callColumns + `, place) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`)
	if err != nil {
		return err
	}
	defer insert.Close()
	for i, c := range calls {
		d.unsurveyed += int64(len(c.Tool) + callOverhead)
		if _, err := insert.Exec(append(callValues(c), d.lastCall+1+int64(i))...); err != nil {
			return err
		}
		if c.ApprovedBy != "" {
			if _, err := tx.Exec(`DELETE FROM running WHERE id = ?`, c.ID); err != nil {
				return err
			}
		}
	}
	return nil
}

// unendedCalls returns the approved calls that a killed host left running. Each ran
// until that host's last record, for all that is known.
func unendedCalls(tx *sql.Tx) ([]inspect.CallRecord, error) {
	unended, err := selectCalls(tx, `FROM running ORDER BY time`)
	if err != nil || len(unended) == 0 {
		return nil, err
	}
	last, err := selectCalls(tx, `FROM calls ORDER BY place DESC LIMIT 1`)
	for i, c := range unended {
		if len(last) > 0 && last[0].Time.After(c.Time) {
			unended[i].Time, unended[i].DurationMS = last[0].Time, c.DurationMS+observe.Milliseconds(last[0].Time.Sub(c.Time))
		}
	}
	return unended, err
}

// findPlaces returns those of the calls on a page. It is given the way to run a scan.
func findPlaces(q inspect.CallQuery, run func(*scan) error) ([]int64, inspect.Cursors, error) {
	page := observe.NewPage[int64](q.Paging)
	err := run(newScan(q, func(p *pack, c *packedCall) bool { return page.Offer(p.first+c.offset(), p.first+c.offset()) }))
	places, cursors := page.End()
	return places, cursors, err
}

func (s *Store) Calls(ctx context.Context, q inspect.CallQuery) (found inspect.CallPage, _ error) {
	s.catchUp(ctx)
	q.Period, found.Unwritten = s.kept(q.Period), s.unwritten()
	err := s.read(ctx, func(tx *sql.Tx) (err error) {
		var places []int64
		if places, found.Cursors, err = findPlaces(q, func(s *scan) error { return s.run(tx) }); err != nil {
			return err
		}
		list, _ := json.Marshal(places)
		found.Calls, err = selectCalls(tx, `FROM calls WHERE place IN (SELECT value FROM json_each(?)) ORDER BY place`, string(list))
		return err
	})
	return found, err
}
