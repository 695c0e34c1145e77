package replay

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/plughost/plughost/inspect"
)

// The limits of what findings list.
const (
	maxDifferences = 20
	maxExamples    = 3
	maxNoise       = 20
)

// Findings are what a comparison has shown so far.
type Findings struct {
	// Compared counts the calls that say something of the new version, the Fixed among them.
	Compared int `json:"compared"`
	// Fixed counts those in which the old version failed, and the new one answered.
	Fixed int `json:"fixed,omitempty"`
	// Unanswered counts Fatal calls, and those in which both versions faulted or met an outage.
	Unanswered int `json:"unanswered,omitempty"`
	// Skipped counts those that cannot be replayed on the old version. WhySkipped is about the last.
	Skipped    int    `json:"skipped,omitempty"`
	WhySkipped string `json:"why_skipped,omitempty"`
	// Faults says why the new version is to be refused, or is empty.
	Faults string `json:"faults,omitempty"`
	// Differences has the most frequent first.
	Differences []inspect.Difference `json:"differences,omitempty"`
	// Noise names the fields in which two runs of the old version differ.
	Noise []string `json:"noise,omitempty"`
}

// Merge joins the findings of several hosts.
func Merge(all ...Findings) (sum Findings) {
	for _, f := range all {
		sum.Compared += f.Compared
		sum.Fixed += f.Fixed
		sum.Unanswered += f.Unanswered
		sum.Skipped += f.Skipped
		sum.WhySkipped = cmp.Or(sum.WhySkipped, f.WhySkipped)
		sum.Faults = cmp.Or(sum.Faults, f.Faults)
		sum.Noise = append(sum.Noise, f.Noise...)
		sum.Differences = append(sum.Differences, f.Differences...)
	}
	slices.Sort(sum.Noise)
	sum.Noise = slices.Compact(sum.Noise)
	sum.Noise = sum.Noise[:min(len(sum.Noise), maxNoise)]
	slices.SortStableFunc(sum.Differences, func(a, b inspect.Difference) int {
		return cmp.Or(b.Calls-a.Calls, cmp.Compare(a.Field, b.Field))
	})
	sum.Differences = sum.Differences[:min(len(sum.Differences), maxDifferences)]
	for i, d := range sum.Differences {
		sum.Differences[i].Summary = fmt.Sprintf("`%s` differs in %d of %d calls", d.Field, d.Calls, d.Of)
	}
	return sum
}
