package replay

import (
	"bytes"
	"encoding/json"
	"hash/maphash"
	"iter"
	"math/bits"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/protocol/jsonscan"
)

// document is JSON with a hash of each value in it, so that values
// of any size and depth are compared at once. It is read in one pass.
type document struct {
	text  []byte
	seed  maphash.Seed
	nodes []node // in the order of the text
}

type node struct {
	key, start, end int32 // in the text; key is 0 if it is no member
	next            int32 // the node after all that it contains
	// exact is the same for equal values, and loose also if their lists are in another order.
	exact, loose uint64
}

// value is a value in a document. The zero value is an absent one.
type value struct {
	doc *document
	at  int32
}

// parse takes what is not JSON as a string, and nothing as null.
func parse(text []byte, seed maphash.Seed) value {
	if len(text) == 0 {
		text = []byte("null")
	} else if !jsonscan.Valid(text) {
		text = jsondoc.Encode(string(text))
	}
	d := &document{text: text, seed: seed, nodes: make([]node, 0, jsondoc.CountValues(text)+1)}
	d.read(0, jsonscan.SkipSpace(text, 0))
	return value{doc: d}
}

// parseInside returns the object or list that a text spells, if it does.
func parseInside(text string, seed maphash.Seed) (value, bool) {
	b := []byte(text)
	if !jsonscan.IsContainer(b[jsonscan.SkipSpace(b, 0):]) || !jsonscan.Valid(b) {
		return value{}, false
	}
	return parse(b, seed), true
}

func (d *document) read(key, start int) node {
	at := len(d.nodes)
	d.nodes = append(d.nodes, node{})
	n := node{key: int32(key), start: int32(start), exact: uint64(kindOf(d.text[start]))}
	if jsonscan.IsContainer(d.text[start:]) {
		n.loose = n.exact
		after := start + 1
		n.end = int32(jsonscan.Walk(d.text, start, func(name []byte, i int) int {
			var child node
			if name == nil {
				child = d.read(0, i)
				n.exact, n.loose = mix(n.exact, child.exact), n.loose+mix(0, child.loose)
			} else {
				for d.text[after] != '"' {
					after++
				}
				child = d.read(after, i)
				key := d.hashScalar(name)
				n.exact, n.loose = n.exact+mix(key, child.exact), n.loose+mix(key, child.loose)
			}
			after = int(child.end)
			return after
		}))
	} else {
		n.end = int32(jsonscan.End(d.text, start))
		n.exact = mix(n.exact, d.hashScalar(d.text[start:n.end]))
		n.loose = n.exact
	}
	n.next = int32(len(d.nodes))
	d.nodes[at] = n
	return n
}

func (d *document) hashScalar(literal []byte) uint64 {
	switch kind := kindOf(literal[0]); {
	case kind == kindString && bytes.IndexByte(literal, '\\') >= 0:
		return maphash.String(d.seed, jsonscan.Unquote(literal))
	case kind == kindString:
		literal = literal[1 : len(literal)-1]
	case kind == kindNumber:
		return maphash.String(d.seed, jsondoc.Key(json.Number(literal)))
	}
	return maphash.Bytes(d.seed, literal)
}

// mix makes one hash of two, in their order.
func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^0xa0761d6478bd642f, b^0xe7037ed1a0b428db)
	return high ^ low
}

// The kinds of value. Those of lists, objects and strings are their first bytes.
const (
	kindAbsent = 0
	kindNull   = 'n'
	kindBool   = 't'
	kindNumber = '0'
	kindString = '"'
	kindList   = '['
	kindObject = '{'
)

func kindOf(first byte) byte {
	if first == 'f' {
		return kindBool
	} else if first == '-' || isDigit(first) {
		return kindNumber
	}
	return first
}

func (v value) node() *node { return &v.doc.nodes[v.at] }

func (v value) raw() []byte { return v.doc.text[v.node().start:v.node().end] }

func (v value) kind() byte {
	if v.doc == nil {
		return kindAbsent
	}
	return kindOf(v.raw()[0])
}

func (v value) hash() uint64 {
	if v.doc == nil {
		return 0
	}
	return v.node().exact
}

// text returns a string's text, and any other value's JSON.
func (v value) text() string {
	if v.kind() == kindString {
		return jsonscan.Unquote(v.raw())
	}
	return string(v.raw())
}

// key returns the name of a member.
func (v value) key() string { return jsonscan.Unquote(v.quotedKey()) }

func (v value) keyHash() uint64 { return v.doc.hashScalar(v.quotedKey()) }

func (v value) quotedKey() []byte {
	start := int(v.node().key)
	return v.doc.text[start:jsonscan.End(v.doc.text, start)]
}

// children yields the members of an object, or the items of a list.
func (v value) children() iter.Seq[value] {
	return func(yield func(value) bool) {
		for at := v.at + 1; at < v.node().next; at = v.doc.nodes[at].next {
			if !yield(value{v.doc, at}) {
				return
			}
		}
	}
}
