package jsondoc

import (
	"slices"
	"strings"
)

// With returns the document's file with root as its value. New nodes are laid
// out like those around them. A node that is gone takes the comment on its
// line with it, and leaves the comments on the lines above it.
func (d *Document) With(root *Node) []byte {
	w := writer{Document: d}
	w.text.WriteString(d.head)
	w.value(root, "", true)
	w.text.WriteString(d.tail)
	source, _ := d.encoding.NewEncoder().String(w.text.String()) // every encoding here has every character
	return []byte(source)
}

type writer struct {
	*Document
	text strings.Builder
}

// value writes a node that begins on a line with that margin. If it has no
// layout of its own, it takes several lines only if mayWrap.
func (w *writer) value(n *Node, margin string, mayWrap bool) {
	s := n.span
	if s == nil || IsObject(s.value) != IsObject(n.Value) || IsList(s.value) != IsList(n.Value) {
		s = &span{}
	}
	switch {
	case IsObject(n.Value):
		w.text.WriteString("{")
		w.children(n, s, w.styleOf(n, s, margin, mayWrap))
		w.text.WriteString("}")
	case IsList(n.Value):
		w.text.WriteString("[")
		w.children(n, s, w.styleOf(n, s, margin, mayWrap))
		w.text.WriteString("]")
	case s.literal != "" && Equal(s.value, n.Value):
		w.text.WriteString(s.literal)
	default:
		w.text.Write(Encode(n.Value))
	}
}

// style is the spacing in an object or a list.
type style struct {
	first, later string // before the first child, and before the others
	colon        string
	closing      string
	margin       string // of the line where it begins
}

func (w *writer) styleOf(n *Node, s *span, margin string, mayWrap bool) style {
	st := style{later: " ", colon: ": ", closing: s.closing, margin: margin}
	if len(s.children) > 0 {
		first, last := s.children[0], s.children[len(s.children)-1]
		if isBlank(strings.Replace(last.colon, ":", "", 1)) && last.colon != "" {
			st.colon = last.colon
		}
		if st.first, st.later = w.spacing(first.leading), w.spacing(last.leading); first == last && st.later == "" && st.colon != ":" {
			st.later = " "
		}
		return st
	}
	nested := IsObject(n.Value) || slices.ContainsFunc(n.Children, func(child *Node) bool { return len(child.Children) > 0 })
	if len(n.Children) > 0 && (mayWrap && nested || startsLine(s.closing)) {
		st.first = w.newline + margin + w.indent
		if st.later = st.first; !startsLine(s.closing) {
			st.closing = strings.TrimRight(s.closing, " \t") + w.newline + margin
		}
	}
	return st
}

// spacing returns the space before a node without its comments and empty lines.
func (w *writer) spacing(leading string) string {
	if startsLine(leading) {
		return w.newline + indentOf(leading)
	}
	return leading[len(strings.TrimRight(leading, " \t")):]
}

func (w *writer) children(n *Node, s *span, st style) {
	spans, orphans := spansOf(n, s)
	trailing := s.opening
	// endLine writes what is left of a line, and the space after it.
	endLine := func(space string) {
		if !isBlank(trailing) && !startsLine(space) {
			space = w.newline + st.margin + space // or a comment would swallow what follows
		}
		w.text.WriteString(trailing + space)
	}
	for i, child := range n.Children {
		own := spans[i]
		if own == nil {
			own = &span{colon: st.colon}
		}
		leading := own.leading
		if spans[i] == nil || isBlank(leading) && orphans[own] == "" && (i == 0) != (own == s.children[0]) {
			if leading = st.later; i == 0 {
				leading = st.first
			}
		}
		endLine(orphans[own] + leading)
		if IsObject(n.Value) {
			name := own.name
			if name == "" || own.key != child.Key {
				name = string(Encode(child.Key))
			}
			w.text.WriteString(name + own.colon)
		}
		if startsLine(leading) {
			w.value(child, indentOf(leading), true)
		} else {
			w.value(child, st.margin, false)
		}
		if w.text.WriteString(own.gap); i < len(n.Children)-1 || s.comma {
			w.text.WriteString(",")
		}
		if trailing = ""; child.span != nil {
			trailing = child.span.trailing
		}
	}
	if len(n.Children) == 0 && len(s.children) > 0 && isBlank(trailing+orphans[nil]+st.closing) {
		return
	}
	endLine(orphans[nil] + st.closing)
}

// spansOf returns for each child its span, if that was written in s. The orphans
// are the comment lines of the children that are gone, by the span that follows.
func spansOf(n *Node, s *span) (spans []*span, orphans map[*span]string) {
	spans, orphans = make([]*span, len(n.Children)), map[*span]string{}
	kept := map[*span]bool{}
	for i, child := range n.Children {
		if c := child.span; c != nil && c.parent == s && !kept[c] {
			spans[i], kept[c] = c, true
		}
	}
	var comments []string
	attach := func(by *span, space string) {
		for i, leading := range comments {
			if i < len(comments)-1 || startsLine(space) {
				comments[i] = trimLastBreak(leading)
			}
		}
		orphans[by], comments = strings.Join(comments, ""), nil
	}
	for _, c := range s.children {
		if kept[c] {
			attach(c, c.leading)
		} else if startsLine(c.leading) && !isBlank(c.leading) {
			comments = append(comments, c.leading)
		}
	}
	attach(nil, s.closing)
	return spans, orphans
}

// trimLastBreak removes the line break and the margin that end space, if they do.
func trimLastBreak(space string) string {
	return strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(space, " \t"), "\n"), "\r")
}

func isBlank(space string) bool { return strings.TrimSpace(space) == "" }

func startsLine(space string) bool {
	return strings.HasPrefix(space, "\n") || strings.HasPrefix(space, "\r")
}

// indentOf returns the margin of the last line of the space before a node.
func indentOf(leading string) string {
	if !startsLine(leading) {
		return ""
	}
	line := leading[strings.LastIndexAny(leading, "\r\n")+1:]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}
