package history

import (
	"database/sql"
	"encoding/binary"
	"math"
	"slices"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/observe"
)

const packSize = 2048

// A pack has, in a few bytes each, all that a query can ask about a run of calls. Packs
// stand in for indexes: to read them all is quick, so any mix of filters is, and a summary
// needs nothing else. Indexes would cost each batch a page for every caller and tool in it.
type pack struct {
	names []string
	calls []packedCall // in the order of their places
}

type packedCall struct {
	place, time, duration int64
	caller, tool, outcome int64 // in names
}

// load makes a pack of the first calls between two places.
func (p *pack) load(tx *sql.Tx, after, before int64, limit int) error {
	p.names, p.calls = p.names[:0], p.calls[:0]
	known := map[string]int64{}
	number := func(name string) int64 {
		n, ok := known[name]
		if !ok {
			n = int64(len(p.names))
			known[name], p.names = n, append(p.names, name)
		}
		return n
	}
	var c packedCall
	var caller, tool, outcome string
	return eachRow(tx, `SELECT place, time, duration_us, caller, tool, outcome FROM calls WHERE place > ? AND place < ? ORDER BY place LIMIT ?`,
		[]any{after, before, limit}, []any{&c.place, &c.time, &c.duration, &caller, &tool, &outcome}, func() bool {
			c.caller, c.tool, c.outcome = number(caller), number(tool), number(outcome)
			p.calls = append(p.calls, c)
			return true
		})
}

// store writes the pack, unless it is empty. Its data is all varints: the number of names, each
// name after its length, and then each call, with place and time as steps from the call before.
func (p *pack) store(tx *sql.Tx) error {
	if len(p.calls) == 0 {
		return nil
	}
	data := binary.AppendVarint(nil, int64(len(p.names)))
	for _, name := range p.names {
		data = append(binary.AppendVarint(data, int64(len(name))), name...)
	}
	var last packedCall
	var oldest, newest int64 = math.MaxInt64, math.MinInt64
	for _, c := range p.calls {
		for _, n := range [...]int64{c.place - last.place, c.time - last.time, c.duration, c.caller, c.tool, c.outcome} {
			data = binary.AppendVarint(data, n)
		}
		last, oldest, newest = c, min(oldest, c.time), max(newest, c.time)
	}
	_, err := tx.Exec(`INSERT INTO packs (last, first, oldest, newest, data) VALUES (?, ?, ?, ?, ?)`, last.place, p.calls[0].place, oldest, newest, data)
	return err
}

const errBadPack = damage("a pack of calls cannot be read")

func (p *pack) decodeNames(data []byte) (rest []byte, err error) {
	p.names = p.names[:0]
	count, size := binary.Varint(data)
	if size <= 0 {
		return nil, errBadPack
	}
	for data = data[size:]; count > 0; count-- {
		length, size := binary.Varint(data)
		if size <= 0 || length < 0 || length > int64(len(data)-size) {
			return nil, errBadPack
		}
		p.names, data = append(p.names, string(data[size:size+int(length)])), data[size+int(length):]
	}
	return data, nil
}

func (p *pack) decodeCalls(data []byte) error {
	p.calls = p.calls[:0]
	var c packedCall
	for len(data) > 0 {
		var fields [6]int64
		for i := range fields {
			n, size := binary.Varint(data)
			if size <= 0 {
				return errBadPack
			}
			fields[i], data = n, data[size:]
		}
		c = packedCall{c.place + fields[0], c.time + fields[1], fields[2], fields[3], fields[4], fields[5]}
		if min(c.caller, c.tool, c.outcome) < 0 || max(c.caller, c.tool, c.outcome) >= int64(len(p.names)) {
			return errBadPack
		}
		p.calls = append(p.calls, c)
	}
	return nil
}

