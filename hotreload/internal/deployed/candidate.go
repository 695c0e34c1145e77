package deployed

import (
	"slices"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/record"
)

// A Candidate is a version that every host runs beside Current.
type Candidate struct {
	Version Version         `json:"version"`
	Rollout *record.Rollout `json:"rollout"`
	Force   bool            `json:"force,omitempty"` // as its deployment was
}

// Rollout returns that of the candidate, or nil. The record may be nil.
func (r *Record) Rollout() *record.Rollout {
	if r == nil || r.Candidate == nil {
		return nil
	}
	return r.Candidate.Rollout
}

// Newest returns the candidate's version, or else the current one.
func (r *Record) Newest() Version {
	if r.Candidate != nil {
		return r.Candidate.Version
	}
	return r.Current
}

// LastDeployedFor returns the record from whose Current an upload takes over the config. That is the
// candidate, unless the upload is the serving code, or other code that brings no config. The record may be nil.
func (r *Record) LastDeployedFor(digest string, shipped []byte) *Record {
	if r.Rollout() == nil || digest == r.Digest() || shipped == nil && digest != r.Rollout().Digest {
		return r
	}
	return r.With(func(next *Record) { next.Current = r.Candidate.Version })
}

// Beside takes the record that a deployment would make of r, and keeps its version from serving yet.
func (r *Record) Beside(deployed *Record, rollout *record.Rollout) *Record {
	return deployed.With(func(next *Record) {
		next.Current, next.Stack, next.Candidate = r.Current, r.Stack, &Candidate{deployed.Current, rollout, deployed.Last.Force}
	})
}

// WithRollout notes how far the candidate has come.
func (r *Record) WithRollout(rollout *record.Rollout) *Record {
	return r.withCandidate(func(c *Candidate) { c.Rollout = rollout })
}

// WithResolved notes the packages of the newest version.
func (r *Record) WithResolved(sum string) *Record {
	if r.Candidate != nil {
		return r.withCandidate(func(c *Candidate) { c.Version.Resolved = sum })
	}
	return r.With(func(next *Record) { next.Current.Resolved = sum })
}

func (r *Record) withCandidate(amend func(*Candidate)) *Record {
	return r.With(func(next *Record) {
		next.Candidate = new(*r.Candidate)
		amend(next.Candidate)
	})
}

// Promote makes the candidate the current version.
func (r *Record) Promote(c Change) *Record { return r.Deploy(r.Candidate.Version, c) }

// Drop rejects the candidate, and pins the current version.
func (r *Record) Drop(c Change) *Record {
	return r.Changed(c, func(next *Record) {
		dropped := r.Candidate.Version
		next.Pin = &Pin{Rejected: dropped, Config: r.Current.Config, Dropped: true, Reason: c.Reason, By: c.By, Time: c.Time}
		next.Rejected = slices.Insert(without(r.Rejected, dropped.Digest), 0, dropped.Digest)
		next.Rejected, next.Candidate, next.Suspicion = next.Rejected[:min(len(next.Rejected), maxRejected)], nil, nil
	})
}

// Configure gives the current version another config, and the candidate the same edits.
func (r *Record) Configure(config []byte, c Change) *Record {
	next := r.Changed(c, func(next *Record) { next.Current.Config = config })
	if r.Candidate == nil {
		return next
	}
	return next.withCandidate(func(c *Candidate) {
		if carried, ok := jsondoc.Carry(r.Current.Config, config, c.Version.Config); ok {
			c.Version.Config = carried
		}
	})
}
