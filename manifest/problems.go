package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
)

// maxProblems is how many problems one error lists.
const maxProblems = 100

// Problem is one thing that is wrong. File, Line and Field are zero where they
// do not apply.
type Problem struct {
	File string
	// Line counts from 1.
	Line int
	// Field is a path such as "tools[0].name".
	Field string
	// Message says what was found and what is wanted. It never holds a secret.
	// Its wording is for people, and may change.
	Message string
}

// String returns "file:line: field: message", on one line and safe to print.
func (p Problem) String() string {
	place := p.File
	if place != "" && p.Line > 0 {
		place += ":" + strconv.Itoa(p.Line)
	}
	parts := slices.DeleteFunc([]string{place, p.Field, p.Message}, func(part string) bool { return part == "" })
	var line strings.Builder
	for _, r := range strings.Join(parts, ": ") {
		if strconv.IsGraphic(r) {
			line.WriteRune(r)
		} else {
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return line.String()
}

// Problems is the error for bad input: all that is wrong with it.
type Problems []Problem

// Error returns one problem a line.
func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = problem.String()
	}
	return strings.Join(lines, "\n")
}

func (p *Problems) add(file string, faults ...jsondoc.Fault) {
	for _, fault := range faults {
		*p = append(*p, Problem{file, fault.Line, fault.Field, fault.Message})
	}
}

// Err returns nil if there are no problems. Otherwise it returns a copy in the
// form that this package's errors have: sorted by file, line and field, without
// repeats, and cut after 100 with a last one that counts the rest.
func (p Problems) Err() error {
	if len(p) == 0 {
		return nil
	}
	p = slices.SortedFunc(slices.Values(p), func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line),
			cmp.Compare(a.Field, b.Field), cmp.Compare(a.Message, b.Message))
	})
	if p = slices.Compact(p); len(p) > maxProblems {
		rest := Problem{File: p[maxProblems].File, Message: fmt.Sprintf("and at least %d more", len(p)-maxProblems)}
		return slices.Concat(p[:maxProblems], Problems{rest})
	}
	return p
}
