package history

import (
	"cmp"
	"database/sql"
	"math"
	"slices"
	"strings"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/observe"
)

// A scan visits the calls that a query selects, in the direction of its paging.
type scan struct {
	query         inspect.CallQuery
	after, before int64
	since, until  int64
	visit         func(*pack, *packedCall) (goOn bool)

	known map[string]fit
	fits  []fit // of one pack's names
	done  bool
	err   error
}

// A fit says in which parts of a query a name would be selected.
type fit struct{ caller, tool, outcome, host bool }

func newScan(q inspect.CallQuery, visit func(*pack, *packedCall) (goOn bool)) *scan {
	s := &scan{query: q, after: q.After, before: cmp.Or(q.Before, math.MaxInt64), visit: visit, known: map[string]fit{}}
	s.since, s.until = microseconds(q.Period)
	return s
}

// run scans history.db.
func (s *scan) run(tx *sql.Tx) error {
	for _, part := range observe.InOrder([]func(*sql.Tx) error{s.packed, s.unpacked}, s.query.Newest) {
		if err := part(tx); err != nil || s.done {
			return cmp.Or(err, s.err)
		}
	}
	return nil
}

// packed reads the calls of a pack only if its names fit.
func (s *scan) packed(tx *sql.Tx) error {
	callsOf, err := tx.Prepare(`SELECT calls FROM packs WHERE last = ?`)
	if err != nil {
		return err
	}
	defer callsOf.Close()
	var p pack
	var last int64
	var names string
	return eachRow(tx, `SELECT first, last, names FROM packs WHERE last > ? AND first < ? AND newest >= ? AND oldest < ? ORDER BY last `+direction(s.query.Newest),
		[]any{s.after, s.before, s.since, s.until}, []any{&p.first, &last, &names}, func() bool {
			if p.names = strings.Split(names, nameEnd); !s.fitNames(p.names) {
				return true
			}
			s.err = callsOf.QueryRow(last).Scan(&p)
			s.done = s.err != nil
			return s.search(&p)
		})
}

// Scan takes the calls of a stored pack, into the room of the last one.
func (p *pack) Scan(calls any) error {
	bytes, _ := calls.([]byte)
	p.calls = append(p.calls[:0], bytes...)
	return nil
}

// unpacked searches the latest calls, which seldom make more than one pack.
func (s *scan) unpacked(tx *sql.Tx) error {
	var after int64
	if err := tx.QueryRow(`SELECT coalesce(max(last), 0) FROM packs`).Scan(&after); err != nil {
		return err
	}
	var packs []*pack
	for after = max(after, s.after); ; {
		p, err := loadPack(tx, after, s.before)
		if err != nil {
			return err
		} else if p.len() == 0 {
			break
		}
		packs, after = append(packs, p), p.last()
	}
	s.searchAll(packs)
	return nil
}

// searchAll takes packs in the order of their places.
func (s *scan) searchAll(packs []*pack) {
	for _, p := range observe.InOrder(packs, s.query.Newest) {
		if s.fitNames(p.names) && !s.search(p) {
			return
		}
	}
}

// search visits the calls of the pack whose names were fitted last, and reports whether to go on.
func (s *scan) search(p *pack) bool {
	for i, n := 0, p.len(); i < n && !s.done; i++ {
		at := i
		if s.query.Newest {
			at = n - 1 - i
		}
		switch c := p.at(at); {
		case max(c.caller(), c.tool(), c.outcome()) >= len(s.fits):
			s.done, s.err = true, damage("a pack of calls cannot be read")
		case !s.fits[c.tool()].tool || !s.fits[c.caller()].caller || !s.fits[c.outcome()].outcome:
		case s.query.Host != "" && p.hosts != nil && !s.fits[p.host(at)].host:
		case s.since <= c.time() && c.time() < s.until:
			s.done = !s.visit(p, c)
		}
	}
	return !s.done
}

// fitNames reports whether a pack with these names may have a call that is selected.
func (s *scan) fitNames(names []string) bool {
	const maxKnown = 1 << 14 // names that callers made up may all differ
	var some fit
	s.fits = s.fits[:0]
	for _, name := range names {
		f, ok := s.known[name]
		if q := &s.query; !ok {
			f = fit{q.Caller == "" || q.Caller == name, q.HasTool(name), len(q.Outcomes) == 0 || slices.Contains(q.Outcomes, name), q.Host == "" || q.Host == name}
			if len(s.known) < maxKnown {
				s.known[strings.Clone(name)] = f
			}
		}
		s.fits, some = append(s.fits, f), fit{some.caller || f.caller, some.tool || f.tool, some.outcome || f.outcome, some.host || f.host}
	}
	return some == fit{true, true, true, true}
}

// microseconds gives the ends of a period as the database has times.
func microseconds(p inspect.Period) (since, until int64) {
	if p.Until.IsZero() {
		return p.Since.UnixMicro(), math.MaxInt64
	}
	return p.Since.UnixMicro(), p.Until.UnixMicro()
}
