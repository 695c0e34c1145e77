package terminal

import "strings"

// Text prints a piece of running text, with no line break of its own.
func (p *Printer) Text(piece string) { p.write(Escape(strings.ReplaceAll(piece, "\r\n", "\n"))) }
