package jsondoc

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// syntaxFault rewords an error of the parser, which quotes the text.
func syntaxFault(err error, text []byte) Fault {
	var line, column int
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &line, &column)
	_, cause, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ": ")
	advice := `want a value: a string in double quotes, a number, true, false, null, {...} or [...]`
	switch foreign := foreignCharacterAdvice(text, line, column); {
	case foreign != "":
		advice = foreign
	case strings.HasPrefix(cause, `invalid literal: "`):
		advice = `a string must end on the line where it starts, with \\ for a backslash and \t for a tab`
	case strings.HasPrefix(cause, "invalid literal"):
		advice = "names and strings need double quotes; other values are numbers, true, false and null"
	case strings.HasSuffix(cause, "unexpected EOF"):
		return Fault{
			Line:    min(line, bytes.Count(text, []byte("\n"))),
			Message: "invalid JSON: the file ends before a string, comment or bracket is closed",
		}
	case strings.Contains(cause, "after top-level value"):
		advice = "text follows the end of the document; check the brackets"
	case strings.Contains(cause, "after object name"):
		advice = `want ":" after the name`
	case strings.Contains(cause, "object name"):
		advice = "want a name in double quotes"
	case strings.Contains(cause, "after object value"):
		advice = `want "," or "}"; is a comma missing before this?`
	case strings.Contains(cause, "after array value"):
		advice = `want "," or "]"; is a comma missing before this?`
	}
	return Fault{Line: line, Message: fmt.Sprintf("invalid JSON at column %d: %s", column, advice)}
}

// foreignCharacterAdvice names a character that comes with text from a web
// page, a chat or another format, if there is one at that place.
func foreignCharacterAdvice(text []byte, line, column int) string {
	for range line - 1 {
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	switch c, _ := utf8.DecodeRune(text[min(max(column-1, 0), len(text)):]); {
	case c == '`':
		return "found a backtick; remove the Markdown fence around the JSON"
	case c == '#':
		return "start a comment with //, not with #"
	case c != '"' && unicode.Is(unicode.Quotation_Mark, c):
		return fmt.Sprintf(`found %c, want a straight double quote (")`, c)
	case c > unicode.MaxASCII && unicode.In(c, unicode.Z, unicode.Cf):
		return fmt.Sprintf("found the invisible character %U; remove it", c)
	}
	return ""
}
