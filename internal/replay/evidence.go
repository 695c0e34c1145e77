package replay

import (
	"maps"
	"slices"
	"strings"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/jsondoc"
)

const (
	// maxStreaks bounds the places of one tally that are followed from round to round.
	maxStreaks = 32
	// maxDiffering bounds the fields with differences. It leaves a choice of the most frequent.
	maxDiffering = 3 * maxDifferences
	// maxPath bounds the steps to an example.
	maxPath = 64
)

// evidence is what the rounds of one call have shown of its fields.
type evidence struct {
	ballots map[*tally]*ballot
	// suspects are the tallies in which the new version stood out, in the order of the answer.
	suspects []*tally
	// streaks has the places at which it did so in the first round, and has never agreed since.
	streaks map[uint64]*streak
	judged  int // rounds
}

// ballot is what one call adds to a tally.
type ballot struct {
	// lastRound keeps a round from counting more than once for each verdict.
	lastRound [noneAgree + 1]int
	streaks   int
	sighting  sighting
}

type streak struct {
	tally             *tally
	sighting          sighting
	rounds, lastRound int
}

// sighting is where the runs of a round disagree.
type sighting struct {
	root *field
	path []step
	runs three[*reply]
}

func (s sighting) clone() sighting {
	s.path = slices.Clone(s.path[:min(len(s.path), maxPath)])
	return s
}

func (t *trial) note(s sighting, place uint64, a aspect, v verdict) {
	f := t.fieldAt(s.root, s.path)
	tally := entry(&f.tallies, a)
	tally.field = f
	b := entry(&t.ballots, tally)
	if v != newStandsOut && !f.noisy {
		f.noisy = true
		t.nameNoise(s)
	}
	if b.lastRound[v] != t.round {
		b.lastRound[v] = t.round
		switch v {
		case oldStandsOut:
			tally.oldRounds++
		case newStandsOut:
			if tally.newRounds++; b.sighting.root == nil {
				b.sighting, t.suspects = s.clone(), append(t.suspects, tally)
			}
		}
	}
	if t.judged == 0 && v == newStandsOut && b.streaks < maxStreaks && !tally.proven {
		b.streaks++
		*entry(&t.streaks, place) = streak{tally: tally, sighting: s.clone()}
	}
	if streak := t.streaks[place]; streak != nil && streak.tally == tally && v != oldStandsOut {
		if streak.lastRound = t.round; v == newStandsOut {
			streak.rounds++
		}
	}
}

func (t *trial) endRound() {
	t.judged++
	// Data may change under a streak now and then, but not in most rounds.
	maps.DeleteFunc(t.streaks, func(_ uint64, s *streak) bool { return s.lastRound != t.round || 2*s.rounds < t.judged })
	for _, s := range t.streaks {
		if s.rounds == longStreak && !s.tally.proven {
			s.tally.proven, t.ballots[s.tally].sighting = true, s.sighting
		}
	}
	for _, tally := range t.suspects {
		tally.proven = tally.proven || leads(tally.newRounds, tally.oldRounds) ||
			tally.oldRounds == 0 && tally.field.difference != nil // such as another word of a text that differs
	}
}

func (t *trial) hasOpenStreak() bool {
	for _, s := range t.streaks {
		if !s.tally.proven && len(t.differing) < maxDiffering {
			return true
		}
	}
	return false
}

// inDoubt reports whether the new version has stood out where the old one never has, but not often enough to tell.
func (t *trial) inDoubt() bool {
	return len(t.differing) < maxDiffering &&
		slices.ContainsFunc(t.suspects, func(tally *tally) bool { return !tally.proven && tally.oldRounds == 0 })
}

func (t *trial) countDifferences() {
	var counted, found []*field
	for _, tally := range t.suspects {
		tally.calls++
		f, s := tally.field, t.ballots[tally].sighting
		if !tally.proven || slices.Contains(counted, f) || f.difference == nil && len(t.differing) == maxDiffering {
			continue
		} else if f.difference == nil {
			f.difference = &inspect.Difference{Field: t.name(s), Calls: tally.calls - 1}
			t.differing, found = append(t.differing, f), append(found, f)
		}
		t.addCall(f.difference, s)
		counted = append(counted, f)
	}
	for _, f := range found {
		if i := slices.IndexFunc(found, f.repeats); i >= 0 {
			f.original = found[i]
		}
	}
}

// The two places in which an MCP server gives the same result.
const (
	textField       = "content[].text"
	structuredField = "structuredContent"
)

// repeats reports whether f is the copy as text of another field, by the first example of each.
func (f *field) repeats(other *field) bool {
	text, structured := f.difference, other.difference
	if !strings.HasPrefix(text.Field, "content") || !strings.HasPrefix(structured.Field, structuredField) {
		return false
	}
	if inner, ok := strings.CutPrefix(text.Field, textField); ok && inner != "" && strings.HasSuffix(structured.Field, inner) {
		return true
	}
	a, b := text.Examples[0], structured.Examples[0]
	return spells(a.Old, b.Old) && spells(a.New, b.New)
}

// spells reports whether a is the same value as b, or a string with its JSON.
func spells(a, b []byte) bool {
	text, _ := jsondoc.Decode(a)
	return jsondoc.Same(a, b) || jsondoc.Same([]byte(jsondoc.TextOf(text)), b)
}

func (t *trial) nameNoise(s sighting) {
	if len(t.sum.Noise) < maxNoise {
		if name := t.name(s); name != "" && !slices.Contains(t.sum.Noise, name) {
			t.sum.Noise = append(t.sum.Noise, name)
		}
	}
}