// packNext packs the oldest calls that are in no pack.
func (d *database) packNext() error {
	var p pack
	err := d.write(func(tx *sql.Tx) error {
		if err := p.load(tx, d.lastPacked, math.MaxInt64, packSize); err != nil {
			return err
		}
		return p.store(tx)
	})
	if err != nil {
		return err
	}
	if d.unpacked -= packSize; len(p.calls) < packSize { // the others have been deleted
		d.unpacked = 0
	}
	if len(p.calls) > 0 {
		d.lastPacked = p.calls[len(p.calls)-1].place
	}
	return nil
}

// A fit says in which parts of a query a name would be selected.
type fit struct{ caller, tool, outcome bool }

// A scan visits the calls that a query selects.
type scan struct {
	query         inspect.CallQuery
	after, before int64
	since, until  int64
	visit         func(c packedCall, outcome string) (goOn bool)

	pack
	known map[string]fit
	fits  []fit // of the pack's names
	done  bool
}

func scanCalls(tx *sql.Tx, q inspect.CallQuery, visit func(c packedCall, outcome string) (goOn bool)) error {
	bounds := observe.NewPage[int64](q.Paging)
	s := &scan{query: q, after: bounds.After, before: bounds.Before, visit: visit, known: map[string]fit{}}
	s.since, s.until = microseconds(q.Period)
	for _, part := range observe.InOrder([]func(*sql.Tx) error{s.packed, s.unpacked}, q.Newest) {
		if err := part(tx); err != nil || s.done {
			return err
		}
	}
	return nil
}

func (s *scan) packed(tx *sql.Tx) (bad error) {
	var data sql.RawBytes
	err := eachRow(tx, `SELECT data FROM packs WHERE last > ? AND first < ? AND newest >= ? AND oldest < ? ORDER BY last `+direction(s.query.Newest),
		[]any{s.after, s.before, s.since, s.until}, []any{&data}, func() bool {
			var calls []byte
			if calls, bad = s.decodeNames(data); bad == nil && s.fitNames() {
				if bad = s.decodeCalls(calls); bad == nil {
					s.visitCalls()
				}
			}
			return bad == nil && !s.done
		})
	if err != nil {
		return err
	}
	return bad
}

func (s *scan) unpacked(tx *sql.Tx) error {
	var lastPacked int64
	if err := tx.QueryRow(`SELECT coalesce(max(last), 0) FROM packs`).Scan(&lastPacked); err != nil {
		return err
	}
	err := s.load(tx, max(lastPacked, s.after), s.before, math.MaxInt32)
	if err == nil && s.fitNames() {
		s.visitCalls()
	}
	return err
}

// fitNames reports whether the pack may have a call that is selected.
func (s *scan) fitNames() bool {
	const maxKnown = 1 << 16 // names that callers made up may all differ
	var some fit
	s.fits = s.fits[:0]
	for _, name := range s.names {
		f, ok := s.known[name]
		if q := &s.query; !ok {
			f = fit{q.Caller == "" || q.Caller == name, q.HasTool(name), len(q.Outcomes) == 0 || slices.Contains(q.Outcomes, name)}
			if len(s.known) < maxKnown {
				s.known[name] = f
			}
		}
		s.fits, some = append(s.fits, f), fit{some.caller || f.caller, some.tool || f.tool, some.outcome || f.outcome}
	}
	return some == fit{true, true, true}
}

func (s *scan) visitCalls() {
	if s.query.Newest {
		slices.Reverse(s.calls)
	}
	for _, c := range s.calls {
		named := s.fits[c.caller].caller && s.fits[c.tool].tool && s.fits[c.outcome].outcome
		if named && s.since <= c.time && c.time < s.until && s.after < c.place && c.place < s.before && !s.visit(c, s.names[c.outcome]) {
			s.done = true
			return
		}
	}
}

// microseconds gives the ends of a period as the database has times.
func microseconds(p inspect.Period) (since, until int64) {
	if p.Until.IsZero() {
		return p.Since.UnixMicro(), math.MaxInt64
	}
	return p.Since.UnixMicro(), p.Until.UnixMicro()
}
