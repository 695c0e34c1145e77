package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/protocol/jsonscan"
)

// The validator needs a value as a tree, and keeps an error for each mismatch.
// Both take hundreds of times the size of the text. So a long text is read into
// a sample, which passes or fails the schema exactly as the whole would.
//
// The items of a list are validated one at a time, against each part that the
// list may apply to them. One whose results are those of an earlier item cannot
// change the list's own, and is left out. The same goes for the members of an
// object that the schema does not name.
const (
	// headBytes is how much of a text is kept as it is, so that an error can list many problems.
	headBytes = 4 << 10
	// The steps for the values that a sample retains bound the memory.
	maxRetainedSteps = 250_000
	// A short text can need a large sample, so of those past this a schema has one at a time.
	largeSteps = 20_000
	// Beyond maxSteps, a check may take one step in all for so many bytes. That bounds the time.
	bytesPerStep = 2
	// The validator writes a number out in full, for each part that reads it.
	digitsPerStep = 200
	maxClasses    = 4096 // whose results one view remembers
)

var errSampleTooLarge = fmt.Errorf("checking this needs too many values at once: the limit is %d, "+
	"and less where they lie deep or meet several parts of the schema; send it in smaller pieces", maxRetainedSteps)

// A sampler reads one text of valid JSON. It panics with an abort, which checkArgs recovers.
type sampler struct {
	text            []byte
	at              int // the index of the next value
	schema          *Schema
	head            int  // how many bytes are kept as they are
	large           bool // it holds the schema's lock for large samples
	views           views
	retained, spent int
	omissions       omissions
}

type abort struct{ error }

func abortOn(err error) {
	if err != nil {
		panic(abort{err})
	}
}

func (r *sampler) retain(steps int) {
	if r.retained += steps; r.retained > maxRetainedSteps {
		abortOn(errSampleTooLarge)
	}
	if r.retained > largeSteps && !r.large {
		r.schema.large.Lock()
		r.large = true
	}
}

func (r *sampler) spend(steps int) {
	if r.spent += steps; r.spent > maxSteps+len(r.text)/bytesPerStep {
		abortOn(errTooCostly)
	}
}

// each passes the list or object at a position. It calls read with r.at on each
// value, and with its name, which is "" in a list. read must pass that value.
func (r *sampler) each(at position, read func(name string)) {
	r.at = jsonscan.Walk(r.text, r.at, func(key []byte, start int) int {
		abortOn(at.checkLimits())
		r.at = start
		read(jsonscan.Unquote(key))
		return r.at
	})
}

func (r *sampler) value(v *view, at position) any {
	if v.ignoresValue() {
		r.retain(1)
		r.skip(at)
		return nil
	}
	r.retain(max(len(v.applying), 1) * at.weight())
	switch r.text[r.at] {
	case '[':
		return r.list(v, at)
	case '{':
		return r.object(v, at)
	}
	scalar := r.checkedScalar()
	if jsonscan.IsNumber(scalar) && (v.readsNumbers || v.integers || v.bounds != nil) {
		r.retain(len(v.applying) * (digits(scalar) / digitsPerStep))
	}
	return decodeScalar(scalar)
}

// skip passes a value, which must still be within the limits.
func (r *sampler) skip(at position) {
	if jsonscan.IsContainer(r.text[r.at:]) {
		r.each(at, func(name string) { r.skip(at.inside(name)) })
	} else {
		r.checkedScalar()
	}
}

// checkedScalar passes a string, a number or a word, and returns it as written.
func (r *sampler) checkedScalar() []byte {
	scalar := r.text[r.at:jsonscan.End(r.text, r.at)]
	r.at += len(scalar)
	if jsonscan.IsNumber(scalar) && (len(scalar) > 32 || bytes.IndexByte(scalar, 'e') > 0 || bytes.IndexByte(scalar, 'E') > 0) {
		abortOn(jsondoc.CheckNumber(json.Number(scalar)))
	}
	return scalar
}

