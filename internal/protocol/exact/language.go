package exact

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math"
	"strings"

	"github.com/plughost/plughost/internal/protocol/jsonscan"
)

// A Language says what of a JSON text is kept by a plugin that reads it.
type Language struct {
	keepsNumber func(number []byte) bool // exactly, and not as a float64
	keepsOrder  func(key string) bool    // the member keeps its place in its object
}

// LanguageNamed returns the Language of the dialect that a plugin gave in its
// handshake. For an unknown one it returns false, and one that keeps nothing.
func LanguageNamed(dialect string) (l Language, known bool) {
	none := func([]byte) bool { return false }
	switch dialect {
	case "javascript": // puts first the keys that are all digits
		return Language{none, func(key string) bool { return key == "" || strings.Trim(key, "0123456789") != "" }}, true
	case "python":
		return Language{isInteger, func(string) bool { return true }}, true
	}
	return Language{none, func(string) bool { return false }}, false
}

// Rounds reports whether text has a number that the language may take for another.
func (l Language) Rounds(text []byte) bool {
	return anyNumber(text, func(number []byte) bool {
		return isLong(number) && !l.keepsNumber(number) && (!fitsFloat(number) || math.Abs(floatOf(number)) >= 1<<53)
	})
}

// A fingerprint is the same for two values if a language cannot tell them apart.
type fingerprint uint64

type fingerprinter struct {
	Language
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

// scalar is the fingerprint of a value that is no object or list. A number that the plugin returned
// with more digits than a float64 has cannot have been rounded.
func (f fingerprinter) scalar(value []byte, returned bool) fingerprint {
	switch {
	case value[0] == '"' && bytes.IndexByte(value, '\\') >= 0:
		return f.text('"', []byte(jsonscan.Unquote(value)))
	case value[0] == '"':
		return f.text('"', value[1:len(value)-1])
	case string(value) == "-0":
		return f.scalar(value[1:], returned)
	case !jsonscan.IsNumber(value) || f.keepsNumber(value) || returned && !fitsFloat(value):
		return f.text(0, value)
	}
	return f.mix('0', fingerprint(math.Float64bits(floatOf(value)+0))) // the sum turns -0 into 0
}

// A combiner makes the fingerprint of an object or list from those of its parts.
type combiner struct{ ordered, unordered fingerprint }

// add takes a member, or with a nil key an item.
func (c *combiner) add(f fingerprinter, key []byte, value fingerprint) {
	if key != nil {
		value = f.mix(f.scalar(key, false), value)
	}
	if key == nil || f.keepsOrder(jsonscan.Unquote(key)) {
		c.ordered = f.mix(c.ordered, value)
	} else {
		c.unordered += value
	}
}

func (c combiner) sum(f fingerprinter, bracket byte) fingerprint {
	return f.mix(f.mix(fingerprint(bracket), c.ordered), c.unordered)
}

// walk returns the end and the fingerprint of the valid value at b[i]. It shows
// visit, which may be nil, each value in it that is no string.
func (f fingerprinter) walk(b []byte, i, depth int, visit func(value []byte, hash fingerprint, depth int)) (end int, hash fingerprint) {
	if jsonscan.IsContainer(b[i:]) {
		var parts combiner
		end = jsonscan.Walk(b, i, func(key []byte, i int) int {
			end, hash := f.walk(b, i, depth+1, visit)
			parts.add(f, key, hash)
			return end
		})
		hash = parts.sum(f, b[i])
	} else {
		end = jsonscan.End(b, i)
		hash = f.scalar(b[i:end], false)
	}
	if visit != nil && b[i] != '"' {
		visit(b[i:end], hash, depth)
	}
	return end, hash
}
