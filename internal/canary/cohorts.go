package canary

import (
	"cmp"
	"math/bits"
	"slices"
)

const (
	maxCohorts = 8
	// fewCohorts is how many sessions are too few for their failures to speak against a version.
	fewCohorts = 2
	// manyBits of a census are set by about 40 cohorts.
	manyBits = 30
)

// A cohort counts the tool errors, or the faults, of one session or task.
type cohort struct {
	ID  uint64 `json:"id,string"`
	Bad int64  `json:"bad"`
}

// cohorts keeps those with the most, in the order of their arrival. One that is
// pushed out and returns starts again, so a count may be too low but never too high.
type cohorts []cohort

func (cs *cohorts) add(c cohort) {
	least := 0
	for i, kept := range *cs {
		if kept.ID == c.ID {
			(*cs)[i].Bad += c.Bad
			return
		}
		if kept.Bad < (*cs)[least].Bad {
			least = i
		}
	}
	if len(*cs) >= maxCohorts {
		*cs = slices.Delete(*cs, least, least+1)
	}
	*cs = append(*cs, c)
}

func (cs *cohorts) merge(other cohorts) {
	for _, c := range other {
		cs.add(c)
	}
}

// repeaters are those that failed more than once.
func (cs cohorts) repeaters() (some cohorts) {
	for _, c := range cs {
		if c.Bad > 1 {
			some = append(some, c)
		}
	}
	return some
}

// A census has one of its bits set for each cohort, which is enough to tell few from many.
type census uint64

func (c *census) add(cohort uint64) { *c |= 1 << (cohort % 64) }
func (c census) many() bool         { return bits.OnesCount64(uint64(c)) >= manyBits }

// withoutLoudest returns the failures without those of the few cohorts that have the
// most in the new version. It also returns how many it has left out.
func withoutLoudest(failures splits) (rest splits, left int64) {
	bad := map[uint64]int64{}
	for _, s := range failures {
		for _, c := range s.new.cohorts {
			bad[c.ID] += c.Bad
		}
	}
	var loudest cohorts
	for id, n := range bad {
		loudest = append(loudest, cohort{id, n})
	}
	slices.SortFunc(loudest, func(a, b cohort) int { return cmp.Or(cmp.Compare(b.Bad, a.Bad), cmp.Compare(a.ID, b.ID)) })
	loudest = loudest[:min(len(loudest), fewCohorts)]

	rest = slices.Clone(failures)
	for i := range rest {
		for _, c := range rest[i].new.cohorts {
			if slices.ContainsFunc(loudest, func(l cohort) bool { return l.ID == c.ID }) {
				rest[i].new.bad -= c.Bad
				rest[i].new.calls -= c.Bad
				left += c.Bad
			}
		}
	}
	return rest, left
}
