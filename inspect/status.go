// Package inspect holds the types in which a host describes its plugins and what
// they do. Each encodes to the JSON of the HTTP API.
package inspect

import (
	"encoding/json"
	"strings"
	"time"
)

// Status is what the host knows of one plugin. It holds no secret. Written, WouldSetAside
// and NotRestored are filled only by Host.Describe, and SetAside also by Host.Plugins.
type Status struct {
	Name string `json:"name"`
	// Version is the one that serves or, if none does, the one that would.
	Version string `json:"version"`
	State   State  `json:"state"`
	// Reason says why the state was entered.
	Reason string `json:"reason,omitempty"`
	// Error says why the plugin does not serve, or why its last change was refused.
	Error string `json:"error,omitempty"`
	// Warnings say what works, but is probably not as it was meant.
	Warnings []string `json:"warnings,omitempty"`
	// LastCrash says how its process last ended unasked, with its last output.
	LastCrash string `json:"last_crash,omitempty"`
	// Progress says what a slow step is doing.
	Progress string `json:"progress,omitempty"`
	// Incoming is a version that will serve with no further edit, unless a rollback cancels it.
	Incoming string `json:"incoming,omitempty"`
	// Rollout is what its next new code would get. It is zero if the settings have none, or the plugin cannot have one.
	Rollout Rollout `json:"rollout,omitzero"`
	// Candidate is a new version that is being rolled out, or nil.
	Candidate *Candidate `json:"candidate,omitempty"`
	// Deployed says that it comes from a deployment, and so is the same on every host of the fleet.
	Deployed bool `json:"deployed"`
	// Pinned says that a rollback keeps what the folder holds from being loaded.
	Pinned bool `json:"pinned"`
	// Pin says why.
	Pin Pin `json:"pin,omitzero"`
	// PinnedWith names the plugins whose pins a reload would lift too. Only Host.Describe fills it.
	PinnedWith     []string  `json:"pinned_with,omitempty"`
	ProbationUntil time.Time `json:"probation_until,omitzero"`
	// RetryAt is when the host will by itself try again what failed.
	RetryAt time.Time `json:"retry_at,omitzero"`
	// NotRestored says what a rollback, which is in force, could not take back.
	NotRestored []string `json:"not_restored,omitempty"`

	// Guard says that it has a hook without which calls are refused.
	Guard bool `json:"guard"`
	// Required says that the settings allow no call without it.
	Required bool `json:"required"`
	// Refusing says which calls are refused because it does not serve, or keeps failing.
	Refusing string `json:"refusing,omitempty"`

	// Written lists the files that it wrote beside its code, which the host keeps.
	Written []string `json:"written,omitempty"`
	// SetAside lists those that gave way to another file of the same path.
	SetAside []SetAside `json:"set_aside,omitempty"`
	// WouldSetAside lists those that would, if what its folder holds were loaded.
	WouldSetAside []string `json:"would_set_aside,omitempty"`

	PID         int      `json:"pid,omitempty"`
	Confinement string   `json:"confinement,omitempty"`
	Digest      string   `json:"digest,omitempty"`
	Dir         string   `json:"dir,omitempty"`
	Shadowed    []string `json:"shadowed,omitempty"`

	Description string `json:"description"`
	Category    string `json:"category"`
	// Dependencies and OptionalDependencies map names to version ranges.
	Dependencies         map[string]string `json:"dependencies"`
	OptionalDependencies map[string]string `json:"optional_dependencies"`
	Events               []string          `json:"events"`
	Tools                []string          `json:"tools"`
	// Reads and Writes are namespaces of the task context.
	Reads        []string        `json:"reads"`
	Writes       []string        `json:"writes"`
	ConfigSchema json.RawMessage `json:"config_schema,omitempty"`

	Counts Counts  `json:"counts"`
	Usage  []Usage `json:"usage"`
	// History lists what a rollback can restore, newest first.
	History []PastVersion `json:"history"`
}

// Pin is what is known of the rollback that has pinned a plugin.
type Pin struct {
	Reason string `json:"reason"`
	// Dropped says that no version was restored: a candidate was dropped.
	Dropped bool `json:"dropped,omitempty"`
	// By names the caller who asked for it. It is empty for an automatic rollback.
	By   string    `json:"by,omitempty"`
	Time time.Time `json:"time"`
}

// State is where a plugin is in its life.
type State string

// The states. A hand-over passes through Stopping, Draining, Unloading and
// Reloading, in that order.
const (
	Idle      State = "idle" // it is lazy, and has not been called
	Starting  State = "starting"
	Active    State = "active"
	Stopping  State = "stopping"
	Draining  State = "draining"
	Unloading State = "unloading"
	Reloading State = "reloading"
	Stopped   State = "stopped"
	Degraded  State = "degraded" // its last three calls were faults, or met an outage
	Blocked   State = "blocked"  // it waits for a dependency or a grant
	Failed    State = "failed"
	Disabled  State = "disabled"
)

// Counts cover all versions of a plugin since the host started.
type Counts struct {
	Calls   int64 `json:"calls"`
	Faults  int64 `json:"faults"`
	Running int64 `json:"running"`
	// Reloads counts the changes that took effect.
	Reloads int64 `json:"reloads"`
	Crashes int64 `json:"crashes"`
	// Outcomes counts changes as "replaced", "reconfigured", "rolled_back" or "refused".
	Outcomes map[string]int64 `json:"-"`
	Drains   Histogram        `json:"-"`
	// Versions has the few that were called last.
	Versions []VersionCounts `json:"-"`
}

// VersionCounts are the part of [Counts] that one version accounts for.
type VersionCounts struct {
	Version       string
	Calls, Faults int64
	// Errors counts the other calls that ended in any error but a denial.
	Errors int64
	// Latency leaves out hooks.
	Latency Histogram
}

// PastVersion is a version that was replaced.
type PastVersion struct {
	Version string `json:"version"`
	Digest  string `json:"digest"`
	// Time is when it began to serve.
	Time time.Time `json:"time"`
	// Proven says that it served a whole probation period.
	Proven bool `json:"proven"`
	// Obstacle says why a rollback to it would be refused.
	Obstacle string `json:"obstacle,omitempty"`
	// Settings names the keys of the config that a rollback to it would take back.
	Settings []string `json:"settings,omitempty"`
	// With names the plugins that a rollback to it would take along. Only Host.Describe fills it.
	With []string `json:"with,omitempty"`
	// NotRestored says what a rollback to it could not take back.
	NotRestored []string `json:"not_restored,omitempty"`
}

// IsNamed reports whether the "to" of a rollback may mean v: it is empty, v's
// number with or without a "v", or at least six characters of the start of its digest.
func (v PastVersion) IsNamed(to string) bool {
	const shortestDigest = 6
	return to == "" || v.Version == strings.TrimPrefix(to, "v") || len(to) >= shortestDigest && strings.HasPrefix(v.Digest, to)
}

// SetAside is a file that a plugin wrote, and that gave way to another.
type SetAside struct {
	Path string `json:"path"` // relative to the plugin's folder, with slashes
	// KeptAt is where the file is now, until someone deletes it.
	KeptAt string `json:"kept_at"`
}

// Change is one difference between two versions.
type Change struct {
	Path string `json:"path"` // relative, with slashes
	Kind string `json:"kind"` // "added", "removed" or "changed"
}
