package history

import (
	"context"
	"database/sql"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/plughost/plughost/internal/wakeup"
)

const (
	// Each host offers to do the upkeep about this often. The fleet does it once in half that time, at most.
	tidyEvery = 10 * time.Second
	// A host that has shipped nothing for this long is taken for dead, with the approved calls that it ran.
	abandonAfter = time.Minute
	// sharedRoutineKept is routineKept for a fleet, in which every host of a rolling restart adds its own.
	sharedRoutineKept = 10 * routineKept
	rowsAtOnce        = 10_000

	// About what a row takes in PostgreSQL, with its indexes. An entry's reason comes on top.
	sharedCallSize  = 260
	sharedEntrySize = 250
)

// keepTidy also wakes when this host has shipped enough calls for a pack.
func (f *Fleet) keepTidy(grown <-chan struct{}) {
	complained := false
	for {
		if wakeup.Await(f.running, grown, tidyEvery/2+rand.N(tidyEvery)); f.running.Err() != nil {
			return
		}
		f.packs.expire()
		err := f.tidyShared(f.running)
		if err != nil && !complained && f.ship(f.running) == nil { // an outage is in the log already
			f.log().Warn().Err(err).Msg("the fleet's history cannot be indexed or cut back for now")
		}
		complained = err != nil
	}
}

// tidyShared takes short steps until none is left. Each holds the lock of one row, so only one host is at work.
func (f *Fleet) tidyShared(ctx context.Context) (err error) {
	for more := true; more && err == nil; {
		more = false
		err = f.shared.Write(ctx, func(ctx context.Context, tx *sql.Tx) error {
			t := tidying{ctx: ctx, tx: tx, limits: *f.limits.Load()}
			t.change(`SET LOCAL lock_timeout = '1s'`) // readers need the connection more
			var due bool
			t.each(`SELECT done < now() - $1::interval FROM plughost_upkeep FOR UPDATE SKIP LOCKED`, []any{tidyEvery / 2}, []any{&due}, func() { more = true })
			more = more && (t.packNext() || due && t.step())
			return t.err
		})
	}
	return err
}

// A tidying is one transaction of upkeep. After an error its methods do nothing.
type tidying struct {
	ctx    context.Context
	tx     *sql.Tx
	limits Limits
	err    error
}

func (t *tidying) each(query string, args, fields []any, visit func()) {
	if t.err == nil {
		t.err = eachShared(t.ctx, t.tx, query, args, fields, visit)
	}
}

func (t *tidying) number(query string, args ...any) (n int64) {
	t.each(query, args, []any{&n}, func() {})
	return n
}

// change sends one message, so the server's limit on an idle transaction covers a host that is cut off halfway.
func (t *tidying) change(statement string, args ...any) (changed bool) {
	if t.err == nil {
		changed, t.err = change(t.ctx, t.tx, statement, append([]any{pgx.QueryExecModeSimpleProtocol}, args...)...)
	}
	return changed
}

// step reports whether it found something to do.
func (t *tidying) step() bool {
	now := time.Now()
	cutoff := now.Add(-t.limits.Keep).UnixMicro()
	if t.settleRunning() || t.expireCalls(cutoff) || t.dropEntries(`time < $1`, cutoff) || t.makeRoom() ||
		t.dropEntries(`routine AND place <= (SELECT place FROM plughost_journal WHERE routine ORDER BY place DESC LIMIT 1 OFFSET $1)`, sharedRoutineKept) {
		return true
	}
	t.change(`DELETE FROM plughost_approvals WHERE expires <= $1`, now.UnixMicro())
	t.change(`DELETE FROM plughost_running WHERE time < $1 AND listed > 0`, cutoff)
	t.change(`DELETE FROM plughost_marks WHERE seen < now() - $1 * interval '1 second'`, int64(max(t.limits.Keep, time.Hour).Seconds()))
	t.change(`UPDATE plughost_upkeep SET done = now()`)
	return false
}

// packNext packs the oldest calls that are in no pack, once there are enough.
func (t *tidying) packNext() bool {
	after := t.number(`SELECT coalesce(max(last), 0) FROM plughost_packs`)
	last := t.number(`SELECT place FROM plughost_calls WHERE place > $1 ORDER BY place LIMIT 1 OFFSET $2`, after, packSize-1)
	if last != 0 {
		t.storePacks(after, last)
	}
	return last != 0
}