func (r *sampler) list(v *view, at position) []any {
	items, seen := []any{}, map[string]bool{}
	var original omission
	var steps int // of the last item that was kept
	rest := r.views.item(v, v.tuple)
	r.each(at, func(string) {
		var item any
		retained, isNew := r.retained, true
		if original.length < v.tuple || v.whole || v.countsItems || r.at < r.head {
			item = r.value(r.views.item(v, original.length), at.inside(""))
		} else {
			item, isNew = r.readIfNew(rest, at.inside(""), "", seen)
		}
		if isNew {
			items, original.indexes, steps = append(items, item), append(original.indexes, original.length), r.retained-retained
		}
		original.length++
	})
	if len(items) == original.length {
		return items
	}
	// Copies of the last item take the sample past each bound that the list is past.
	for _, bound := range v.lengths {
		for last := len(items) - 1; len(items) < bound && bound <= original.length; {
			r.retain(steps)
			items, original.indexes = append(items, items[last]), append(original.indexes, original.indexes[last])
		}
	}
	original.first = &items[0]
	r.omissions = append(r.omissions, original)
	return items
}

func (r *sampler) object(v *view, at position) map[string]any {
	members, seen := map[string]any{}, map[string]bool{}
	r.each(at, func(name string) {
		if _, twice := members[name]; twice { // the first may stand for others
			abortOn(fmt.Errorf("the name %s is in one object twice", jsondoc.Describe(name)))
		}
		inner, route := r.views.member(v, name)
		if v.named[name] || v.whole || v.countsFields || r.at < r.head {
			r.retain(len(v.names) * at.inside(name).weight())
			members[name] = r.value(inner, at.inside(name))
		} else if member, isNew := r.readIfNew(inner, at.inside(name), route+r.results(v.names, name, 1), seen); isNew {
			members[name] = member
		}
	})
	return members
}

// readIfNew reads a value, and retains it only if its results, after the prefix, have not been seen.
func (r *sampler) readIfNew(v *view, at position, prefix string, seen map[string]bool) (value any, isNew bool) {
	var c class
	start, retained, omissions := r.at, r.retained, len(r.omissions)
	if !jsonscan.IsContainer(r.text[r.at:]) {
		c = v.classOf(r.checkedScalar())
		if results, known := v.scalars[c]; known && seen[prefix+results] {
			return nil, false
		}
		r.at = start
	}
	value = r.value(v, at)
	results := r.results(v.direct, value, r.retained-retained)
	if c != (class{}) && len(v.scalars) < maxClasses {
		v.scalars[c] = results
	}
	if seen[prefix+results] {
		r.retained, r.omissions = retained, r.omissions[:omissions]
		return nil, false
	}
	seen[prefix+results] = true
	return value, true
}

// results says which of the parts allow a value, which takes about so many steps.
func (r *sampler) results(tests parts, value any, steps int) string {
	if len(tests) > 0 {
		r.spend(steps)
	}
	return passBits(tests, func(part *jsonschema.Schema) bool {
		metered, err := r.schema.apply(part, value)
		if _, mismatch := err.(*jsonschema.ValidationError); !mismatch {
			abortOn(err)
		}
		r.spend(max(metered-steps, 0))
		return err == nil
	})
}

// digits returns about how long a number is without an exponent.
func digits(number []byte) int {
	exponent := 0
	if at := bytes.IndexAny(number, "eE"); at >= 0 {
		exponent, _ = strconv.Atoi(string(number[at+1:]))
	}
	return len(number) + max(exponent, -exponent)
}

func decodeScalar(scalar []byte) any {
	switch scalar[0] {
	case '"':
		return jsonscan.Unquote(scalar)
	case 't', 'f':
		return scalar[0] == 't'
	case 'n':
		return nil
	}
	return json.Number(scalar)
}
