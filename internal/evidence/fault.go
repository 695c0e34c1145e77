package evidence

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

// maxKinds is how many kinds of fault are remembered for one handler.
const maxKinds = 16

// A Fault is one way in which a handler has failed.
type Fault struct {
	Kind  string // see KindOf
	Count int
	Last  error
}

// KindOf returns a hash of what a failure says. It leaves out the words with a
// digit or a slash, since places, addresses, times and ids differ between two
// cases of one fault.
func KindOf(text string) string {
	words := slices.DeleteFunc(strings.Fields(text), func(word string) bool { return strings.ContainsAny(word, "0123456789/") })
	sum := sha256.Sum256([]byte(strings.Join(words, " ")))
	return hex.EncodeToString(sum[:8])
}

// Faults are in the order in which they last occurred. They are replaced, never changed.
type Faults []Fault

// with returns fs with one more case of a handler's fault, which comes last.
func (fs Faults) with(handler string, err error) Faults {
	fault := Fault{Kind: handler + " " + KindOf(err.Error()), Count: 1, Last: err}
	for _, known := range fs.Only(fault.Kind) {
		fault.Count += known.Count
	}
	others := fs.Without(fault.Kind)
	return append(others[max(len(others)+1-maxKinds, 0):], fault)
}

// Only returns the faults of these kinds.
func (fs Faults) Only(kinds ...string) Faults {
	return slices.DeleteFunc(slices.Clone(fs), func(f Fault) bool { return !slices.Contains(kinds, f.Kind) })
}

// Without returns the faults of all other kinds.
func (fs Faults) Without(kinds ...string) Faults {
	return slices.DeleteFunc(slices.Clone(fs), func(f Fault) bool { return slices.Contains(kinds, f.Kind) })
}

// Kinds returns the kind of each fault.
func (fs Faults) Kinds() (kinds []string) {
	for _, f := range fs {
		kinds = append(kinds, f.Kind)
	}
	return kinds
}

// Enough reports whether they have occurred three times in all.
func (fs Faults) Enough() bool {
	count := 0
	for _, f := range fs {
		count += f.Count
	}
	return count >= faultsToTrip
}
