package jsondoc

import (
	"slices"
	"strings"
)

// With returns the document's file with root as its value. New entries are laid
// out like those around them. An entry that is gone takes the comment on its
// line with it, and leaves the comments on the lines above it.
func (d *Document) With(root Entry) []byte {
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

// value writes an entry that begins on a line with that margin. If it has no
// layout of its own, it may take several lines where there is room.
func (w *writer) value(e Entry, margin string, room bool) {
	s := e.span
	if s == nil || IsObject(s.value) != IsObject(e.Value) || IsList(s.value) != IsList(e.Value) {
		s = &span{}
	}
	switch {
	case IsObject(e.Value):
		w.text.WriteString("{")
		w.children(e, s, w.styleOf(e, s, margin, room))
		w.text.WriteString("}")
	case IsList(e.Value):
		w.text.WriteString("[")
		w.children(e, s, w.styleOf(e, s, margin, room))
		w.text.WriteString("]")
	case s.literal != "" && Equal(s.value, e.Value):
		w.text.WriteString(s.literal)
	default:
		w.text.Write(Encode(e.Value))
	}
}

// style is the spacing in an object or a list.
type style struct {
	first, later string // before the first child, and before the others
	colon        string
	closing      string
	margin       string // of the line where it begins
}

func (w *writer) styleOf(e Entry, s *span, margin string, room bool) style {
	st := style{later: " ", colon: ": ", closing: s.closing, margin: margin}
	if len(s.children) > 0 {
		first, last := s.children[0], s.children[len(s.children)-1]
		if isBlank(strings.Replace(last.colon, ":", "", 1)) && last.colon != "" {
			st.colon = last.colon
		}
		if st.first, st.later = w.spacing(first.lead), w.spacing(last.lead); first == last && st.later == "" && st.colon != ":" {
			st.later = " "
		}
		return st
	}
	nests := IsObject(e.Value) || slices.ContainsFunc(e.Children, func(child Entry) bool { return len(child.Children) > 0 })
	if len(e.Children) > 0 && (room && nests || breaks(s.closing)) {
		st.first = w.newline + margin + w.indent
		if st.later = st.first; !breaks(s.closing) {
			st.closing = strings.TrimRight(s.closing, " \t") + w.newline + margin
		}
	}
	return st
}

// spacing returns a lead without its comments and empty lines.
func (w *writer) spacing(lead string) string {
	if breaks(lead) {
		return w.newline + indentOf(lead)
	}
	return lead[len(strings.TrimRight(lead, " \t")):]
}

func (w *writer) children(e Entry, s *span, st style) {
	places, orphans := placesOf(e, s)
	note := s.heading
	// endLine writes what is left of a line, and the space after it.
	endLine := func(space string) {
		if !isBlank(note) && !breaks(space) {
			space = w.newline + st.margin + space // or a comment would swallow what follows
		}
		w.text.WriteString(note + space)
	}
	for i, child := range e.Children {
		place := places[i]
		if place == nil {
			place = &span{colon: st.colon}
		}
		lead := place.lead
		if places[i] == nil || isBlank(lead) && orphans[place] == "" && (i == 0) != (place == s.children[0]) {
			if lead = st.later; i == 0 {
				lead = st.first
			}
		}
		endLine(orphans[place] + lead)
		if IsObject(e.Value) {
			name := place.name
			if name == "" || place.key != child.Key {
				name = string(Encode(child.Key))
			}
			w.text.WriteString(name + place.colon)
		}
		if breaks(lead) {
			w.value(child, indentOf(lead), true)
		} else {
			w.value(child, st.margin, false)
		}
		if w.text.WriteString(place.gap); i < len(e.Children)-1 || s.comma {
			w.text.WriteString(",")
		}
		if note = ""; child.span != nil {
			note = child.span.note
		}
	}
	if len(e.Children) == 0 && len(s.children) > 0 && isBlank(note+orphans[nil]+st.closing) {
		return
	}
	endLine(orphans[nil] + st.closing)
}

// placesOf returns for each child its span, if that was written in s. The orphans
// are the comment lines of the children that are gone, by the span that follows.
func placesOf(e Entry, s *span) (places []*span, orphans map[*span]string) {
	places, orphans = make([]*span, len(e.Children)), map[*span]string{}
	kept := map[*span]bool{}
	for i, child := range e.Children {
		if c := child.span; c != nil && c.parent == s && !kept[c] {
			places[i], kept[c] = c, true
		}
	}
	var leads []string
	adopt := func(by *span, space string) {
		for i, lead := range leads {
			if i < len(leads)-1 || breaks(space) {
				leads[i] = trimLastBreak(lead)
			}
		}
		orphans[by], leads = strings.Join(leads, ""), nil
	}
	for _, c := range s.children {
		if kept[c] {
			adopt(c, c.lead)
		} else if breaks(c.lead) && !isBlank(c.lead) {
			leads = append(leads, c.lead)
		}
	}
	adopt(nil, s.closing)
	return places, orphans
}

// trimLastBreak removes the line break and the margin that end space, if they do.
func trimLastBreak(space string) string {
	return strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(space, " \t"), "\n"), "\r")
}

func isBlank(space string) bool { return strings.TrimSpace(space) == "" }

// breaks reports whether space begins with a line break.
func breaks(space string) bool {
	return strings.HasPrefix(space, "\n") || strings.HasPrefix(space, "\r")
}

// indentOf returns the margin of the last line of a lead.
func indentOf(lead string) string {
	if !breaks(lead) {
		return ""
	}
	line := lead[strings.LastIndexAny(lead, "\r\n")+1:]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}
