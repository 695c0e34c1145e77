// Package terminal prints for people: text without control characters,
// colour where it is wanted, and aligned tables.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// IsTerminal reports whether w is a terminal.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Escape spells out each character that could move the cursor, recolour or
// reorder text, and keeps newlines and tabs. The spelling is JSON's, so JSON
// keeps its meaning.
func Escape(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text {
		if needsEscape(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func needsEscape(r rune) bool {
	if r <= unicode.MaxLatin1 {
		return unicode.IsControl(r) && r != '\n' && r != '\t'
	}
	return unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// HangingIndent escapes text and indents every line but the first, so that none can be
// mistaken for a line of the program's own.
func HangingIndent(text string, indent int) string {
	text = strings.ReplaceAll(strings.TrimRight(text, "\r\n"), "\r\n", "\n")
	return strings.ReplaceAll(Escape(text), "\n", "\n"+strings.Repeat(" ", indent))
}

// Colour is a way to show text. The zero Colour is plain.
type Colour string

// The colours, as SGR parameters.
const (
	Bold   Colour = "1"
	Faint  Colour = "2"
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
)

// WantsColour reports whether w is a terminal whose user wants colour.
func WantsColour(w io.Writer) bool {
	return IsTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// Paint returns text in this colour if on, and otherwise as it is.
func (c Colour) Paint(text string, on bool) string {
	if !on || c == "" || text == "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}
