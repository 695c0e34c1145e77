package replay

import "math/bits"

// A trait is one thing that is true of a call, such as "lines[].amount has a value between
// 1,000 and 10,000" or `region is "EU"`. Calls are kept for their traits one by one, and not
// for each combination: ten options would make a thousand of those, nearly all rare.
type trait struct {
	// holders counts the kept calls that have it, and offered all that had it.
	holders int
	offered int64
	// isValue marks a value, which counts for less than a class: it may yet turn out to be an id.
	isValue bool
	// void is set once it has, or the key that it lies under has.
	void bool
	// lastCall keeps a call from having it twice.
	lastCall int64
}

// vocabulary has the traits that one tool's calls have shown.
type vocabulary struct {
	root   argField
	fields int
	calls  int64
}

type argField struct {
	children map[uint64]*argField
	classes  map[uint64]*trait
	values   map[uint64]*trait
	// isMap says that it has had too many keys, and isFree too many values.
	isMap, isFree bool
}

// traitsOf appends the traits of a call to a list.
func (v *vocabulary) traitsOf(s *shape, traits []*trait) []*trait {
	v.calls++
	return v.collect(s, &s.fields[0], &v.root, traits)
}

func (v *vocabulary) collect(s *shape, from *shapeField, f *argField, traits []*trait) []*trait {
	for word, classes := range from.classes {
		for ; classes != 0; classes &= classes - 1 {
			traits = v.add(traits, entry(&f.classes, uint64(word*64+bits.TrailingZeros64(classes))))
		}
	}
	for _, value := range from.values {
		if f.isFree {
			break
		}
		t := entry(&f.values, value)
		t.isValue = true
		if traits = v.add(traits, t); len(f.values) > maxValues {
			voidAll(f.values)
			f.values, f.isFree = nil, true
		}
	}
	for _, i := range from.children {
		if child := v.child(f, s.fields[i].key); child != nil {
			traits = v.collect(s, &s.fields[i], child, traits)
		}
	}
	return traits
}

func (v *vocabulary) add(traits []*trait, t *trait) []*trait {
	if t.lastCall == v.calls {
		return traits
	}
	t.lastCall = v.calls
	t.offered++
	return append(traits, t)
}

// child returns the field under a key, or nil if there are too many.
func (v *vocabulary) child(f *argField, key uint64) *argField {
	if f.isMap {
		key = anyKey
	}
	if child := f.children[key]; child != nil {
		return child
	}
	if len(f.children) > maxArgKeys {
		v.dropChildren(f)
		f.isMap, key = true, anyKey
	} else if v.fields >= 2*maxArgFields {
		return nil
	}
	v.fields++
	return entry(&f.children, key)
}

func (v *vocabulary) dropChildren(f *argField) {
	for _, child := range f.children {
		voidAll(child.classes)
		voidAll(child.values)
		v.dropChildren(child)
		v.fields--
	}
	f.children = nil
}

func voidAll(traits map[uint64]*trait) {
	for _, t := range traits {
		t.void = true
	}
}

// entry returns what a map has under a key. It makes the map and the entry if need be.
func entry[K comparable, V any](m *map[K]*V, key K) *V {
	value := (*m)[key]
	if value == nil {
		if *m == nil {
			*m = map[K]*V{}
		}
		value = new(V)
		(*m)[key] = value
	}
	return value
}
