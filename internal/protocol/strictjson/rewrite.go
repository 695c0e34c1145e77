package strictjson

import (
	"bytes"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strconv"

	"github.com/plughost/plughost/internal/protocol/jsonscan"
)

// Renamer returns a function that gives the untagged fields in what json.Marshal wrote for
// a t the names that they have as arguments. It is nil if t has no such field.
func Renamer(t reflect.Type, declared *Parameters) func([]byte) []byte {
	known := shapes{byType: map[reflect.Type]*Shape{}, opaque: marshaler()}
	shape, names := known.of(t), map[*field][]byte{}
	for _, s := range known.byType {
		for i, f := range s.fields {
			if name, err := declared.spelling(f.name); err == nil && !f.tagged {
				names[&s.fields[i]] = []byte(`"` + name + `"`) // Go's names need no escapes
			}
		}
	}
	if len(names) == 0 {
		return nil
	}
	return func(data []byte) []byte { return shape.rewrite(data, names) }
}

// rewrite copies valid JSON, with the quoted names that are given for some fields,
// and with plain digits for each whole number in the place of an integer.
func (s *Shape) rewrite(data []byte, names map[*field][]byte) []byte {
	if len(data) == 0 {
		return data
	}
	w := rewriter{data: data, names: names}
	w.value(s, jsonscan.SkipSpace(data, 0))
	return w.out
}

type rewriter struct {
	data, out []byte
	names     map[*field][]byte
}

// value copies the value at data[i], and returns the index after it.
func (w *rewriter) value(s *Shape, i int) (end int) {
	if s == nil || !jsonscan.IsContainer(w.data[i:]) {
		end = jsonscan.End(w.data, i)
		if text := w.data[i:end]; s != nil && s.integer {
			w.out = append(w.out, asDigits(text)...)
		} else {
			w.out = append(w.out, text...)
		}
		return end
	}
	w.out = append(w.out, w.data[i])
	start := len(w.out)
	end = jsonscan.Walk(w.data, i, func(quoted []byte, i int) int {
		if len(w.out) > start {
			w.out = append(w.out, ',')
		}
		inner := s.each
		if quoted != nil {
			if f := s.fieldFor(jsonscan.Unquote(quoted)); f != nil {
				if inner = f.shape; w.names[f] != nil {
					quoted = w.names[f]
				}
			}
			w.out = append(append(w.out, quoted...), ':')
		}
		return w.value(inner, i)
	})
	w.out = append(w.out, w.data[end-1])
	return end
}

// asDigits turns 2.0 and 2e0 into 2. It leaves alone any other text, and numbers that no integer holds.
func asDigits(text []byte) []byte {
	const longest = 100
	rough, err := strconv.ParseFloat(string(text), 64)
	if err != nil || len(text) > longest || math.Abs(rough) > math.MaxUint64 {
		return text
	}
	if math.Abs(rough) < 1 { // its exponent may be too large to compute with
		mantissa, _, _ := bytes.Cut(bytes.ToLower(text), []byte("e"))
		if slices.ContainsFunc(mantissa, func(c byte) bool { return c > '0' }) {
			return text
		}
		return []byte("0")
	}
	if exact, ok := new(big.Rat).SetString(string(text)); ok && exact.IsInt() {
		return []byte(exact.Num().String())
	}
	return text
}
