package jsondoc

import (
	"fmt"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/suggest"
)

// Reader takes typed values from nodes. Its methods take a nil node for a field
// that was left out, and in want the words for a valid value. They report what
// is wrong and return a zero value, so that one pass finds every fault.
type Reader struct{ Report func(Fault) }

func (r Reader) Mismatch(node *Node, want string) {
	r.Report(node.Fault("found %s, want %s", Describe(node.Value), want))
}

// As returns a node's value, if it is present and a T.
func As[T any](r Reader, node *Node, want string) (value T, ok bool) {
	if node == nil {
		return value, false
	}
	if value, ok = node.Value.(T); !ok {
		r.Mismatch(node, want)
	}
	return value, ok
}

func (r Reader) Text(node *Node) string {
	text, _ := As[string](r, node, "a string")
	return text
}

func (r Reader) TextThat(node *Node, want string, allowed func(string) bool) string {
	text, ok := As[string](r, node, want)
	if ok && !allowed(text) {
		r.Mismatch(node, want)
		return ""
	}
	return text
}

// OneOf reads a string that is among choices.
func (r Reader) OneOf(node *Node, want string, choices ...string) string {
	return r.TextThat(node, want, func(text string) bool { return slices.Contains(choices, text) })
}

func (r Reader) List(node *Node, want string) []*Node {
	if _, ok := As[[]any](r, node, want); !ok {
		return nil
	}
	return node.Children
}

func (r Reader) NonEmptyList(node *Node, want string) []*Node {
	if node != nil && IsList(node.Value) && len(node.Children) == 0 {
		r.Report(node.Fault("found an empty list, want %s", want))
	}
	return r.List(node, want)
}

// Object hands out the members of an object. Asking for a field is what makes
// it known: Close reports the members that nobody asked for.
type Object struct {
	Node  *Node // nil if it is absent or not an object
	Known []string

	reader Reader
}

func (r Reader) Object(node *Node, want string) *Object {
	if _, ok := As[map[string]any](r, node, want); !ok {
		node = nil
	}
	return &Object{reader: r, Node: node}
}

// Field returns a member, or nil.
func (o *Object) Field(name string) *Node {
	o.Known = append(o.Known, name)
	return o.Node.Find(name)
}

// Required is [Object.Field] for a string that must be there, such as example.
func (o *Object) Required(name, example string) *Node {
	return o.RequiredWith(name, fmt.Sprintf("as in %q: %q", name, example))
}

// RequiredWith is [Object.Required] for any value, with a hint in the caller's words.
func (o *Object) RequiredWith(name, hint string) *Node {
	node := o.Field(name)
	if node == nil && o.Node != nil {
		o.reader.Report(o.Node.FaultAt(Path{name}, "is required, "+hint))
	}
	return node
}

// Members returns all members, as they were written.
func (o *Object) Members() []*Node {
	if o.Node == nil {
		return nil
	}
	return o.Node.Children
}

// Close reports the unknown members. One that begins with "x-" is the author's own.
func (o *Object) Close() {
	slices.Sort(o.Known)
	for _, member := range o.Members() {
		if !slices.Contains(o.Known, member.Key) && !strings.HasPrefix(member.Key, "x-") {
			o.reader.Report(member.Fault("%s", suggest.UnknownField(member.Key, o.Known)))
		}
	}
}
