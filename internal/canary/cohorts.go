package canary

import (
	"cmp"
	"slices"
)

const (
	maxCohorts = 8
	// fewCohorts is how many sessions are too few for their tool errors to speak against a version.
	fewCohorts = 2
)

// A cohort counts the errors of one session or task.
type cohort struct {
	ID     uint64 `json:"id,string"`
	Errors int64  `json:"errors"`
}

// cohorts keeps those with the most errors, in the order of their arrival. One that is
// pushed out and returns starts again, so a count may be too low but never too high.
type cohorts []cohort

func (cs *cohorts) add(c cohort) {
	least := 0
	for i, kept := range *cs {
		if kept.ID == c.ID {
			(*cs)[i].Errors += c.Errors
			return
		}
		if kept.Errors < (*cs)[least].Errors {
			least = i
		}
	}
	if len(*cs) >= maxCohorts {
		*cs = slices.Delete(*cs, least, least+1)
	}
	*cs = append(*cs, c)
}

// withoutLoudest returns the failures without the errors of the few cohorts that have the
// most in the new version. It also returns how many errors it has left out.
func withoutLoudest(failures splits) (rest splits, left int64) {
	errors := map[uint64]int64{}
	for _, s := range failures {
		for _, c := range s.new.cohorts {
			errors[c.ID] += c.Errors
		}
	}
	var loudest cohorts
	for id, n := range errors {
		loudest = append(loudest, cohort{id, n})
	}
	slices.SortFunc(loudest, func(a, b cohort) int { return cmp.Or(cmp.Compare(b.Errors, a.Errors), cmp.Compare(a.ID, b.ID)) })
	loudest = loudest[:min(len(loudest), fewCohorts)]

	rest = slices.Clone(failures)
	for i := range rest {
		for _, c := range rest[i].new.cohorts {
			if slices.ContainsFunc(loudest, func(l cohort) bool { return l.ID == c.ID }) {
				rest[i].new.bad -= c.Errors
				rest[i].new.calls -= c.Errors
				left += c.Errors
			}
		}
	}
	return rest, left
}
