package database

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/plughost/plughost/fleet"
)

// partSize is that of the rows in which a file is kept. Each crosses even a slow link within idleLimit.
const partSize = 256 << 10

// A head tells one state from all others. The revision alone does not, since a
// database that was restored can reach it again with other records.
type head struct {
	id       string
	revision int64
	sum      string
}

func headOf(state fleet.State) head {
	h := head{id: state.ID, revision: state.Revision}
	for _, name := range slices.Sorted(maps.Keys(state.Records)) {
		h.sum = sumOf([]byte(h.sum + recordSum(state.Records[name]) + name))
	}
	return h
}

func recordSum(r fleet.Record) string {
	return sumOf([]byte(sumOf(r.Data) + strings.Join(r.Files, " ")))
}

func sumOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func readHead(ctx context.Context, q Querier) (h head, err error) {
	var version int
	err = q.QueryRowContext(ctx, `SELECT version, id, revision, sum FROM plughost_schema, plughost_state`).Scan(&version, &h.id, &h.revision, &h.sum)
	if err != nil { // a later schema may lack these columns
		if newer, ok := errors.AsType[newerError](checkSchema(ctx, q)); ok {
			return h, newer
		}
		return h, err
	}
	return h, checkVersion(version)
}

func (d *DB) Load(ctx context.Context, known fleet.State) (state fleet.State, err error) {
	var now head
	err = d.engine.use(ctx, pollLane, queryLimit, func(ctx context.Context, conn *sql.Conn) (err error) {
		now, err = readHead(ctx, conn)
		return err
	})
	if state = known; err == nil && now != headOf(known) {
		err = d.transact(ctx, changeLane, bulkLimit, true, func(ctx context.Context, tx *sql.Tx) (err error) {
			state, err = readState(ctx, tx, known)
			return err
		})
	}
	if errors.Is(err, errNoFile) {
		return fleet.State{}, nil
	} else if err != nil {
		return fleet.State{}, err
	}
	d.engine.loaded(state.ID)
	return state, nil
}

// readState fetches only the records that known lacks.
func readState(ctx context.Context, tx *sql.Tx, known fleet.State) (fleet.State, error) {
	now, err := readHead(ctx, tx)
	if err != nil {
		return fleet.State{}, err
	}
	state := fleet.State{ID: now.id, Revision: now.revision, Records: map[string]fleet.Record{}}
	var name, sum, files string
	var changed []string
	err = EachRow(ctx, tx, `SELECT name, sum FROM plughost_records`, nil, []any{&name, &sum}, func() {
		if record, ok := known.Records[name]; ok && recordSum(record) == sum {
			state.Records[name] = record
		} else {
			changed = append(changed, name)
		}
	})
	if err != nil {
		return fleet.State{}, err
	}
	for _, name := range changed {
		var record fleet.Record
		if err := tx.QueryRowContext(ctx, `SELECT files, data FROM plughost_records WHERE name = $1`, name).Scan(&files, &record.Data); err != nil {
			return fleet.State{}, err
		}
		record.Files = slices.Collect(strings.FieldsSeq(files))
		state.Records[name] = record
	}
	if headOf(state) != now { // no commit could ever follow it
		return fleet.State{}, errors.New("the database's records are not those of its last change: restore all its tables from one backup")
	}
	return state, nil
}

func (d *DB) Commit(ctx context.Context, base fleet.State, change fleet.Change) error {
	if change.Revision <= base.Revision {
		return fmt.Errorf("revision %d cannot follow %d", change.Revision, base.Revision)
	}
	if err := d.engine.prepare(ctx); err != nil {
		return err
	}
	next := fleet.State{ID: cmp.Or(base.ID, rand.Text()), Revision: change.Revision, Records: map[string]fleet.Record{}}
	maps.Copy(next.Records, base.Records)
	for name, record := range change.Records {
		if delete(next.Records, name); record != nil {
			next.Records[name] = *record
		}
	}
	err := d.transact(ctx, changeLane, commitLimit, false, func(ctx context.Context, tx *sql.Tx) error {
		return commit{d.engine, tx, base, next, change}.run(ctx)
	})
	if err == nil {
		d.wakeUps.committed()
	}
	return err
}

