package observe

import (
	"cmp"
	"slices"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/histogram"
)

// keptVersions bounds a plugin's series. It leaves room for one that serves, a candidate, and two that have just ended.
const keptVersions = 4

// versions are the figures of those of a plugin's versions that were called last.
type versions []*versionFigures

type versionFigures struct {
	inspect.VersionCounts
	latency  histogram.Histogram
	lastCall int64 // its number among the plugin's calls
}

func (all *versions) of(version string) *versionFigures {
	for _, v := range *all {
		if v.Version == version {
			return v
		}
	}
	if len(*all) == keptVersions {
		slices.SortFunc(*all, func(a, b *versionFigures) int { return cmp.Compare(b.lastCall, a.lastCall) })
		*all = (*all)[:keptVersions-1]
	}
	v := &versionFigures{VersionCounts: inspect.VersionCounts{Version: version}}
	*all = append(*all, v)
	return v
}

func (all versions) counts() (counts []inspect.VersionCounts) {
	for _, v := range all {
		c := v.VersionCounts
		c.Latency = v.latency.Summary()
		counts = append(counts, c)
	}
	return counts
}
