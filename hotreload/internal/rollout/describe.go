package rollout

import (
	"cmp"
	"slices"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/record"
)

// Describe returns a candidate's status. The Decision is the last, and is zero if it was about an earlier state.
func Describe(version string, state record.Rollout, d Decision) *inspect.Candidate {
	c := &inspect.Candidate{
		Version: version, Digest: state.Digest, Stage: cmp.Or(state.Stage, inspect.Comparing), Share: state.Share, Since: state.Since,
		Reason: cmp.Or(d.Reason, state.Reason, "it is starting"), Canary: append([]int{}, state.Canary...),
		Compared: state.Compared, Differences: append([]inspect.Difference{}, state.Differences...), Noise: slices.Clone(d.Findings.Noise),
	}
	c.Old, c.New = d.Counts.Figures()
	if c.Stage == inspect.Comparing {
		c.Compared, c.Differences = d.Findings.Compared, append([]inspect.Difference{}, d.Findings.Differences...)
	}
	// The counts are those for which it was held. Examples are only in memory, and come again after a restart.
	for i, held := range c.Differences {
		if at := slices.IndexFunc(d.Findings.Differences, func(seen inspect.Difference) bool { return seen.Tool == held.Tool && seen.Field == held.Field }); at >= 0 {
			c.Differences[i].Examples = d.Findings.Differences[at].Examples
		}
	}
	if c.Stage == inspect.Held && len(c.Differences) > 0 && len(c.Differences[0].Examples) == 0 {
		c.Reason += " (examples are kept only in memory, and come again with new calls)"
	}
	return c
}
