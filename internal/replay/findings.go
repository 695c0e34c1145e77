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
	// Tools has that count for each tool.
	Tools map[string]int `json:"tools,omitempty"`
	// Fixed counts the calls in which the old version failed, and the new one answered.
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

// Merge joins the findings of several hosts. It shares no list with them.
func Merge(all ...Findings) Findings {
	sum := Findings{Tools: map[string]int{}}
	for _, f := range all {
		sum.Compared += f.Compared
		sum.Fixed += f.Fixed
		sum.Unanswered += f.Unanswered
		sum.Skipped += f.Skipped
		sum.WhySkipped = cmp.Or(sum.WhySkipped, f.WhySkipped)
		sum.Faults = cmp.Or(sum.Faults, f.Faults)
		sum.Noise = append(sum.Noise, f.Noise...)
		for tool, calls := range f.Tools {
			sum.Tools[tool] += calls
		}
		for _, d := range f.Differences {
			sum.Differences = join(sum.Differences, d)
		}
	}
	if len(sum.Tools) == 0 {
		sum.Tools = nil
	}
	slices.Sort(sum.Noise)
	sum.Noise = slices.Compact(sum.Noise)
	sum.Noise = sum.Noise[:min(len(sum.Noise), maxNoise)]

	slices.SortFunc(sum.Differences, func(a, b inspect.Difference) int {
		return cmp.Or(b.Calls-a.Calls, cmp.Compare(a.Tool, b.Tool), cmp.Compare(a.Field, b.Field))
	})
	sum.Differences = sum.Differences[:min(len(sum.Differences), maxDifferences)]
	for i := range sum.Differences {
		d := &sum.Differences[i]
		d.Of = max(d.Of, sum.Tools[d.Tool]) // which counts the hosts that found no such difference too
		d.Calls = min(d.Calls, d.Of)        // redaction can give two fields one name
		subject := "the answer"
		if d.Field != "" {
			subject = "`" + d.Field + "`"
		}
		d.Summary = fmt.Sprintf("%s differs in %d of %s", subject, d.Calls, countOfCalls(d.Of))
	}
	return sum
}

func join(all []inspect.Difference, d inspect.Difference) []inspect.Difference {
	i := slices.IndexFunc(all, func(known inspect.Difference) bool { return known.Tool == d.Tool && known.Field == d.Field })
	if i < 0 {
		i, all = len(all), append(all, inspect.Difference{Tool: d.Tool, Field: d.Field})
	}
	sum := &all[i]
	sum.Calls += d.Calls
	sum.Of += d.Of
	sum.Examples = append(sum.Examples, d.Examples[:min(len(d.Examples), maxExamples-len(sum.Examples))]...)
	return all
}

func countOfCalls(n int) string {
	if n == 1 {
		return "1 call"
	}
	return fmt.Sprintf("%d calls", n)
}
