package history

import (
	"database/sql"
	"encoding/binary"
	"math"
	"strings"
)

const packSize = 2048

// A pack has, in a few bytes each, all that a query can ask about a run of calls. Packs
// stand in for indexes: to read them all is quick, so any mix of filters is, and a summary
// needs nothing else. Indexes would cost each batch a page for every caller and tool in it.
type pack struct {
	first int64 // the place of its first call
	names []string
	calls []byte // in the order of their places
	hosts []byte // in a fleet, a 16-bit index of names for each call
}

// A packedCall is one call of a pack. Its caller, tool and outcome are indexes of names.
type packedCall [22]byte

func (c *packedCall) caller() int   { return int(binary.LittleEndian.Uint16(c[0:])) }
func (c *packedCall) tool() int     { return int(binary.LittleEndian.Uint16(c[2:])) }
func (c *packedCall) outcome() int  { return int(binary.LittleEndian.Uint16(c[4:])) }
func (c *packedCall) offset() int64 { return int64(binary.LittleEndian.Uint32(c[6:])) } // of its place from the first
func (c *packedCall) time() int64   { return int64(binary.LittleEndian.Uint64(c[10:])) }
func (c *packedCall) duration() int64 {
	return int64(math.Float32frombits(binary.LittleEndian.Uint32(c[18:])))
}

func (p *pack) len() int             { return len(p.calls) / len(packedCall{}) }
func (p *pack) at(i int) *packedCall { return (*packedCall)(p.calls[i*len(packedCall{}):]) }
func (p *pack) last() int64          { return p.first + p.at(p.len()-1).offset() }

func (p *pack) host(i int) int { return int(binary.LittleEndian.Uint16(p.hosts[2*i:])) }

func (p *pack) times() (oldest, newest int64) {
	oldest, newest = math.MaxInt64, math.MinInt64
	for i := range p.len() {
		oldest, newest = min(oldest, p.at(i).time()), max(newest, p.at(i).time())
	}
	return oldest, newest
}

// nameEnd parts the names of a stored pack.
const nameEnd = "\x00"

// A packer makes a pack of calls that come in the order of their places.
type packer struct {
	pack
	indexes map[string]int
}

func (p *packer) add(place, ended, duration int64, caller, tool, outcome string) {
	if p.calls == nil {
		p.first, p.indexes = place, map[string]int{}
	}
	p.calls = p.appendName(p.appendName(p.appendName(p.calls, caller), tool), outcome)
	p.calls = binary.LittleEndian.AppendUint32(p.calls, uint32(place-p.first))
	p.calls = binary.LittleEndian.AppendUint64(p.calls, uint64(ended))
	p.calls = binary.LittleEndian.AppendUint32(p.calls, math.Float32bits(float32(duration)))
}

// appendName appends the index of a name, which it may have to add to the names.
func (p *packer) appendName(to []byte, name string) []byte {
	index, known := p.indexes[name]
	if !known {
		index = len(p.names)
		p.indexes[name], p.names = index, append(p.names, strings.ReplaceAll(name, nameEnd, "\uFFFD"))
	}
	return binary.LittleEndian.AppendUint16(to, uint16(index))
}

// loadPack makes a pack of the first calls between two places.
func loadPack(tx *sql.Tx, after, before int64) (*pack, error) {
	var p packer
	var place, ended, duration int64
	var caller, tool, outcome string
	return &p.pack, eachRow(tx, `SELECT caller, tool, outcome, place, time, duration_us FROM calls WHERE place > ? AND place < ? ORDER BY place LIMIT ?`,
		[]any{after, before, packSize}, []any{&caller, &tool, &outcome, &place, &ended, &duration}, func() bool {
			p.add(place, ended, duration, caller, tool, outcome)
			return true
		})
}

// repack stores a pack of the first calls between two places, if there are any.
func repack(tx *sql.Tx, after, before int64) (*pack, error) {
	p, err := loadPack(tx, after, before)
	if err != nil || p.len() == 0 {
		return p, err
	}
	oldest, newest := p.times()
	_, err = tx.Exec(`INSERT INTO packs (last, first, oldest, newest, names, calls) VALUES (?, ?, ?, ?, ?, ?)`,
		p.last(), p.first, oldest, newest, []byte(strings.Join(p.names, nameEnd)), p.calls)
	return p, err
}

// packNext packs the oldest calls that are in no pack.
func (d *database) packNext() error {
	var p *pack
	err := d.write(func(tx *sql.Tx) (err error) {
		p, err = repack(tx, d.lastPacked, math.MaxInt64)
		return err
	})
	if err != nil {
		return err
	}
	if d.lastPacked = d.lastCall; p.len() == packSize { // or else the others have been deleted
		d.lastPacked = p.last()
	}
	return nil
}
