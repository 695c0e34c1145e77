package history

import (
	"database/sql"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/plughost/plughost/inspect"
)

// Limits bound what is kept.
type Limits struct {
	Keep time.Duration
	// MaxSize is in bytes, and at least LeastSize. The approvals that wait come on top.
	MaxSize int64
}

// LeastSize leaves room for SQLite's log beside the records.
const LeastSize = 4 << 20

// slack is the size that the log may reach, and so may the free pages in the file.
func (l Limits) slack() int64 { return min(4<<20, l.MaxSize/8) }

// budget is what the rows may take. Beside the slack, it leaves room for a batch in each file.
func (l Limits) budget() int64 { return l.MaxSize - 4*l.slack() }

const (
	pageSize      = 4096
	entryOverhead = 100 // the bytes of an entry and its indexes, beside its plugin and reason
	callOverhead  = 100 // the same of a call, beside its tool
	// routineKept is how many of the entries that each start and stop brings are kept from earlier hosts.
	routineKept = 1000
	// A step of upkeep is short, since batches wait for it.
	entriesAtOnce = 32
	pagesAtOnce   = 64
	// expiryLag is how far behind the deletion of old rows may be, so that it is not done row by row.
	expiryLag = time.Minute
)

// upkeep is what the writer remembers between steps.
type upkeep struct {
	limits       Limits    // those that the connection is set up for
	surveyed     time.Time // when a survey last found nothing to do
	unsurveyed   int64     // about how many bytes have been written since
	expiringTo   int64     // the time before which rows are being deleted
	shrunk       bool      // rows have expired or pages are gone, so far only in the log
	routineUpTo  int64     // routine entries up to this place are to go
	journalSize  int64     // about; 0 until it is needed
	approvalSize int64
	scrubDue     bool // the log has copies of what was deleted
	scrubAfter   time.Time
}

// inherit deals with what earlier hosts have left.
func (d *database) inherit() error {
	var unended []inspect.CallRecord
	err := d.write(func(tx *sql.Tx) (err error) {
		if unended, err = unendedCalls(tx); err != nil {
			return err
		}
		return tx.QueryRow(`SELECT coalesce((SELECT place FROM journal WHERE routine ORDER BY place DESC LIMIT 1 OFFSET ?), 0)`, routineKept).Scan(&d.routineUpTo)
	})
	if err != nil || len(unended) == 0 {
		return err
	}
	return d.addCalls(unended)
}

// tidy takes the step that is most due, and reports whether to call it again at once.
func (d *database) tidy(limits Limits) (more bool, err error) {
	if limits != d.limits {
		if err := d.exec(fmt.Sprintf(`PRAGMA wal_autocheckpoint = %d; PRAGMA journal_size_limit = %d`, limits.slack()/pageSize, limits.slack())); err != nil {
			return false, err
		}
		d.limits, d.surveyed = limits, time.Time{}
	}
	now := time.Now()
	switch {
	case d.scrubDue && now.After(d.scrubAfter):
		return true, d.scrub()
	case d.lastCall-d.lastPacked >= packSize:
		return true, d.packNext()
	case now.Sub(d.surveyed) < idleDelay && d.unsurveyed < limits.slack()/4:
		return false, nil
	}
	step, err := d.survey(now)
	if step == nil || err != nil {
		d.surveyed, d.unsurveyed = now, 0
		return false, err
	}
	return true, d.write(step)
}

// survey returns the next deletion, or nil.
func (d *database) survey(now time.Time) (step func(*sql.Tx) error, err error) {
	const never = math.MaxInt64
	var pages, free, expiry, oldestEntry, oldestCall int64
	err = d.writer.QueryRow(`SELECT page_count, freelist_count,
		(SELECT coalesce(sum(length(args) + ?2), 0) FROM approvals), (SELECT coalesce(min(expires), ?1) FROM approvals),
		(SELECT coalesce(min(time), ?1) FROM journal),
		coalesce((SELECT oldest FROM packs ORDER BY last LIMIT 1), (SELECT time FROM calls ORDER BY place LIMIT 1), ?1)
		FROM pragma_page_count, pragma_freelist_count`, int64(never), pageSize,
	).Scan(&pages, &free, &d.approvalSize, &expiry, &oldestEntry, &oldestCall)
	if err != nil {
		return nil, err
	}
	cutoff := now.Add(-d.limits.Keep).UnixMicro()
	overdue := cutoff - min(expiryLag, d.limits.Keep).Microseconds()
	if min(oldestEntry, oldestCall) < overdue {
		d.expiringTo, d.shrunk = cutoff, true
	}
	switch {
	case expiry <= now.UnixMicro():
		return func(tx *sql.Tx) (err error) {
			d.scrubDue, err = changes(tx, `DELETE FROM approvals WHERE expires <= ?`, now.UnixMicro())
			return err
		}, nil
	case free*pageSize > d.limits.slack():
		d.shrunk = true
		return vacuum, nil
	case (pages-free)*pageSize-d.approvalSize > d.limits.budget() && min(oldestEntry, oldestCall) != never:
		return func(tx *sql.Tx) error { return d.makeRoom(tx, oldestCall != never) }, nil
	case oldestCall < min(d.expiringTo, cutoff):
		return func(tx *sql.Tx) error { return d.dropCalls(tx, cutoff) }, nil
	case oldestEntry < min(d.expiringTo, cutoff):
		return func(tx *sql.Tx) error { return ignoreCount(d.dropEntries(tx, `time < ?`, cutoff)) }, nil
	case d.routineUpTo > 0:
		return d.dropRoutine, nil
	case d.shrunk:
		d.shrunk, d.scrubDue = false, true
	}
	return nil, nil
}

