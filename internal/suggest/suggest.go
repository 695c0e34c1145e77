// Package suggest finds the word that a misspelling was meant to be.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the first of the known words that is closest to word, if one
// is within maxEdits. Letter case does not count.
func Nearest(word string, known []string, maxEdits int) (string, bool) {
	word = strings.ToLower(word)
	nearest, best := "", maxEdits+1
	for _, candidate := range known {
		if max(len(word)-len(candidate), len(candidate)-len(word)) >= best {
			continue
		}
		if edits := levenshtein.ComputeDistance(word, strings.ToLower(candidate)); edits < best {
			nearest, best = candidate, edits
		}
	}
	return nearest, best <= maxEdits
}

// UnknownField is the message for a field that is not among the known ones.
func UnknownField(name string, known []string) string {
	const maxListed = 40
	if nearest, ok := Nearest(name, known, min(len(name)/4+1, 3)); ok {
		return fmt.Sprintf("unknown field; did you mean %q?", nearest)
	}
	if len(known) == 0 || len(known) > maxListed {
		return "unknown field; remove it"
	}
	return "unknown field; the fields here are " + strings.Join(known, ", ")
}
