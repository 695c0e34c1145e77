package jsondoc

import (
	"bytes"
	"encoding/json"
	"fmt"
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
	span    *span // its text, if it is from a [Document]
}

// Edited returns a node for [Document.With] that keeps the spacing and comments
// of n, which may be nil. Of an object or a list only the kind of value counts,
// and children are its content.
func (n *Node) Edited(key string, value any, children []*Node) *Node {
	edited := &Node{Key: key, Value: value, Children: children}
	if n != nil {
		edited.span = n.span
	}
	return edited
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

func (n *Node) InList() bool { return n.parent != nil && IsList(n.parent.Value) }

func (n *Node) Fault(format string, args ...any) Fault {
	return n.FaultAt(nil, fmt.Sprintf(format, args...))
}

// FaultAt returns a fault at path below n. If nothing was written there, it
// has the line of the nearest value around that place.
func (n *Node) FaultAt(path Path, message string) Fault {
	root, line, whole := n, n.Line, path
	for ; root.parent != nil; root = root.parent {
		whole = slices.Concat(Path{root.Key}, whole)
	}
	for at, i := n, 0; i < len(path); i++ {
		if at = at.Find(path[i]); at != nil {
			line = at.Line
		}
	}
	return Fault{Line: line, Field: FieldName(root.Value, whole, nil), Message: message}
}

// FieldName writes a path in value as people write it: tools[0].name. If shown is
// not nil, it gives the index to write for an item of a list.
func FieldName(value any, path Path, shown func(list []any, index string) string) string {
	var name strings.Builder
	for _, key := range path {
		if list, isList := value.([]any); isList && shown != nil {
			name.WriteString("[" + shown(list, key) + "]")
		} else if isList {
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

// JSON returns the node as compact JSON, with keys in the order of the file.
func (n *Node) JSON() json.RawMessage {
	if !IsContainer(n.Value) {
		return Encode(n.Value)
	}
	parts := make([][]byte, len(n.Children))
	for i, child := range n.Children {
		if parts[i] = child.JSON(); IsObject(n.Value) {
			parts[i] = fmt.Appendf(nil, "%s:%s", []byte(Encode(child.Key)), parts[i])
		}
	}
	if IsObject(n.Value) {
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

// Path leads from a value to one inside it, by names and indexes.
type Path []string

// To returns the path one step further.
func (p Path) To(key string) Path { return append(slices.Clip(p), key) }

func (p Path) Pointer() string {
	var pointer strings.Builder
	for _, key := range p {
		pointer.WriteString("/" + strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1"))
	}
	return pointer.String()
}

// ParsePointer is the inverse of [Path.Pointer].
func ParsePointer(pointer string) Path {
	path := strings.Split(pointer, "/")[1:]
	for i, key := range path {
		path[i] = strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~")
	}
	return path
}

// PathSet is a set of paths, by their JSON Pointers.
type PathSet map[string]bool

// Covers reports whether path is at or below a path of the set.
func (s PathSet) Covers(path Path) bool {
	for length := 0; len(s) > 0 && length <= len(path); length++ {
		if s[path[:length].Pointer()] {
			return true
		}
	}
	return false
}

// Replace returns a decoded value with replacement at each path of the set, and
// the strings and numbers that this has taken out. It does not change value.
func (s PathSet) Replace(value, replacement any) (replaced any, removed []string) {
	if len(s) == 0 {
		return value, nil
	}
	replaced = Rewrite(value, func(path Path, value any) (any, bool) {
		if !s[path.Pointer()] {
			return nil, false
		}
		Walk(value, func(_ Path, value any) {
			if text := TextOf(value); text != "" {
				removed = append(removed, text)
			}
		})
		return replacement, true
	})
	return replaced, removed
}
