package record

import (
	"time"

	"github.com/plughost/plughost/inspect"
)

// Rollout is how far a candidate has come. It quotes no call, and is replaced, never changed.
type Rollout struct {
	ID     string `json:"id"` // new for each try
	Digest string `json:"digest"`
	// Compare and Canary are the settings with which it began.
	Compare int   `json:"compare,omitempty"`
	Canary  []int `json:"canary,omitempty"`

	// Stage is empty until the candidate has run.
	Stage inspect.RolloutStage `json:"stage,omitempty"`
	Share int                  `json:"share,omitempty"`
	Since time.Time            `json:"since"`
	// Reason says why it is held, or else what the comparison showed.
	Reason      string               `json:"reason,omitempty"`
	Compared    int                  `json:"compared,omitempty"`
	Differences []inspect.Difference `json:"differences,omitempty"` // without examples
}

// SameStage reports whether other is this rollout, at this stage and share. Either may be nil.
func (r *Rollout) SameStage(other *Rollout) bool {
	return r != nil && other != nil && r.ID == other.ID && r.Stage == other.Stage && r.Share == other.Share
}

// Key is the ID, or "" for a nil Rollout.
func (r *Rollout) Key() string {
	if r == nil {
		return ""
	}
	return r.ID
}
