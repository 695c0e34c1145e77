package inspect

import (
	"encoding/json"
	"fmt"
	"time"
)

// Candidate is a new version that runs beside the one that serves, until it is promoted or dropped.
// In a fleet its stage and its figures are those of all hosts together.
type Candidate struct {
	Version string       `json:"version"`
	Digest  string       `json:"digest"`
	Stage   RolloutStage `json:"stage"`
	// Share is the percentage of tasks that it takes.
	Share int `json:"share"`
	// Reason says why it is held, or what it waits for.
	Reason string `json:"reason"`
	// Since is when it reached this stage and share.
	Since time.Time `json:"since"`
	// Canary lists all the shares that it is to take.
	Canary []int `json:"canary"`

	// Compared counts the sampled calls that both versions have answered.
	Compared int `json:"compared"`
	// Differences says where their answers differ, the most frequent first.
	Differences []Difference `json:"differences"`
	// Noise names the fields that were ignored, since they differ between two runs of the old version.
	Noise []string `json:"noise,omitempty"`

	// Old and New are how the two versions have fared at this share.
	Old Figures `json:"old"`
	New Figures `json:"new"`
}

// Rollout says how a plugin's new code is tried beside the version that serves. It needs one of the two.
type Rollout struct {
	// Compare is how many recent calls of read-only tools, at most, both versions must answer alike. The limit is 10,000.
	Compare int `json:"compare,omitempty"`
	// Canary lists the percentages of tasks that the new version then takes. They rise, from 1 to 100.
	Canary []int `json:"canary,omitempty"`
}

// CandidateName is the candidate's version as call records and metrics give it: with the start
// of its digest if the version that serves has the same number. It is "" if there is no candidate.
func (s Status) CandidateName() string {
	switch c := s.Candidate; {
	case c == nil:
		return ""
	case c.Version == s.Version:
		return fmt.Sprintf("%s+%.8s", c.Version, c.Digest)
	default:
		return c.Version
	}
}

// RolloutStage is how far a candidate has come.
type RolloutStage string

// The stages. A candidate takes tasks only in the last.
const (
	Comparing RolloutStage = "comparing"
	Held      RolloutStage = "held" // until a person promotes or drops it
	Canary    RolloutStage = "canary"
)

// Difference is one field in which the two versions of a tool answer differently.
type Difference struct {
	Tool string `json:"tool"`
	// Field is a path in the result, such as "total" or "lines[].tax". It is "" for the answer as a whole.
	Field string `json:"field"`
	// Calls counts those in which it differs, and Of those of the tool that were compared.
	Calls int `json:"calls"`
	Of    int `json:"of"`
	// Summary says all that in words: "`total` differs in 37 of 200 calls".
	Summary  string    `json:"summary"`
	Examples []Example `json:"examples"`
}

// Example is one call, with what each version gave for a field. Secrets are
// redacted, and long values cut. A value that is absent is left out.
type Example struct {
	Args json.RawMessage `json:"args"`
	Old  json.RawMessage `json:"old,omitempty"`
	New  json.RawMessage `json:"new,omitempty"`
}

// Figures are how one version has fared in a canary.
type Figures struct {
	Calls  int64 `json:"calls"`
	Faults int64 `json:"faults"`
	// Errors counts the other calls that ended in an error, such as a tool's own.
	Errors int64 `json:"errors"`
	// The percentiles are of the calls that succeeded.
	P50MS float64 `json:"p50_ms"`
	P95MS float64 `json:"p95_ms"`
}
