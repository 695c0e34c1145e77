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

// selectCalls returns the records that the rest of a query, from its FROM on, gives.
func selectCalls(tx *sql.Tx, from string, args ...any) ([]inspect.CallRecord, error) {
	calls := []inspect.CallRecord{}
	var c inspect.CallRecord
	var ended, duration int64
	fields := []any{&c.ID, &ended, &c.Caller, &c.Tool, &c.Kind, &c.Source, &c.Version, &c.Outcome, &duration, &c.ApprovedBy}
	err := eachRow(tx, `SELECT `+callColumns+` `+from, args, fields, func() bool {
		c.Time, c.DurationMS = time.UnixMicro(ended), float64(duration)/1000
		calls = append(calls, c)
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

func (s *Store) Calls(ctx context.Context, q inspect.CallQuery) (found inspect.CallPage, _ error) {
	s.catchUp(ctx)
	q.Period, found.Unwritten = s.kept(q.Period), s.unwritten()
	err := s.read(ctx, func(tx *sql.Tx) (err error) {
		page := observe.NewPage[int64](q.Paging)
		offer := func(p *pack, c *packedCall) bool { return page.Offer(p.first+c.offset(), p.first+c.offset()) }
		if err := scanCalls(tx, q, offer); err != nil {
			return err
		}
		var places []int64
		places, found.Cursors = page.End()
		list, _ := json.Marshal(places)
		found.Calls, err = selectCalls(tx, `FROM calls WHERE place IN (SELECT value FROM json_each(?)) ORDER BY place`, string(list))
		return err
	})
	return found, err
}