func ignoreCount(_ int, err error) error { return err }

// vacuum gives some free pages back to the file system.
func vacuum(tx *sql.Tx) error {
	_, err := tx.Exec(fmt.Sprintf(`PRAGMA incremental_vacuum(%d)`, pagesAtOnce))
	return err
}

// makeRoom deletes the oldest calls. The journal gives way only beyond a quarter of the room.
func (d *database) makeRoom(tx *sql.Tx, hasCalls bool) error {
	if d.journalSize <= 0 {
		if err := tx.QueryRow(`SELECT coalesce(sum(`+entrySize+`), 0) FROM journal`, entryOverhead).Scan(&d.journalSize); err != nil {
			return err
		}
	}
	if hasCalls && d.journalSize <= d.limits.budget()/4 {
		return d.dropCalls(tx, math.MaxInt64)
	}
	return ignoreCount(d.dropEntries(tx, `place > ? ORDER BY place`, 0))
}

const entrySize = `octet_length(reason) + 2 * octet_length(plugin) + ?`

func (d *database) dropEntries(tx *sql.Tx, where string, arg int64) (count int, err error) {
	var size int64
	err = eachRow(tx, `DELETE FROM journal WHERE place IN (SELECT place FROM journal WHERE `+where+` LIMIT ?) RETURNING `+entrySize,
		[]any{arg, entriesAtOnce, entryOverhead}, []any{&size}, func() bool {
			count, d.journalSize = count+1, max(d.journalSize-size, 0)
			return true
		})
	return count, err
}

func (d *database) dropRoutine(tx *sql.Tx) error {
	count, err := d.dropEntries(tx, `routine AND place <= ?`, d.routineUpTo)
	if err == nil && count == 0 {
		d.routineUpTo = 0
	}
	return err
}

// dropCalls deletes, of the first pack or else of the calls in none, those before a time.
func (d *database) dropCalls(tx *sql.Tx, cutoff int64) error {
	var last int64
	err := tx.QueryRow(`DELETE FROM packs WHERE last = (SELECT min(last) FROM packs) RETURNING last`).Scan(&last)
	if errors.Is(err, sql.ErrNoRows) {
		_, err = tx.Exec(`DELETE FROM calls WHERE time < ?`, cutoff)
		return err
	} else if err != nil {
		return err
	}
	if _, err := tx.Exec(`DELETE FROM calls WHERE place <= ? AND time < ?`, last, cutoff); err != nil {
		return err
	}
	_, err = repack(tx, 0, last+1)
	return err
}

// scrub moves the log into the file and empties it. If a reader is in the way it is tried again later.
func (d *database) scrub() error {
	const readerWait = "20" // ms
	if err := d.exec(`PRAGMA busy_timeout = ` + readerWait); err != nil {
		return err
	}
	var frames, moved int
	err := d.writer.QueryRow(`PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&d.scrubDue, &frames, &moved)
	if d.scrubDue {
		d.scrubAfter = time.Now().Add(idleDelay)
	}
	return errors.Join(err, d.exec(`PRAGMA busy_timeout = `+lockWait))
}

// checkRoom refuses to let the log grow past the limit, as it does for as long as another program reads.
func (d *database) checkRoom(limits Limits) error {
	log, err := os.Stat(d.path + logSuffix)
	if err != nil || log.Size() <= limits.slack() {
		return err
	}
	if main, err := d.file.Stat(); err != nil || main.Size()+log.Size() <= limits.MaxSize-limits.slack()+d.approvalSize {
		return err
	}
	if err := d.scrub(); err != nil || !d.scrubDue {
		return err
	}
	return errLogFull
}

var errLogFull = errors.New("its log has reached history.max_size, and cannot be emptied while another program reads the database")
