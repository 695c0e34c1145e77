package history

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	postgres "github.com/plughost/plughost/cmd/plughost/internal/database"
	"github.com/plughost/plughost/internal/wakeup"
)

const (
	// shipDelay is the pause after a batch. It bounds the commits that a busy host asks of the database.
	shipDelay    = 100 * time.Millisecond
	shipAtOnce   = packSize
	fullBatch    = 2 * shipAtOnce // calls and entries
	complainWait = 10 * time.Second
	// An idle host ships an empty batch this often. That shows it alive, and notices a database that was restored.
	beatEvery = 5 * time.Second
)

// A mark names the last row of a table of history.db that has been shipped. Its time tells
// it from a row that has the same place in a file that was deleted or restored.
type mark struct{ place, time int64 }

// The database has the marks of each run of a host, and moves them in the commit of each batch. So
// nothing is lost, whatever either side has forgotten. Unique keys keep what is sent again from being doubled.
type marks struct{ call, entry mark }

type shipper struct {
	run  string             // names this process among the marks
	next singleflight.Group // the batch that queries wait for

	mu    sync.Mutex // held for a batch
	marks marks
	sure  bool      // that the database has these marks
	beat  time.Time // of the last batch
	limit int       // of the next batch; below fullBatch while a record that the database refuses is sought

	lastEntry atomic.Int64 // the place of marks.entry
	calls     atomic.Int64 // those shipped since upkeep was last woken
}

var (
	errBacklog = errors.New("it is still shipping earlier ones")
	errMoved   = errors.New("the database has other marks")
)

func (f *Fleet) keepShipping(grown chan<- struct{}) {
	f.catchUp(f.running) // which deals with what the last host left
	complained, worked := false, time.Now()
	for f.running.Err() == nil {
		err := f.ship(f.running)
		if f.shipper.calls.Load() >= packSize {
			f.shipper.calls.Store(0)
			wakeup.Signal(grown)
		}
		switch {
		case errors.Is(err, errBacklog):
			complained, worked = false, time.Now()
		case err == nil:
			wakeup.Sleep(f.running, shipDelay)
			wakeup.Await(f.running, f.flushed, beatEvery)
			complained, worked = false, time.Now()
		case !complained && time.Since(worked) > complainWait:
			complained = true
			f.log().Warn().Err(err).Msg("records do not reach the fleet's history, and wait in " + FileName)
		default:
			wakeup.Sleep(f.running, retryDelay)
		}
	}
}

// ship sends the next batch. If more may wait it returns errBacklog.
func (f *Fleet) ship(ctx context.Context) error {
	f.shipper.mu.Lock()
	defer f.shipper.mu.Unlock()
	return f.shipLocked(ctx)
}

// shipNext gives the result of a batch that begins after the call. All who wait share it, and none can undo it by giving up.
func (f *Fleet) shipNext() <-chan singleflight.Result {
	s := &f.shipper
	return s.next.DoChan("", func() (any, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.next.Forget("")
		return nil, f.shipLocked(f.running)
	})
}

func (f *Fleet) shipLocked(ctx context.Context) error {
	s := &f.shipper
	if !s.sure {
		if err := f.resume(ctx); err != nil {
			return err
		}
	}
	var b batch
	if err := f.read(ctx, func(tx *sql.Tx) error { return b.load(tx, s.marks, s.limit) }); err != nil {
		return err
	}
	if b.marks == s.marks && time.Since(s.beat) < beatEvery {
		return nil
	}
	send := func(b batch) error {
		return f.shared.Write(ctx, func(ctx context.Context, tx *sql.Tx) error { return f.send(ctx, tx, b) })
	}
	err := send(b)
	if refusal := err; postgres.RefusesData(refusal) && b.len() > 1 {
		s.limit = b.len() / 2
		return errBacklog
	} else if postgres.RefusesData(refusal) && b.len() == 1 {
		if err = send(batch{marks: b.marks}); err == nil {
			f.noteRefused(b, refusal)
		}
	}
	if s.sure = err == nil; errors.Is(err, errMoved) {
		return errBacklog
	} else if err != nil {
		return err
	}
	f.noteUnshipped(s.marks.call, b)
	s.marks, s.beat = b.marks, time.Now()
	s.lastEntry.Store(b.marks.entry.place)
	s.calls.Add(int64(len(b.calls)))
	full := b.len() == s.limit || len(b.calls) == shipAtOnce || len(b.entries) == shipAtOnce
	if s.limit = min(2*s.limit, fullBatch); full {
		return errBacklog
	}
	return nil
}

// noteUnshipped journals the calls that history.max_size pushed out while they waited.
// A new file would have begun at a place from the clock, after the time of the mark.
func (f *Fleet) noteUnshipped(from mark, b batch) {
	lost, since := b.firstCall-from.place-1, time.UnixMicro(from.time)
	if lost > 0 && b.firstCall <= from.time && time.Since(since) < f.limits.Load().Keep {
		f.noteGap(fmt.Sprintf("%s reached history.max_size before its calls from %s to %s could be shipped; calls not recorded: %d",
			FileName, stamp(since), stamp(b.calls[0].Time), lost))
	}
}

// resume goes on from the furthest marks of this host that history.db bears out.
func (f *Fleet) resume(ctx context.Context) error {
	s := &f.shipper
	id, _ := f.shared.Self()
	var all []marks
	err := f.shared.Read(ctx, func(ctx context.Context, tx *sql.Tx) error {
		var m marks
		return eachShared(ctx, tx, `SELECT call_place, call_time, entry_place, entry_time FROM plughost_marks WHERE host = $1 OR run = $2 ORDER BY seen DESC LIMIT 100`,
			[]any{id, s.run}, []any{&m.call.place, &m.call.time, &m.entry.place, &m.entry.time}, func() { all = append(all, m) })
	})
	if err != nil {
		return err
	}
	var best marks
	err = f.read(ctx, func(tx *sql.Tx) error {
		var call, entry int64
		for _, m := range all {
			if m.call.time > best.call.time && call == 0 { // even one that is not borne out tells what may be lost
				best.call = m.call
			}
			places, err := m.find(tx)
			if err != nil {
				return err
			}
			if places.call > call {
				call, best.call = places.call, m.call
			}
			if places.entry > entry {
				entry, best.entry = places.entry, m.entry
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = f.shared.Write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO plughost_marks VALUES ($1, $2, now(), $3, $4, $5, $6) ON CONFLICT (run) DO UPDATE
			SET seen = now(), call_place = $3, call_time = $4, entry_place = $5, entry_time = $6`,
			s.run, id, best.call.place, best.call.time, best.entry.place, best.entry.time)
		return err
	})
	s.marks, s.sure, s.beat = best, err == nil, time.Now()
	s.lastEntry.Store(best.entry.place)
	return err
}

// find returns the places of the marks in history.db, or 0 for one that it lacks.
func (m marks) find(tx *sql.Tx) (places struct{ call, entry int64 }, _ error) {
	err := tx.QueryRow(`SELECT coalesce((SELECT place FROM calls WHERE place = ? AND time = ?), 0), coalesce((SELECT place FROM journal WHERE place = ? AND time = ?), 0)`,
		m.call.place, m.call.time, m.entry.place, m.entry.time).Scan(&places.call, &places.entry)
	return places, err
}
