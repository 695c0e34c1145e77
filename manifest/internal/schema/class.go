package schema

import (
	"bytes"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/plughost/plughost/internal/protocol/jsonscan"
)

// Short scalars are many to a megabyte, but few are different.
const maxClassBytes = 8

// A class is a set of scalars that some parts cannot tell apart, so that only
// one of them need be validated. The zero class says that none is known.
type class struct {
	text    [maxClassBytes]byte // a short scalar, or the first byte of a string
	band    int                 // from 1: between which of the bounds a number lies
	integer bool
}

// scalarRules are what parts ask of a scalar beyond its type.
type scalarRules struct {
	readsStrings, readsNumbers bool
	integers                   bool
	bounds                     []float64 // sorted
}

func (r *scalarRules) add(s *jsonschema.Schema) {
	compares := s.Enum != nil || s.Constant != nil
	r.readsStrings = r.readsStrings || compares || s.Format != "" || s.Pattern != nil ||
		s.MinLength >= 0 || s.MaxLength >= 0 || s.ContentEncoding != "" || s.ContentMediaType != ""
	r.readsNumbers = r.readsNumbers || compares || s.MultipleOf != nil
	r.integers = r.integers || slices.Contains(s.Types, "integer")
	for _, bound := range []*big.Rat{s.Minimum, s.Maximum, s.ExclusiveMinimum, s.ExclusiveMaximum} {
		if bound != nil {
			nearest, _ := bound.Float64()
			at, _ := slices.BinarySearch(r.bounds, nearest)
			r.bounds = slices.Insert(r.bounds, at, nearest)
		}
	}
}

func (r *scalarRules) classOf(scalar []byte) (c class) {
	if jsonscan.IsNumber(scalar) && !r.readsNumbers {
		c = r.classOfNumber(scalar)
	} else if scalar[0] == '"' && !r.readsStrings {
		c.text[0] = '"'
	}
	if c == (class{}) && len(scalar) <= maxClassBytes {
		copy(c.text[:], scalar)
	}
	return c
}

// classOfNumber trusts a float64 only where rounding cannot have misled it: two
// numbers that round apart are in that order, and an integer rounds to one.
func (r *scalarRules) classOfNumber(number []byte) class {
	integer := r.integers && !bytes.ContainsAny(number, ".eE")
	if len(r.bounds) == 0 && integer == r.integers {
		return class{band: 1, integer: integer}
	}
	nearest, _ := strconv.ParseFloat(string(number), 64) // infinite, if it is out of range
	band, onBound := slices.BinarySearch(r.bounds, nearest)
	if onBound || integer != r.integers && nearest == math.Trunc(nearest) {
		return class{}
	}
	return class{band: band + 1, integer: integer}
}
