package schema

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/plughost/plughost/internal/jsondoc"
)

// The validator needs a value as a tree, and keeps an error for each mismatch.
// Both take hundreds of times the size of the text. So a long text is read into
// a sample, which the schema judges as it would the whole.
//
// The items of a list are validated one at a time, against each part that the
// list may apply to them. One whose verdicts are those of an earlier item cannot
// change the list's own, and is left out. The same goes for the members of an
// object that the schema does not name.
const (
	// headBytes is how much of a text is kept as it is, so that an error can list many problems.
	headBytes = 4 << 10
	// A step is one part applied to one value. Those for the values of the sample bound the memory.
	maxHeldSteps = 250_000
	// A short text can need a large sample, so those past this take turns.
	heavySteps = 20_000
	// Beyond maxSteps, a check may take one step in all for so many bytes. That bounds the time.
	bytesPerStep = 2
	// The validator writes a number out in full, for each part that reads it.
	digitsPerStep = 200
	maxClasses    = 4096 // whose verdicts one view remembers
)

var errHoldsTooMuch = fmt.Errorf("checking this needs too many values at once: the limit is %d, "+
	"and less where they lie deep or meet several parts of the schema; send it in smaller pieces", maxHeldSteps)

// A sampler reads one text of valid JSON. It panics with a refusal, which sample recovers.
type sampler struct {
	cursor
	schema      *Schema
	head        int  // how many bytes are kept as they are
	heavy       bool // it has the schema's turn
	views       views
	held, spent int
	gaps        gaps
}

type refusal struct{ error }

func refuse(err error) {
	if err != nil {
		panic(refusal{err})
	}
}

func (r *sampler) sample() (value any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			refused, ok := cause.(refusal)
			if !ok {
				panic(cause)
			}
			err = refused.error
		}
	}()
	return r.value(r.views.of(parts{r.schema.root}, false), position{}), nil
}

// close is for when the sample has been judged.
func (r *sampler) close() {
	if r.heavy {
		r.schema.heavy.Unlock()
	}
}

func (r *sampler) hold(steps int) {
	if r.held += steps; r.held > maxHeldSteps {
		refuse(errHoldsTooMuch)
	}
	if r.held > heavySteps && !r.heavy {
		r.schema.heavy.Lock()
		r.heavy = true
	}
}

func (r *sampler) spend(steps int) {
	if r.spent += steps; r.spent > maxSteps+len(r.text)/bytesPerStep {
		refuse(errTooCostly)
	}
}

// moreAt reports whether the list or object at a position goes on.
func (r *sampler) moreAt(at position) bool {
	if !r.more() {
		return false
	}
	refuse(at.checkRoom())
	return true
}

func (r *sampler) value(v *view, at position) any {
	if v.blind() {
		r.hold(1)
		r.skip(at)
		return nil
	}
	r.hold(max(len(v.applying), 1) * at.weight())
	switch r.peek() {
	case '[':
		return r.list(v, at)
	case '{':
		return r.object(v, at)
	}
	scalar := r.checkedScalar()
	if isNumber(scalar) && (v.readsNumbers || v.integers || v.bounds != nil) {
		r.hold(len(v.applying) * (digits(scalar) / digitsPerStep))
	}
	return decodeScalar(scalar)
}

// skip passes a value, which must still be within the limits.
func (r *sampler) skip(at position) {
	switch r.peek() {
	case '[':
		for r.at++; r.moreAt(at); {
			r.skip(at.inside(""))
		}
	case '{':
		for r.at++; r.moreAt(at); {
			r.skip(at.inside(unquote(r.scalar())))
		}
	default:
		r.checkedScalar()
	}
}

func (r *sampler) checkedScalar() []byte {
	scalar := r.scalar()
	if isNumber(scalar) && (len(scalar) > 32 || bytes.IndexByte(scalar, 'e') > 0 || bytes.IndexByte(scalar, 'E') > 0) {
		refuse(jsondoc.CheckNumber(json.Number(scalar)))
	}
	return scalar
}

func (r *sampler) list(v *view, at position) []any {
	items, seen := []any{}, map[string]bool{}
	var origin gap
	var steps int // of the last item that was kept
	r.at++
	for rest := r.views.item(v, v.tuple); r.moreAt(at); origin.length++ {
		var item any
		held, novel := r.held, true
		if origin.length < v.tuple || v.whole || v.countsItems || r.at < r.head {
			item = r.value(r.views.item(v, origin.length), at.inside(""))
		} else {
			item, novel = r.novelty(rest, at.inside(""), "", seen)
		}
		if novel {
			items, origin.indexes, steps = append(items, item), append(origin.indexes, origin.length), r.held-held
		}
	}
	if len(items) == origin.length {
		return items
	}
	// Copies of the last item take the sample past each bound that the list is past.
	for _, bound := range v.lengths {
		for last := len(items) - 1; len(items) < bound && bound <= origin.length; {
			r.hold(steps)
			items, origin.indexes = append(items, items[last]), append(origin.indexes, origin.indexes[last])
		}
	}
	r.gaps.add(items, origin)
	return items
}

func (r *sampler) object(v *view, at position) map[string]any {
	members, seen := map[string]any{}, map[string]bool{}
	for r.at++; r.moreAt(at); {
		name := unquote(r.scalar())
		if _, twice := members[name]; twice { // the first may stand for others
			refuse(fmt.Errorf("the name %s is in one object twice", jsondoc.Describe(name)))
		}
		inner, route := r.views.member(v, name)
		if v.named[name] || v.whole || v.countsFields || r.at < r.head {
			r.hold(len(v.names) * at.inside(name).weight())
			members[name] = r.value(inner, at.inside(name))
		} else if member, novel := r.novelty(inner, at.inside(name), route+r.verdicts(v.names, name, 1), seen); novel {
			members[name] = member
		}
	}
	return members
}

// novelty reads a value, and holds it only if its verdicts, after the prefix, have not been seen.
func (r *sampler) novelty(v *view, at position, prefix string, seen map[string]bool) (value any, novel bool) {
	var c class
	start, held, gaps := r.at, r.held, len(r.gaps)
	if first := r.peek(); first != '[' && first != '{' {
		c = v.classOf(r.checkedScalar())
		if verdicts, known := v.scalars[c]; known && seen[prefix+verdicts] {
			return nil, false
		}
		r.at = start
	}
	value = r.value(v, at)
	verdicts := r.verdicts(v.direct, value, r.held-held)
	if c != (class{}) && len(v.scalars) < maxClasses {
		v.scalars[c] = verdicts
	}
	if seen[prefix+verdicts] {
		r.held, r.gaps = held, r.gaps[:gaps]
		return nil, false
	}
	seen[prefix+verdicts] = true
	return value, true
}

// verdicts says which of the parts allow a value, which takes about so many steps.
func (r *sampler) verdicts(tests parts, value any, steps int) string {
	if len(tests) > 0 {
		r.spend(steps)
	}
	return tally(tests, func(part *jsonschema.Schema) bool {
		metered, err := r.schema.apply(part, value)
		if _, mismatch := err.(*jsonschema.ValidationError); !mismatch {
			refuse(err)
		}
		r.spend(max(metered-steps, 0))
		return err == nil
	})
}
