// Package record keeps what a host remembers about each plugin name: the version
// that serves, those to roll back to, a pin, and the states that were handed
// over. A record names a version by its digest, and knows nothing of its files.
package record

import (
	"slices"
	"time"
)

type Record struct {
	Name string `json:"name"`
	// Revision is raised by the caller for each change. A name without a record has 0.
	Revision uint64 `json:"revision,omitempty"`

	Dir      string    `json:"dir,omitempty"`
	Current  *Version  `json:"current,omitempty"`
	Stack    []Version `json:"stack,omitempty"`   // newest first
	Pending  string    `json:"pending,omitempty"` // digest of an upgrade under way
	Pin      *Pin      `json:"pin,omitempty"`
	Disabled bool      `json:"disabled,omitempty"`

	// HadCandidate says that one has run beside Current, which had written no file by then.
	HadCandidate bool `json:"had_candidate,omitempty"`
	// RefusedConfig is the sum of a config.json that on_reload refused.
	RefusedConfig string `json:"refused_config,omitempty"`
	// Suspicion is set from an automatic rollback until it is known whether the version was at fault.
	Suspicion *Suspicion `json:"suspicion,omitempty"`
	// Concealed has the sums of config values that stay secret because another version marked them.
	// It is replaced, never changed.
	Concealed []string `json:"concealed,omitempty"`
	// Registered stands for Current when the plugin is registered in code. It
	// has no digest and no config.
	Registered *Version `json:"registered,omitempty"`

	// reachable has, in a snapshot, the states that the record had or that were kept when it was taken.
	reachable []*State
}

// Version is a captured version that has served, with what it needs to serve again.
type Version struct {
	Digest  string    `json:"digest"`
	Version string    `json:"version"`
	Time    time.Time `json:"time"`             // when it began to serve
	Config  []byte    `json:"config,omitempty"` // config.json as written, so ${env:} stays unresolved
	State   *State    `json:"-"`                // what the last on_unload returned; see storedVersion
	Proven  bool      `json:"proven,omitempty"` // it served a whole probation period
	// Withdrawn says that the fleet has rolled it back or undeployed it. That outlasts the fleet's record.
	Withdrawn bool `json:"withdrawn,omitempty"`
}

// Pin describes the folder as a rollback rejected it. Its map and slices are replaced, never changed.
type Pin struct {
	Files     map[string]string `json:"files"`      // path -> kind and hash
	ConfigSum string            `json:"config_sum"` // of config.json
	// Config is config.json as the restored version last read it. Only what is edited since applies to that version.
	Config []byte `json:"config,omitempty"`
	// Edited is the restored version's config with an edit from the API, until that is in force.
	Edited []byte `json:"edited,omitempty"`

	// Rollout is set while the folder's code is a candidate, and so is yet to be rejected.
	Rollout *Rollout `json:"rollout,omitempty"`
	// Dropped says that the code was a candidate, and has never served.
	Dropped bool `json:"dropped,omitempty"`

	Reason string    `json:"reason,omitempty"`
	By     string    `json:"by,omitempty"` // the caller who asked for the rollback
	Time   time.Time `json:"time,omitzero"`
}

// Suspicion is what a version failed at on probation. It is replaced, never changed.
type Suspicion struct {
	Digest   string   `json:"digest"`
	Crash    string   `json:"crash,omitempty"`    // how its process ended, if it did
	Handlers []string `json:"handlers,omitempty"` // those that failed
	Faults   []string `json:"faults,omitempty"`   // the kinds of their faults
	Retried  bool     `json:"retried,omitempty"`  // it has been given its second try
	Probed   bool     `json:"probed,omitempty"`   // it has had a try that does not count, because no call showed whether it works
	Excused  []string `json:"excused,omitempty"`  // the kinds of fault and crash that the restored version had too
}

// stackDepth is how many earlier versions are kept to roll back to.
const stackDepth = 3

// Push returns a new stack with a version on top. A full one loses its oldest, unless that is the only proven one.
func Push[V any](stack []V, replaced V, proven func(V) bool) []V {
	stack = append([]V{replaced}, stack...)
	if len(stack) <= stackDepth {
		return stack
	}
	drop := stackDepth
	if slices.IndexFunc(stack, proven) == drop {
		drop--
	}
	return slices.Delete(stack, drop, drop+1)
}

// Versions returns Current and the stack, newest first.
func (r *Record) Versions() (versions []*Version) {
	if r.Current != nil {
		versions = append(versions, r.Current)
	}
	for i := range r.Stack {
		versions = append(versions, &r.Stack[i])
	}
	return versions
}

func (r *Record) digests() (digests []string) {
	for _, version := range r.Versions() {
		digests = append(digests, version.Digest)
	}
	if r.Pending != "" {
		digests = append(digests, r.Pending)
	}
	return digests
}

func (r *Record) states() (states []*State) {
	for _, version := range append(r.Versions(), r.Registered) {
		if version != nil && version.State != nil {
			states = append(states, version.State)
		}
	}
	return states
}

func (r Record) clone() Record {
	r.Current, r.Stack, r.Registered, r.Pin = clone(r.Current), slices.Clone(r.Stack), clone(r.Registered), clone(r.Pin)
	return r
}

func clone[T any](value *T) *T {
	if value == nil {
		return nil
	}
	return new(*value)
}
