package replay

import (
	"bytes"
	"hash/maphash"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/plughost/plughost/internal/protocol/jsonscan"
)

// The limits of what is told apart in arguments.
const (
	maxArgFields = 256
	maxArgDepth  = 16
	maxArgKeys   = 64 // an object with more is a map, whose keys say nothing
	maxValues    = 24 // a field with more is no enum
	maxValueSize = 32
)

// The classes that a value can be of.
const (
	classNull = iota
	classTrue
	classFalse
	classObject
	classEmptyObject
	classZero
	classFraction
	classFatal
	classText                                    // plus its rough length
	classList     = classText + lengthClasses    // plus its rough length
	classPositive = classList + lengthClasses    // plus its magnitude
	classNegative = classPositive + magnitudes*2 // plus its magnitude
	classCount    = classNegative + magnitudes*2

	lengthClasses = 12
	magnitudes    = 20
	minMagnitude  = -4
)

// anyKey stands for the items of a list, and for the keys of a map.
const anyKey = 0

// shape is what one call's arguments are like. It is read without the sample's lock, and then reused.
type shape struct {
	seed   maphash.Seed
	fields []shapeField // the first is the arguments as a whole
}

// shapeField sums up all values at one path, such as lines[].amount.
type shapeField struct {
	key      uint64
	children []int
	classes  [(classCount + 63) / 64]uint64
	// values has the hashes of short values, and of each object's set of keys.
	values []uint64
}

func (s *shape) read(call *Call) {
	s.fields = s.fields[:0]
	root := s.addField(anyKey)
	s.fields[root].mark(classObject) // so that a call without arguments is of a kind too
	if call.Fatal {
		s.fields[root].mark(classFatal)
	}
	caller := s.child(root, maphash.String(s.seed, "\x00caller"))
	s.fields[caller].note(maphash.String(s.seed, call.Caller))
	if start := jsonscan.SkipSpace(call.Args, 0); start < len(call.Args) {
		s.readValue(call.Args, start, root, 0)
	}
}

func (s *shape) addField(key uint64) int {
	n := len(s.fields)
	s.fields = slices.Grow(s.fields, 1)[:n+1]
	f := &s.fields[n]
	*f = shapeField{key: key, children: f.children[:0], values: f.values[:0]}
	return n
}

// child returns the field under a key, or -1 if there are too many.
func (s *shape) child(parent int, key uint64) int {
	children := s.fields[parent].children
	for _, child := range children {
		if s.fields[child].key == key {
			return child
		}
	}
	if len(children) > maxArgKeys && key != anyKey {
		return s.child(parent, anyKey)
	} else if len(s.fields) == maxArgFields {
		return -1
	}
	child := s.addField(key)
	s.fields[parent].children = append(children, child)
	return child
}

// readValue adds the value at b[i] to a field, and returns the index after it.
func (s *shape) readValue(b []byte, i, field, depth int) int {
	if field < 0 || depth > maxArgDepth {
		return jsonscan.End(b, i)
	} else if !jsonscan.IsContainer(b[i:]) {
		end := jsonscan.End(b, i)
		s.readScalar(b[i:end], &s.fields[field])
		return end
	}
	var length int
	var keys uint64
	end := jsonscan.Walk(b, i, func(name []byte, i int) int {
		var key uint64 = anyKey
		if name != nil && !isID(name[1:len(name)-1]) {
			key = maphash.Bytes(s.seed, name)
		}
		length, keys = length+1, keys+key
		return s.readValue(b, i, s.child(field, key), depth+1)
	})
	switch f := &s.fields[field]; {
	case b[i] == '[':
		f.mark(classList + roughly(length))
	case length == 0:
		f.mark(classEmptyObject)
	default:
		f.mark(classObject)
		f.note(keys)
	}
	return end
}

func (s *shape) readScalar(value []byte, f *shapeField) {
	switch value[0] {
	case 'n':
		f.mark(classNull)
	case 't':
		f.mark(classTrue)
	case 'f':
		f.mark(classFalse)
	case '"':
		text := value[1 : len(value)-1]
		f.mark(classText + roughly((len(text)+3)/4))
		if isAmount(text) {
			f.markNumber(text)
		}
	default:
		f.markNumber(value)
	}
	if len(value) <= maxValueSize && len(f.values) <= maxValues {
		f.note(maphash.Bytes(s.seed, value))
	}
}

func (f *shapeField) mark(class int) { f.classes[class/64] |= 1 << (class % 64) }

func (f *shapeField) note(value uint64) {
	if len(f.values) <= maxValues && !slices.Contains(f.values, value) {
		f.values = append(f.values, value)
	}
}

// markNumber gives each power of ten a class of its own, since limits lie
// there: many calls with 1,000 must not hide the one with 1,001.
func (f *shapeField) markNumber(literal []byte) {
	number, _ := strconv.ParseFloat(string(literal), 64)
	if number == 0 {
		f.mark(classZero)
		return
	} else if number != math.Trunc(number) {
		f.mark(classFraction)
	}
	class, power := classPositive, minMagnitude
	if number < 0 {
		class, number = classNegative, -number
	}
	for power < minMagnitude+magnitudes-1 && number > math.Pow10(power) {
		class, power = class+2, power+1
	}
	if number == math.Pow10(power) {
		class++
	}
	f.mark(class)
}

// roughly tells apart 0, 1, 2 to 7, 8 to 31, and so on by fours.
func roughly(length int) int {
	if length < 2 {
		return length
	}
	return min(1+bits.Len(uint(length))/2, lengthClasses-1)
}

// isAmount reports whether text is a number such as "-1200.50", as money is often written.
func isAmount(text []byte) bool {
	digits := bytes.TrimPrefix(text, []byte("-"))
	return len(digits) > 0 && len(digits) <= maxValueSize && isDigit(digits[0]) &&
		!slices.ContainsFunc(digits, func(c byte) bool { return !isDigit(c) && c != '.' })
}

// isID reports whether a key looks like data, such as an id or a date, and not like the name of a field.
func isID[T string | []byte](key T) bool {
	const maxName = 64
	if len(key) > maxName {
		return true
	}
	digits := 0
	for i := range len(key) {
		if isDigit(key[i]) {
			digits++
		}
	}
	return digits >= 4 || digits > 0 && isDigit(key[0])
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