// storePacks packs the calls after one place and up to another.
func (t *tidying) storePacks(after, last int64) {
	var packs []*pack
	if t.err == nil {
		packs, t.err = makePacks(t.ctx, t.tx, after, last+1, packSize)
	}
	for _, p := range packs {
		oldest, newest := p.times()
		t.change(`INSERT INTO plughost_packs (last, first, count, oldest, newest, names, calls, hosts) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
			p.last(), p.first, p.len(), oldest, newest, []byte(strings.Join(p.names, nameEnd)), p.calls, p.hosts)
	}
}

// repack takes out the first pack that meets a condition, deletes the calls of it that meet another, and packs the rest.
func (t *tidying) repack(packs string, packsArg int64, calls string, callsArg int64) (found bool) {
	var first, last int64
	t.each(`DELETE FROM plughost_packs WHERE last = (SELECT last FROM plughost_packs WHERE `+packs+` LIMIT 1) RETURNING first, last`,
		[]any{packsArg}, []any{&first, &last}, func() { found = true })
	if found {
		t.change(`DELETE FROM plughost_calls WHERE `+calls+` AND place BETWEEN $2 AND $3`, callsArg, first, last)
		t.storePacks(first-1, last)
	}
	return found
}

func (t *tidying) expireCalls(cutoff int64) bool {
	overdue := cutoff - min(expiryLag, t.limits.Keep).Microseconds()/2
	return t.repack(`oldest < $1`, overdue, `time < $1`, cutoff) ||
		t.change(`DELETE FROM plughost_calls WHERE time < $1 AND place > (SELECT coalesce(max(last), 0) FROM plughost_packs)`, overdue)
}

// dropEntries reports true only if there may be more, or the steady expiry of a few would never let upkeep end.
func (t *tidying) dropEntries(where string, arg int64) bool {
	return t.number(`WITH gone AS (DELETE FROM plughost_journal WHERE place IN (SELECT place FROM plughost_journal WHERE `+where+` LIMIT $2) RETURNING 1)
		SELECT count(*) FROM gone`, arg, rowsAtOnce) == rowsAtOnce
}

// makeRoom deletes the oldest calls. The journal gives way only beyond a quarter of the room.
// Sizes are estimated from the rows, since PostgreSQL's files do not shrink when rows go.
func (t *tidying) makeRoom() bool {
	room := t.limits.MaxSize - packSize*sharedCallSize // for those in no pack
	calls := sharedCallSize * t.number(`SELECT coalesce(sum(count), 0) FROM plughost_packs`)
	if calls > room { // whatever the journal takes
		return t.repack(`last > $1 ORDER BY newest`, 0, `place > $1`, 0)
	}
	const size = `pg_column_size(reason) + $1`
	if calls+t.number(`SELECT 2 * pg_total_relation_size('plughost_journal')`) <= room { // which spares reading it
		return false
	}
	journal := t.number(`SELECT coalesce(sum(`+size+`), 0) FROM plughost_journal`, sharedEntrySize)
	switch {
	case calls+journal <= room:
		return false
	case journal <= room/4:
		return t.repack(`last > $1 ORDER BY newest`, 0, `place > $1`, 0)
	}
	return t.change(`DELETE FROM plughost_journal WHERE place IN (SELECT place FROM (
		SELECT place, sum(`+size+`) OVER (ORDER BY time, origin) - (`+size+`) AS before FROM plughost_journal ORDER BY time, origin LIMIT $2) oldest WHERE before < $3)`,
		sharedEntrySize, rowsAtOnce, journal-max(room/4, room-calls))
}

// settleRunning lists the approved calls of dead hosts as unknown. If such a host comes back, its own record replaces that.
func (t *tidying) settleRunning() bool {
	var listed int64
	var replaced []int64
	t.each(`DELETE FROM plughost_running r WHERE EXISTS (SELECT FROM plughost_calls c WHERE c.id = r.id AND c.approved_by <> '' AND c.place <> r.listed) RETURNING listed`,
		nil, []any{&listed}, func() {
			if listed != 0 {
				replaced = append(replaced, listed)
			}
		})
	for _, place := range replaced {
		if !t.repack(`$1 BETWEEN first AND last`, place, `place = $1`, place) {
			t.change(`DELETE FROM plughost_calls WHERE place = $1`, place)
		}
	}
	var id string
	// After an outage every host has been silent, so the first upkeep takes none for dead.
	t.each(`SELECT id FROM plughost_running r WHERE listed = 0 AND NOT EXISTS (SELECT FROM plughost_marks m WHERE m.run = r.run AND seen > now() - $1::interval)
		AND (SELECT done > now() - $1::interval FROM plughost_upkeep) LIMIT 1`, []any{abandonAfter}, []any{&id}, func() {})
	return id != "" && t.change(`WITH taken AS (`+takePlaces+`true RETURNING last),
		listed AS (UPDATE plughost_running SET listed = last FROM taken WHERE id = $2 RETURNING listed, host, `+callColumns+`),
		calls AS (INSERT INTO plughost_calls (place, host, `+callColumns+`) SELECT * FROM listed ON CONFLICT DO NOTHING)
		SELECT FROM listed`, 1, id)
}
