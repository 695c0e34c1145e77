package wire

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math"
)

// A dialect says what of a JSON text a language keeps when it reads it.
type dialect struct {
	holds  func(number []byte) bool // exactly, and not as a float64
	orders func(key string) bool    // the member keeps its place in its object
}

// dialectNamed returns the dialect that a plugin gave in its handshake. For an
// unknown one it returns false, and one that keeps nothing.
func dialectNamed(name string) (d dialect, known bool) {
	none := func([]byte) bool { return false }
	switch name {
	case "javascript":
		return dialect{none, func(key string) bool { return skipDigits([]byte(key), 0) != len(key) }}, true
	case "python":
		return dialect{isInteger, func(string) bool { return true }}, true
	}
	return dialect{none, func(string) bool { return false }}, false
}

// rounds reports whether valid JSON has a number that the language may take for another.
func (d dialect) rounds(text []byte) bool {
	return anyNumber(text, func(number []byte) bool {
		return isLong(number) && !d.holds(number) && (!survives(number) || math.Abs(floatOf(number)) >= 1<<53)
	})
}

// A fingerprint is the same for two values if a language cannot tell them apart.
type fingerprint uint64

type fingerprinter struct {
	dialect
	seed maphash.Seed
}

func (f fingerprinter) mix(a, b fingerprint) fingerprint {
	var pair [16]byte
	binary.LittleEndian.PutUint64(pair[:], uint64(a))
	binary.LittleEndian.PutUint64(pair[8:], uint64(b))
	return fingerprint(maphash.Bytes(f.seed, pair[:]))
}

func (f fingerprinter) text(kind byte, text []byte) fingerprint {
	return f.mix(fingerprint(kind), fingerprint(maphash.Bytes(f.seed, text)))
}

// scalar is for all but objects and lists. A number that the plugin returned
// with more digits than a float64 has cannot have been rounded.
func (f fingerprinter) scalar(value []byte, returned bool) fingerprint {
	switch {
	case value[0] == '"' && bytes.IndexByte(value, '\\') >= 0:
		return f.text('"', []byte(unquote(value)))
	case value[0] == '"':
		return f.text('"', value[1:len(value)-1])
	case string(value) == "-0":
		return f.scalar(value[1:], returned)
	case !isNumber(value) || f.holds(value) || returned && !survives(value):
		return f.text(0, value)
	}
	return f.mix('0', fingerprint(math.Float64bits(floatOf(value)+0))) // the sum turns -0 into 0
}

// A tally makes the fingerprint of an object or list from those of its parts.
type tally struct{ ordered, unordered fingerprint }

// add takes a member, or with a nil key an item.
func (t *tally) add(f fingerprinter, key []byte, value fingerprint) {
	if key != nil {
		value = f.mix(f.scalar(key, false), value)
	}
	if key == nil || f.orders(unquote(key)) {
		t.ordered = f.mix(t.ordered, value)
	} else {
		t.unordered += value
	}
}

func (t tally) sum(f fingerprinter, bracket byte) fingerprint {
	return f.mix(f.mix(fingerprint(bracket), t.ordered), t.unordered)
}

// walk returns the end and the fingerprint of the valid value at b[i]. It shows
// visit, which may be nil, each value in it that is no string.
func (f fingerprinter) walk(b []byte, i, depth int, visit func(value []byte, print fingerprint, depth int)) (end int, print fingerprint) {
	if isContainer(b[i:]) {
		var parts tally
		end = eachPart(b, i, func(key []byte, i int) int {
			end, print := f.walk(b, i, depth+1, visit)
			parts.add(f, key, print)
			return end
		})
		print = parts.sum(f, b[i])
	} else {
		end = skipValue(b, i, 0)
		print = f.scalar(b[i:end], false)
	}
	if visit != nil && b[i] != '"' {
		visit(b[i:end], print, depth)
	}
	return end, print
}
