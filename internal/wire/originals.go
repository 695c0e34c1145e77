package wire

import (
	"bytes"
	"hash/maphash"
)

// maxKnownDepth is how deep a value may lie, and be recognised wherever it
// moves. Long numbers are at any depth.
const maxKnownDepth = 32

// maxOriginals bounds the memory of originals. Long numbers are kept beyond it.
const maxOriginals = 1 << 18

// originals holds what a plugin was sent, to put it back where the plugin
// returns it unchanged but for what its language did to it.
type originals struct {
	fingerprinter
	known map[fingerprint]original
	twins bool // some of known are twins
}

type original struct {
	text  []byte // nil if several differ
	twins bool   // they are different numbers that round to the same one
}

func newOriginals(d dialect) *originals {
	return &originals{fingerprinter: fingerprinter{d, maphash.MakeSeed()}, known: map[fingerprint]original{}}
}

// add takes valid JSON, and keeps it.
func (o *originals) add(sent []byte) {
	o.walk(sent, skipSpace(sent, 0), 0, func(value []byte, print fingerprint, depth int) {
		long := isNumber(value) && isLong(value)
		switch other, met := o.known[print]; {
		case !long && depth > maxKnownDepth:
		case !met:
			if long || len(o.known) < maxOriginals {
				o.known[print] = original{text: value}
			}
		case other.text == nil:
			if isNumber(value) && !survives(value) {
				o.known[print], o.twins = original{twins: true}, true
			}
		case !bytes.Equal(other.text, value):
			twins := isNumber(value) && decimalOf(value) != decimalOf(other.text)
			if twins || !long {
				o.known[print], o.twins = original{twins: twins}, o.twins || twins
			}
		}
	})
}