// A commit is the transaction that takes the store from base to next.
type commit struct {
	engine     engine
	tx         *sql.Tx
	base, next fleet.State
	change     fleet.Change
}

func (c commit) run(ctx context.Context) error {
	from, to := headOf(c.base), headOf(c.next)
	if now, err := readHead(ctx, c.tx); err != nil {
		return err
	} else if now != from {
		return fleet.ErrStale
	}
	// The files go first, since others must wait from the moment that the head has moved.
	for _, sum := range filesOnlyIn(c.next, c.base) {
		if err := c.addFile(ctx, sum); err != nil {
			return err
		}
	}
	moved, err := c.engine.exec(ctx, c.tx, `UPDATE plughost_state SET id = $1, revision = $2, sum = $3 WHERE id = $4 AND revision = $5 AND sum = $6`,
		to.id, to.revision, to.sum, from.id, from.revision, from.sum)
	if err != nil || moved == 0 {
		return cmp.Or(err, fleet.ErrStale)
	}
	for name, record := range c.change.Records {
		if err := c.setRecord(ctx, name, record); err != nil {
			return err
		}
	}
	for _, sum := range filesOnlyIn(c.base, c.next) {
		if _, err := c.engine.exec(ctx, c.tx, `DELETE FROM plughost_files WHERE sum = $1`, sum); err != nil {
			return err
		}
	}
	return c.engine.announce(ctx, c.tx)
}

func (c commit) setRecord(ctx context.Context, name string, r *fleet.Record) (err error) {
	if r == nil {
		_, err = c.engine.exec(ctx, c.tx, `DELETE FROM plughost_records WHERE name = $1`, name)
		return err
	}
	_, err = c.engine.exec(ctx, c.tx, `INSERT INTO plughost_records (name, sum, files, data) VALUES ($1, $2, $3, $4)
		ON CONFLICT (name) DO UPDATE SET sum = excluded.sum, files = excluded.files, data = excluded.data`,
		name, recordSum(*r), strings.Join(r.Files, " "), notNull(r.Data))
	return err
}

func (c commit) addFile(ctx context.Context, sum string) error {
	if c.change.File == nil {
		return fmt.Errorf("the change names the file %s, but does not bring it", sum)
	}
	content, err := c.change.File(sum)
	if err != nil {
		return err
	}
	if sumOf(content) != sum {
		return fmt.Errorf("the file that the change brings for %s has another sum", sum)
	}
	for part := 0; part == 0 || len(content) > 0; part++ {
		size := min(partSize, len(content))
		_, err := c.engine.exec(ctx, c.tx, `INSERT INTO plughost_files (sum, part, data) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, sum, part, notNull(content[:size]))
		if err != nil {
			return err
		}
		content = content[size:]
	}
	return nil
}

// filesOnlyIn returns the files that a names and b does not. They are sorted, so that two commits cannot deadlock.
func filesOnlyIn(a, b fleet.State) []string {
	only := map[string]bool{}
	for _, record := range a.Records {
		for _, sum := range record.Files {
			only[sum] = true
		}
	}
	for _, record := range b.Records {
		for _, sum := range record.Files {
			delete(only, sum)
		}
	}
	return slices.Sorted(maps.Keys(only))
}

// File asks for a few parts at a time, so that a slow link takes longer but does not fail.
func (d *DB) File(ctx context.Context, sum string) (content []byte, _ error) {
	const batch = 8
	var part sql.RawBytes
	for first, parts := 0, 0; parts == first; first += batch {
		err := d.engine.use(ctx, changeLane, statementLimit, func(ctx context.Context, conn *sql.Conn) error {
			return EachRow(ctx, conn, `SELECT data FROM plughost_files WHERE sum = $1 AND part >= $2 ORDER BY part LIMIT $3`,
				[]any{sum, first, batch}, []any{&part}, func() { content, parts = append(content, part...), parts+1 })
		})
		if err != nil {
			return nil, err
		} else if parts == 0 {
			return nil, fmt.Errorf("the database has no file %s", sum)
		}
	}
	if sumOf(content) != sum {
		return nil, fmt.Errorf("the file %s is damaged in the database, or has just been deleted", sum)
	}
	return content, nil
}

func (d *DB) Changed() <-chan struct{} { return d.wakeUps.commits }
