// Package strictjson decodes JSON that others have checked by its names.
//
// json.Unmarshal puts "N" in the field for "n", and merges the two if it meets
// both, so it can read what a guard or a schema never saw. This package refuses
// such input.
package strictjson

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/protocol/jsonscan"
)

// Decode is json.Unmarshal into a value of the type that s is the shape of, but
// it refuses any name for a field but one: its tag, or else the name that is
// declared for it. If declared is nil, the data is no call's arguments, and a
// field without a tag may be written in any case.
func (s *Shape) Decode(data []byte, into any, declared *Parameters) error {
	if err := s.check(data, declared); err != nil {
		return err
	}
	err := json.Unmarshal(data, into)
	if mismatch, ok := err.(*json.UnmarshalTypeError); ok && strings.HasPrefix(mismatch.Value, "number ") {
		return json.Unmarshal(s.rewrite(data, nil), into) // to JSON Schema, 2.0 is an integer
	}
	return err
}

// check finds a name that encoding/json would take for another.
func (s *Shape) check(data []byte, declared *Parameters) error {
	if s == nil || !jsonscan.Valid(data) {
		return nil
	}
	_, err := s.checkValue(data, jsonscan.SkipSpace(data, 0), declared)
	return err
}

// checkValue returns the index after the valid value at b[i].
func (s *Shape) checkValue(b []byte, i int, declared *Parameters) (end int, err error) {
	if s == nil || !jsonscan.IsContainer(b[i:]) {
		return jsonscan.End(b, i), nil
	}
	filled := make([]*field, 0, 16)
	end = jsonscan.Walk(b, i, func(quoted []byte, i int) (end int) {
		inner, names := s.each, declared
		if quoted != nil && err == nil {
			key := jsonscan.Unquote(quoted)
			var f *field
			if f, err = s.find(key, declared); slices.Contains(filled, f) {
				err = fmt.Errorf("%q is given twice", key)
			} else if f != nil {
				inner, filled = f.shape, append(filled, f)
			}
			if names == nil && key == "args" { // those of the call that a hook is shown
				names = new(Parameters)
			}
		}
		if err != nil {
			return jsonscan.End(b, i)
		}
		end, err = inner.checkValue(b, i, names)
		return end
	})
	return end, err
}

// find is fieldFor, but refuses a key that is not the field's one name.
func (s *Shape) find(key string, declared *Parameters) (*field, error) {
	if s.integerKeys && len(key) > 1 && (key[0] == '+' || strings.TrimPrefix(key, "-")[0] == '0') {
		return nil, fmt.Errorf("the key %.40q is not a plain integer", key)
	}
	f := s.fieldFor(key)
	if f == nil {
		return nil, nil
	}
	name := f.name
	if !f.tagged {
		if declared == nil {
			return f, nil
		}
		var err error
		if name, err = declared.spelling(f.name); err != nil {
			return nil, err
		}
	}
	if key != name {
		return nil, fmt.Errorf("%q is not %q: the case of a name matters (a json tag gives a Go field another)", key, name)
	}
	return f, nil
}
