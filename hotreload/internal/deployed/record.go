// Package deployed has the record that the hosts of a fleet agree on for each deployed
// plugin, and the changes that can be made to it. It is pure.
package deployed

import (
	"crypto/rand"
	"slices"
	"time"

	"github.com/plughost/plughost/internal/record"
)

// Records are by the plugin's name. Among changes, a nil one undeploys.
type Records map[string]*Record

// A Record is immutable: each change returns a new one. docs/state.md describes its JSON.
type Record struct {
	Current   Version    `json:"current"`
	Stack     []Version  `json:"stack,omitempty"` // newest first
	Pin       *Pin       `json:"pin,omitempty"`
	Candidate *Candidate `json:"candidate,omitempty"`
	// Rejected has the digests that rollbacks have taken off, newest first. No host starts one of them.
	Rejected  []string          `json:"rejected,omitempty"`
	Suspicion *record.Suspicion `json:"suspicion,omitempty"`
	Disabled  bool              `json:"disabled,omitempty"`
	Reloads   int               `json:"reloads,omitempty"` // each has every host restart the plugin
	Concealed []string          `json:"concealed,omitempty"`
	// Last is the last change of what is to run. A note of how a version has fared is none.
	Last Change `json:"last"`
}

// A Version is one that has been deployed.
type Version struct {
	Digest  string    `json:"digest"`
	Version string    `json:"version"`
	Time    time.Time `json:"time"`             // of its deployment
	Config  []byte    `json:"config,omitempty"` // as written, so ${env:} stays unresolved
	Proven  bool      `json:"proven,omitempty"` // it has served a whole probation period on some host
	// Upload and Resolved are the sums of its archive, and of the list of its packages if it has any.
	Upload   string `json:"upload"`
	Resolved string `json:"resolved,omitempty"`
	// Shipped is the config.json that came with it. Config also has the edits that were made through hosts.
	Shipped []byte `json:"shipped,omitempty"`
	// Needs maps its required dependencies to their ranges.
	Needs map[string]string `json:"needs,omitempty"`
	Guard bool              `json:"guard,omitempty"`
	// With names the plugins that were deployed together with it.
	With []string `json:"with,omitempty"`
}

// A Pin says that a rollback has put Current in the place of the version that was deployed last.
type Pin struct {
	Rejected Version `json:"rejected"`
	// Config is that of Current when it was restored.
	Config  []byte    `json:"config,omitempty"`
	Dropped bool      `json:"dropped,omitempty"` // the rejected version was a candidate, and Current has served on
	Reason  string    `json:"reason"`
	By      string    `json:"by,omitempty"`
	Time    time.Time `json:"time"`
}

// A Change says why hosts are to act, and how.
type Change struct {
	ID     string    `json:"id"`
	Time   time.Time `json:"time"`
	Reason string    `json:"reason"`
	By     string    `json:"by,omitempty"`
	Force  bool      `json:"force,omitempty"`
	// Automatic says that a host has decided it, on the evidence of calls.
	Automatic bool `json:"automatic,omitempty"`
}

func NewChange(reason, by string, force bool) Change {
	return Change{ID: rand.Text(), Time: time.Now().UTC(), Reason: reason, By: by, Force: force}
}

// ID is equal for records that want the same to run. It is "" for a nil record.
func (r *Record) ID() string {
	if r == nil {
		return ""
	}
	return r.Last.ID
}

// Digest is that of Current, or "" for a nil record.
func (r *Record) Digest() string {
	if r == nil {
		return ""
	}
	return r.Current.Digest
}

// Stored returns the version as a host's own record would have it.
func (v Version) Stored() record.Version {
	return record.Version{Digest: v.Digest, Version: v.Version, Time: v.Time, Config: v.Config, Proven: v.Proven}
}

// Earlier returns the stack in the same form.
func (r *Record) Earlier() (stack []record.Version) {
	for _, v := range r.Stack {
		stack = append(stack, v.Stored())
	}
	return stack
}

// Versions returns all that the record names, Current first. A nil record has none.
func (r *Record) Versions() []Version {
	if r == nil {
		return nil
	}
	versions := append([]Version{r.Current}, r.Stack...)
	if r.Pin != nil {
		versions = append(versions, r.Pin.Rejected)
	}
	if r.Candidate != nil {
		versions = append(versions, r.Candidate.Version)
	}
	return versions
}

// Files returns the sums of the files that its versions need.
func (r *Record) Files() (sums []string) {
	for _, v := range r.Versions() {
		sums = append(sums, v.Files()...)
	}
	slices.Sort(sums)
	return slices.Compact(sums)
}

func (v Version) Files() []string {
	if v.Resolved == "" {
		return []string{v.Upload}
	}
	return []string{v.Upload, v.Resolved}
}

// With returns a copy that amend has altered. Slices and maps are shared, so it must replace them.
func (r *Record) With(amend func(*Record)) *Record {
	next := *r
	amend(&next)
	return &next
}

// Changed is With for a change of what is to run.
func (r *Record) Changed(c Change, amend func(*Record)) *Record {
	next := r.With(amend)
	next.Last = c
	return next
}
