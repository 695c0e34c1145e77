// Package terminal prints for people: text without control characters,
// colour where it is wanted, and aligned tables.
package terminal

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/plughost/plughost/internal/jsondoc"
)

const gutter = 2

// Printer escapes all that it prints. After a failed write it prints no more, and Err says why.
// It is safe for concurrent use.
type Printer struct {
	out    io.Writer
	colour bool

	mu  sync.Mutex
	err error
}

// NewPrinter returns a Printer that uses colour if WantsColour(out).
func NewPrinter(out io.Writer) *Printer {
	return &Printer{out: out, colour: WantsColour(out)}
}

func (p *Printer) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.err
}

func (p *Printer) write(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err == nil {
		_, p.err = io.WriteString(p.out, text)
	}
}

// Linef prints one message. Further lines in it are indented.
func (p *Printer) Linef(format string, args ...any) {
	p.write(HangingIndent(fmt.Sprintf(format, args...), gutter) + "\n")
}

// Text prints a piece of running text, with no line break of its own.
func (p *Printer) Text(piece string) { p.write(Escape(strings.ReplaceAll(piece, "\r\n", "\n"))) }

func (p *Printer) JSON(value any) { p.encode(value, "  ") }

func (p *Printer) JSONLine(value any) { p.encode(value, "") }

func (p *Printer) encode(value any, indent string) {
	var text strings.Builder
	encoder := jsondoc.NewEncoder(&text)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		p.mu.Lock()
		p.err = cmp.Or(p.err, err)
		p.mu.Unlock()
	}
	p.write(Escape(text.String()))
}

type Cell struct {
	Text   string
	Colour Colour
	Width  int // the least width, for rows that are printed as they come
}

// Row is one row of a table. Its last cell may hold several lines.
type Row []Cell

func Heading(titles ...string) Row {
	row := make(Row, len(titles))
	for i, title := range titles {
		row[i] = Cell{Text: title, Colour: Bold}
	}
	return row
}

func (p *Printer) Table(rows ...Row) {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], cell.Width, utf8.RuneCountInString(oneLine(cell.Text)))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		column := 0
		for i, cell := range row {
			if i == len(row)-1 {
				line.WriteString(cell.Colour.Paint(HangingIndent(cell.Text, max(column, gutter)), p.colour))
				break
			}
			text := oneLine(cell.Text)
			line.WriteString(cell.Colour.Paint(text, p.colour))
			line.WriteString(strings.Repeat(" ", widths[i]+gutter-utf8.RuneCountInString(text)))
			column += widths[i] + gutter
		}
		p.write(strings.TrimRight(line.String(), " ") + "\n")
	}
}

func oneLine(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(Escape(text), "\n", `\n`), "\t", " ")
}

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
