// Package jsondoc reads and edits JSON as people save it: with comments, trailing
// commas, a BOM or in UTF-16. It remembers the line of every value, and its
// syntax errors never quote the file, which may hold secrets. It also has the
// helpers for decoded values and for JSON text that several packages share.
package jsondoc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/plughost/plughost/internal/protocol/jsonscan"
)

const (
	// MaxSize is the size of the largest file, in bytes.
	MaxSize = 1 << 20
	// MaxDepth is how deep objects and lists may nest.
	MaxDepth = 100
	// MaxPathLength bounds the names that lead to an object or a list, in bytes,
	// because they are spelled out again for each value in it.
	MaxPathLength = 4096
	// maxValues bounds the memory for a file of very short values. They are
	// counted by the commas and opening brackets before them.
	maxValues = 100_000
	// maxDigits bounds a number's length and its exponent, because a schema
	// compares numbers exactly, and 1e999999999 would take minutes to write out.
	maxDigits = 1000
)

// Fault is something wrong in a document. Line and Field are zero if unknown.
type Fault struct {
	Line           int
	Field, Message string
}

// Saying returns a fault at the same place as f, with another message.
func (f Fault) Saying(format string, args ...any) Fault {
	return Fault{f.Line, f.Field, fmt.Sprintf(format, args...)}
}

// Parse reads a document. The root is nil if the text cannot be read, and also,
// with no faults, if it holds nothing but comments and white space.
func Parse(source []byte) (*Node, []Fault) {
	text, fault := Text(source)
	if fault != nil {
		return nil, []Fault{*fault}
	}
	b := builder{}
	for offset, c := range text {
		if c == '\n' {
			b.newlines = append(b.newlines, offset)
		}
	}
	if empty := b.prescan(text); empty || b.faults != nil {
		return nil, b.faults
	}
	tree, err := hujson.Parse(text)
	if err != nil {
		return nil, []Fault{syntaxFault(err, text)}
	}
	root := &Node{Line: b.line(tree.StartOffset)}
	b.fill(root, tree, 0)
	return root, b.faults
}

// ParseRequired is [Parse] for a file that must hold a value, which want describes.
func ParseRequired(source []byte, want string) (*Node, []Fault) {
	root, faults := Parse(source)
	if root == nil && len(faults) == 0 {
		return nil, []Fault{{Message: "the file is empty, want " + want}}
	}
	return root, faults
}

// ParseOptional is [Parse] for a file that counts as {} if it holds no value.
func ParseOptional(source []byte) (*Node, []Fault) {
	root, faults := Parse(source)
	if root == nil && len(faults) == 0 {
		return &Node{Value: map[string]any{}}, nil
	}
	return root, faults
}

// HasNoValue reports whether source holds nothing but comments and white space.
func HasNoValue(source []byte) bool {
	root, faults := Parse(source)
	return root == nil && len(faults) == 0
}

// Text returns a file of up to MaxSize as UTF-8 whose lines all end in "\n".
func Text(source []byte) ([]byte, *Fault) {
	if len(source) > MaxSize {
		return nil, &Fault{Message: "the file is larger than the limit of 1 MiB"}
	}
	text := decode(source)
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		before := text[:bytes.IndexAny(text, "\x00\uFFFD")]
		return nil, &Fault{Line: 1 + bytes.Count(before, []byte("\n")), Message: "this is not UTF-8 text; save the file as UTF-8"}
	}
	return text, nil
}

// Blank reports whether source holds nothing but a BOM and white space.
func Blank(source []byte) bool { return len(bytes.TrimSpace(decode(source))) == 0 }

func decode(source []byte) []byte {
	// The decoders replace what they cannot read, and do not fail.
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), source)
	lines := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
	return []byte(strings.TrimSuffix(lines, "\n") + "\n")
}

func TooDeep() string { return fmt.Sprintf("nested deeper than the limit of %d levels", MaxDepth) }

func PathTooLong() string {
	return fmt.Sprintf("the names that lead to an object or a list are past the limit of %d bytes", MaxPathLength)
}

