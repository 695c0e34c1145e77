// Package rollout decides what becomes of a candidate. It is pure: what the hosts have
// seen goes in, and the next stage comes out. A single host is a fleet of one.
package rollout

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/canary"
	"github.com/plughost/plughost/internal/record"
	"github.com/plughost/plughost/internal/replay"
)

const maxCompare = 10_000

// YoungFor is how long a late sample waits for calls that differ. Some tools never get many.
const YoungFor = 5 * time.Minute

// Check says what is wrong with a plan, or returns nil.
func Check(p inspect.Rollout) error {
	if p.Compare < 0 || p.Compare > maxCompare {
		return fmt.Errorf("its Compare is %d: use a number of calls up to %d", p.Compare, maxCompare)
	} else if p.Compare == 0 && len(p.Canary) == 0 {
		return errors.New("it has neither Compare nor Canary: set one, or leave the plugin out")
	}
	for i, share := range p.Canary {
		if share < 1 || share > 100 || i > 0 && share <= p.Canary[i-1] {
			return fmt.Errorf("its Canary is %v: use percentages from 1 to 100 that rise", p.Canary)
		}
	}
	return nil
}

// Begin returns a new rollout of the version that has this digest.
func Begin(p inspect.Rollout, id, digest string) *record.Rollout {
	return &record.Rollout{ID: id, Digest: digest, Compare: p.Compare, Canary: slices.Clone(p.Canary), Since: time.Now().UTC()}
}

// PlanOf returns the plan with which a rollout began.
func PlanOf(state *record.Rollout) inspect.Rollout {
	return inspect.Rollout{Compare: state.Compare, Canary: state.Canary}
}

// Evidence is what one host has seen of a candidate. The hosts of a fleet exchange it as JSON.
type Evidence struct {
	Host string `json:"host,omitempty"`
	// Off says why the plugin is not to run there at all.
	Off string `json:"off,omitempty"`

	// At most one of these three is set, and says why the candidate does not run.
	Starting string `json:"starting,omitempty"`
	Problem  string `json:"problem,omitempty"`  // it may pass
	Obstacle string `json:"obstacle,omitempty"` // the two versions cannot run at once
	// Suspect says that the obstacle may be a candidate's own doing, and so is no reason to go without a rollout.
	Suspect bool `json:"suspect,omitempty"`

	Lacks   string `json:"lacks,omitempty"` // a tool of the old version
	Crash   string `json:"crash,omitempty"`
	OldDown bool   `json:"old_down,omitempty"` // the old version does not serve, and nothing is about to change that

	Comparison Comparison `json:"comparison,omitzero"`

	// Counts are those of the canary at Share.
	Share  int           `json:"share,omitempty"`
	Counts canary.Counts `json:"counts,omitzero"`
}

// Comparison is how far one host has got with its sample.
type Comparison struct {
	// Done says that it has run all the sampled calls that there were, or enough.
	Done    bool `json:"done,omitempty"`
	NoTools bool `json:"no_tools,omitempty"` // the old version has no tool that can be replayed
	// Seen counts the calls that the sample was drawn from. Late says that it began after the calls did, or after a candidate.
	Seen     int64           `json:"seen,omitempty"`
	Late     bool            `json:"late,omitempty"`
	Young    bool            `json:"young,omitempty"`     // it began less than YoungFor ago
	TooLarge int64           `json:"too_large,omitempty"` // those among Seen that it left out for their size
	Findings replay.Findings `json:"findings,omitzero"`
}
