package jsondoc

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// Document is a file that can be written again with some of its values changed,
// and every other byte as it was.
type Document struct {
	// Root is an empty object if the file holds no value.
	Root *Node

	encoding   encoding.Encoding
	head, tail string // around the root
	newline    string
	indent     string // one level
}

// span is the text of a node, in the order of its fields.
type span struct {
	parent *span
	key    string
	value  any

	leading string // from the line break after the node before
	name    string // quoted
	colon   string
	literal string

	opening  string // what follows the opening bracket on its line
	children []*span
	comma    bool   // after the last child
	closing  string // before the closing bracket

	gap      string // before its comma
	trailing string // what follows on its line
}

// Open reads a file to edit it.
func Open(source []byte) (*Document, []Fault) {
	root, faults := Parse(source)
	if len(faults) > 0 {
		return nil, faults
	}
	d := &Document{Root: root, encoding: encodingOf(source), newline: "\n", indent: "  "}
	decoded, _ := d.encoding.NewDecoder().Bytes(source) // Parse has read it
	text := string(decoded)
	if at := strings.IndexAny(text, "\r\n"); at >= 0 {
		if d.newline = text[at : at+1]; strings.HasPrefix(text[at:], "\r\n") {
			d.newline = "\r\n"
		}
	}
	if root == nil {
		if d.head, d.tail = text, d.newline; text != "" && !strings.HasSuffix(text, d.newline) {
			d.head += d.newline
		}
		d.Root = &Node{Value: map[string]any{}}
		return d, nil
	}
	// The parser ends a comment only at "\n". This keeps every offset.
	tree, _ := hujson.Parse([]byte(strings.ReplaceAll(text, "\r", "\n") + "\n"))
	d.head, d.tail = text[:tree.StartOffset], text[tree.EndOffset:]
	if children := addSpans(text, tree, root).children; len(children) > 0 {
		d.indent = cmp.Or(indentOf(children[0].leading), d.indent)
	}
	return d, nil
}

func encodingOf(source []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(source, []byte("\xef\xbb\xbf")):
		return unicode.UTF8BOM
	case bytes.HasPrefix(source, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(source, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return encoding.Nop
}

// addSpans gives a node and each one in it its own span of text, and returns the node's.
func addSpans(text string, tree hujson.Value, node *Node) *span {
	s := &span{key: node.Key, value: node.Value}
	node.span = s
	var members []hujson.ObjectMember
	switch value := tree.Value.(type) {
	case *hujson.Object:
		members = value.Members
	case *hujson.Array:
		for _, element := range value.Elements {
			nameless := hujson.Value{StartOffset: element.StartOffset, EndOffset: element.StartOffset}
			members = append(members, hujson.ObjectMember{Name: nameless, Value: element})
		}
	default:
		s.literal = text[tree.StartOffset:tree.EndOffset]
		return s
	}

	at, trailing := tree.StartOffset+1, &s.opening
	for i, member := range members {
		name, value := member.Name, member.Value
		c := addSpans(text, value, node.Children[i])
		*trailing, c.leading = splitAtLineEnd(text[at:name.StartOffset])
		c.parent, c.name, c.colon = s, text[name.StartOffset:name.EndOffset], text[name.EndOffset:value.StartOffset]
		at, trailing = value.EndOffset, &c.trailing
		if s.comma = i < len(members)-1 || value.AfterExtra != nil; s.comma {
			c.gap = text[at : at+len(value.AfterExtra)]
			at += len(c.gap) + len(",")
		}
		s.children = append(s.children, c)
	}
	*trailing, s.closing = splitAtLineEnd(text[at : tree.EndOffset-1])
	return s
}

// splitAtLineEnd splits white space and comments at the first line break outside
// a comment. Without one, all is rest.
func splitAtLineEnd(space string) (line, rest string) {
	for i := 0; i < len(space); i++ {
		switch {
		case strings.HasPrefix(space[i:], "/*"):
			i += len("/*") + strings.Index(space[i+2:], "*/") + 1
		case strings.HasPrefix(space[i:], "//"):
			i += strings.IndexAny(space[i:], "\r\n") - 1
		case space[i] == '\r', space[i] == '\n':
			return space[:i], space[i:]
		}
	}
	return "", space
}

// Size returns the length of the node's own text, without that of its children.
func (n *Node) Size() (size int) {
	if s := n.span; s != nil {
		for _, text := range [...]string{s.leading, s.name, s.colon, s.literal, s.opening, s.closing, s.gap, s.trailing} {
			size += len(text)
		}
	}
	return size
}