// prescan checks the limits before the parser runs, whose stack has none. It
// reports whether the text holds nothing but comments and white space.
func (b *builder) prescan(text []byte) (empty bool) {
	empty = true
	for i, depth, values := 0, 0, 0; i < len(text); i++ {
		switch rest := text[i:]; {
		case rest[0] == ' ', rest[0] == '\t', rest[0] == '\n':
			continue
		case bytes.HasPrefix(rest, []byte("//")):
			i += bytes.IndexByte(rest, '\n')
			continue
		case bytes.HasPrefix(rest, []byte("/*")):
			length := bytes.Index(rest[2:], []byte("*/"))
			if length < 0 {
				return false
			}
			i += length + len("*/") + 1
			continue
		case rest[0] == '"':
			i = jsonscan.End(text, i) - 1
		case rest[0] == '{', rest[0] == '[':
			if depth++; depth > MaxDepth {
				b.faults = []Fault{{Line: b.line(i), Message: TooDeep()}}
				return false
			}
			fallthrough
		case rest[0] == ',':
			if values++; values > maxValues {
				b.faults = []Fault{{Line: b.line(i), Message: fmt.Sprintf("the file is past the limit of %d values", maxValues)}}
				return false
			}
		case rest[0] == '}', rest[0] == ']':
			depth--
		}
		empty = false
	}
	return empty
}

// builder turns the parser's tree into nodes.
type builder struct {
	newlines []int // offsets
	faults   []Fault
}

func (b *builder) line(offset int) int {
	before, _ := slices.BinarySearch(b.newlines, offset)
	return before + 1
}

func (b *builder) fill(node *Node, tree hujson.Value, pathLength int) {
	if _, isLiteral := tree.Value.(hujson.Literal); !isLiteral && pathLength > MaxPathLength {
		b.faults = append(b.faults, node.Fault("%s", PathTooLong()))
		return
	}
	switch value := tree.Value.(type) {
	case *hujson.Object:
		object := make(map[string]any, len(value.Members))
		node.Value, node.members = object, make(map[string]*Node, len(value.Members))
		for _, member := range value.Members {
			child := &Node{Key: member.Name.Value.(hujson.Literal).String(), Line: b.line(member.Name.StartOffset), parent: node}
			if first := node.members[child.Key]; first != nil {
				b.faults = append(b.faults, child.Fault("already set on line %d; keep one of the two", first.Line))
				continue
			}
			b.fill(child, member.Value, pathLength+len(child.Key))
			object[child.Key], node.members[child.Key] = child.Value, child
			node.Children = append(node.Children, child)
		}
	case *hujson.Array:
		list := make([]any, len(value.Elements))
		node.Value = list
		for i, element := range value.Elements {
			child := &Node{Key: strconv.Itoa(i), Line: b.line(element.StartOffset), parent: node}
			b.fill(child, element, pathLength)
			list[i] = child.Value
			node.Children = append(node.Children, child)
		}
	case hujson.Literal:
		node.Value = b.literal(node, value)
	}
}

func (b *builder) literal(node *Node, literal hujson.Literal) any {
	switch literal.Kind() {
	case 'n':
		return nil
	case 't', 'f':
		return literal.Bool()
	case '"':
		return literal.String()
	}
	if err := CheckNumber(json.Number(literal)); err != nil {
		b.faults = append(b.faults, node.Fault("%v", err))
		return json.Number("1") // harmless to the checks that follow
	}
	return json.Number(literal)
}

// CheckNumber refuses a number that is too costly to compare exactly.
func CheckNumber(number json.Number) error {
	exponent := 0
	if at := strings.IndexAny(string(number), "eE"); at >= 0 {
		exponent, _ = strconv.Atoi(string(number[at+1:])) // saturates
	}
	if len(number) > maxDigits || exponent > maxDigits || exponent < -maxDigits {
		return fmt.Errorf("the number is past the limit of %d digits and exponents from -%[1]d to %[1]d", maxDigits)
	}
	return nil
}
