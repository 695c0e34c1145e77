package jsondoc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Node is a value with its place in a document.
type Node struct {
	// Value is as encoding/json decodes it into an any, with json.Number.
	Value any
	// Key is the node's name, or its index, in its parent.
	Key  string
	Line int
	// Children are an object's members or a list's items, as they were written.
	Children []*Node

	parent  *Node
	members map[string]*Node
}

// Path leads from a value to one inside it, by names and indexes.
type Path []string

// To returns the path one step further.
func (p Path) To(key string) Path { return append(slices.Clip(p), key) }

// Pointer returns the path as a JSON Pointer.
func (p Path) Pointer() string {
	var pointer strings.Builder
	for _, key := range p {
		pointer.WriteString("/" + strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1"))
	}
	return pointer.String()
}

// Path returns the way from the root to the node.
func (n *Node) Path() Path {
	if n.parent == nil {
		return nil
	}
	return append(n.parent.Path(), n.Key)
}

// Find returns the node at path below n. It is nil if there is none, or n is nil.
func (n *Node) Find(path ...string) *Node {
	if n == nil || len(path) == 0 {
		return n
	}
	if n.members != nil {
		return n.members[path[0]].Find(path[1:]...)
	}
	if i, ok := index(path[0], len(n.Children)); ok {
		return n.Children[i].Find(path[1:]...)
	}
	return nil
}

// Fault returns a fault at the node.
func (n *Node) Fault(format string, args ...any) Fault {
	return n.FaultAt(nil, fmt.Sprintf(format, args...))
}

// FaultAt returns a fault at path below n. If nothing was written there, it
// has the line of the nearest value around that place.
func (n *Node) FaultAt(path Path, message string) Fault {
	root, line := n, n.Line
	for root.parent != nil {
		root = root.parent
	}
	for at, i := n, 0; i < len(path); i++ {
		if at = at.Find(path[i]); at != nil {
			line = at.Line
		}
	}
	return Fault{Line: line, Field: field(root.Value, slices.Concat(n.Path(), path)), Message: message}
}

// field spells a path as people write it: tools[0].name.
func field(value any, path Path) string {
	var name strings.Builder
	for _, key := range path {
		if _, isList := value.([]any); isList {
			name.WriteString("[" + key + "]")
		} else if key == "" || len(key) > maxShown || strings.ContainsFunc(key, needsQuotes) {
			name.WriteString("[" + Describe(key) + "]")
		} else {
			name.WriteString("." + key)
		}
		value, _ = Lookup(value, Path{key})
	}
	return strings.TrimPrefix(name.String(), ".")
}

func needsQuotes(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-$", r)
}

// Lookup returns what is at path in a decoded value.
func Lookup(value any, path Path) (found any, ok bool) {
	if len(path) == 0 {
		return value, true
	}
	switch value := value.(type) {
	case map[string]any:
		if member, ok := value[path[0]]; ok {
			return Lookup(member, path[1:])
		}
	case []any:
		if i, ok := index(path[0], len(value)); ok {
			return Lookup(value[i], path[1:])
		}
	}
	return nil, false
}

func index(key string, length int) (int, bool) {
	i, err := strconv.Atoi(key)
	return i, err == nil && i >= 0 && i < length
}

// Rewrite returns a deep copy of value. Wherever replace, which sees the outer
// values first, returns true, its result stands in for the value at that path.
func Rewrite(value any, replace func(path Path, value any) (any, bool)) any {
	var walk func(Path, any) any
	walk = func(path Path, value any) any {
		if replacement, ok := replace(path, value); ok {
			return replacement
		}
		switch value := value.(type) {
		case map[string]any:
			object := make(map[string]any, len(value))
			for key, member := range value {
				object[key] = walk(path.To(key), member)
			}
			return object
		case []any:
			list := make([]any, len(value))
			for i, item := range value {
				list[i] = walk(path.To(strconv.Itoa(i)), item)
			}
			return list
		}
		return value
	}
	return walk(nil, value)
}

// Walk visits value and everything in it, in no fixed order.
func Walk(value any, visit func(path Path, value any)) {
	Rewrite(value, func(path Path, value any) (any, bool) {
		visit(path, value)
		return nil, false
	})
}

// Equal reports whether two decoded values are the same. 1 and 1.0 are.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, Equal)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	case json.Number:
		b, ok := b.(json.Number)
		return ok && exact(a).Cmp(exact(b)) == 0
	}
	return a == b
}

func exact(number json.Number) *big.Rat {
	value, _ := new(big.Rat).SetString(string(number)) // CheckNumber has passed it
	return value
}

// Decode reads the first value of standard JSON, and keeps its numbers exact.
func Decode(text []byte) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

// Encode returns a decoded value as compact JSON with sorted keys.
func Encode(value any) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // what was decoded always encodes
	return bytes.TrimSuffix(text.Bytes(), []byte("\n"))
}

// JSON returns the node as compact JSON, with keys in the order of the file.
func (n *Node) JSON() json.RawMessage {
	if len(n.Children) == 0 {
		return Encode(n.Value)
	}
	parts := make([][]byte, len(n.Children))
	for i, child := range n.Children {
		parts[i] = child.JSON()
		if n.members != nil {
			parts[i] = fmt.Appendf(nil, "%s:%s", []byte(Encode(child.Key)), parts[i])
		}
	}
	if n.members != nil {
		return fmt.Appendf(nil, "{%s}", bytes.Join(parts, []byte(",")))
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(parts, []byte(",")))
}

// maxShown is how many characters of a value a message shows.
const maxShown = 80

// Describe shows a value in a message, short and on one line. It does not look
// inside objects and lists.
func Describe(value any) string {
	switch value := value.(type) {
	case map[string]any:
		return "an object"
	case []any:
		return "a list"
	case string:
		return strconv.Quote(Shorten(value))
	}
	return Shorten(string(Encode(value)))
}

// Shorten cuts text to a length that fits in a message.
func Shorten(text string) string {
	if short := fmt.Sprintf("%.*s", maxShown, text); len(short) < len(text) {
		return short + "..."
	}
	return text
}
