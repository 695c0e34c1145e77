package exact

import (
	"bytes"
	"hash/maphash"

	"github.com/plughost/plughost/internal/protocol/jsonscan"
)

// maxKnownDepth is the depth down to which a value is recognised wherever it
// moves. Long numbers are recognised at any depth.
const maxKnownDepth = 32

// maxOriginals bounds the memory of originals. Long numbers are kept beyond it.
const maxOriginals = 1 << 18

// originals holds the values that a plugin was sent, by fingerprint.
type originals struct {
	fingerprinter
	known     map[fingerprint]original
	ambiguous bool // some original is ambiguous
}

type original struct {
	text      []byte // nil if several differ
	ambiguous bool   // different numbers round to this one
}

func newOriginals(l Language) *originals {
	return &originals{fingerprinter: fingerprinter{l, maphash.MakeSeed()}, known: map[fingerprint]original{}}
}

// add records each value in sent, which must be valid JSON and must not change.
func (o *originals) add(sent []byte) {
	o.walk(sent, jsonscan.SkipSpace(sent, 0), 0, func(value []byte, hash fingerprint, depth int) {
		long := jsonscan.IsNumber(value) && isLong(value)
		switch other, met := o.known[hash]; {
		case !long && depth > maxKnownDepth:
		case !met:
			if long || len(o.known) < maxOriginals {
				o.known[hash] = original{text: value}
			}
		case other.text == nil:
			if jsonscan.IsNumber(value) && !fitsFloat(value) {
				o.known[hash], o.ambiguous = original{ambiguous: true}, true
			}
		case !bytes.Equal(other.text, value):
			ambiguous := jsonscan.IsNumber(value) && decimalOf(value) != decimalOf(other.text)
			if ambiguous || !long {
				o.known[hash], o.ambiguous = original{ambiguous: ambiguous}, o.ambiguous || ambiguous
			}
		}
	})
}
