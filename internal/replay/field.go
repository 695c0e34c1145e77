package replay

import "github.com/plughost/plughost/inspect"

// The limits of the fields that are told apart. What lies beyond them counts for the field around it.
const (
	maxFields     = 4096
	maxFieldDepth = 16
	maxFieldKeys  = 32 // of those that ever differ; further ones are all "*"
)

// The labels of a list's items, and of a map's keys.
const (
	itemLabel = "[]"
	mapLabel  = ".*"
)

// field is a path in a tool's answers, such as lines[].tax, at which runs have disagreed.
type field struct {
	label    string
	children map[string]*field
	tallies  map[aspect]*tally

	noisy bool
	// difference is set once one of its tallies is proven.
	difference *inspect.Difference
	// original is the field of structuredContent that this one repeats as text.
	original *field
}

// tally weighs one aspect of a field. If the versions are equal, then however noisy it
// is, each run of a round is as likely to stand out: the old version twice as often as the new.
type tally struct {
	field *field
	// newRounds and oldRounds count the rounds in which that version stood out.
	newRounds, oldRounds int
	// calls counts those in which the new version did.
	calls  int
	proven bool
}

const (
	// lead is by how many rounds the new version must stand out more than three times as
	// often as the old. An equal one gets that far in about 1 of 10,000 noisy fields.
	lead = 10
	// longStreak is how many rounds of one call prove a difference at one
	// place, however noisy the field is elsewhere. A coin does it once in 2^28.
	longStreak = 14
)

func leads(newRounds, oldRounds int) bool { return newRounds >= 3*oldRounds+lead }

// fieldAt returns the field at a path below root.
func (c *Comparison) fieldAt(root *field, path []step) *field {
	f := root
	for _, s := range path[:min(len(path), maxFieldDepth)] {
		child := c.child(f, s)
		if child == nil {
			break
		}
		f = child
	}
	return f
}

// child returns the field one step below f, or nil if there are too many. The parts of a text are no fields.
func (c *Comparison) child(f *field, s step) *field {
	label := itemLabel
	if s.kind == toMember {
		label = "." + s.key
		if isID(s.key) || len(f.children) >= maxFieldKeys && f.children[label] == nil {
			label = mapLabel
		}
	} else if s.kind != toItem {
		return f
	}
	if f.children[label] == nil {
		if c.fields == maxFields {
			return nil
		}
		c.fields++
		entry(&f.children, label).label = label
	}
	return f.children[label]
}
