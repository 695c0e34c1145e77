package rig

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

// Status is what the API says of a plugin. It is declared apart from the
// host's own type, so that a renamed field fails a test.
type Status struct {
	Name, Version, State string
	PID                  int
	Digest               string
	Pinned               bool
	Error, Progress      string
	Incoming             string
	Candidate            *Candidate
	Pin                  struct{ Reason, By string }
	Warnings             []string
	Shadowed             []string
	ProbationUntil       time.Time `json:"probation_until"`
	History              []struct{ Version, Digest string }
}

// Stack returns the versions that a rollback can reach, newest first.
func (s Status) Stack() (versions []string) {
	for _, past := range s.History {
		versions = append(versions, past.Version)
	}
	return versions
}

// Status returns a plugin's status, which is zero if the host does not know it.
func (h *Host) Status(name string) (status Status) {
	h.t.Helper()
	if reply := h.Do("GET", "/v1/plugins/"+name, nil); reply.Status != http.StatusNotFound {
		reply.Decode(&status)
	}
	return status
}

// Await waits until a plugin's status is as described, and returns it.
func (h *Host) Await(name, description string, holds func(Status) bool) (status Status) {
	h.t.Helper()
	if !poll(func() bool { status = h.Status(name); return holds(status) }) {
		h.t.Fatalf("gave up waiting until %s %s; it is %+v", name, description, status)
	}
	return status
}

// Settle has the host act on all that it has seen of calls, crashes and files,
// and returns the status of an enabled plugin once no change of it is due or
// under way. A version of it that failed to start is tried again.
//
// Settle does not wait for file events. To show that an edit changes nothing,
// follow it with an edit of the same plugin's config, and wait for that first.
func (h *Host) Settle(name string) Status {
	h.t.Helper()
	h.Do("POST", "/v1/plugins/"+name+"/enable", nil).OK() // it answers only once the plugin has settled
	return h.Status(name)
}

// Stays expects this version of a plugin to be the one that serves after Settle.
func (h *Host) Stays(name, version string) Status {
	h.t.Helper()
	status := h.Settle(name)
	Equal(h.t, "the version of "+name, status.Version, version)
	return status
}

// Serving waits until this version of a plugin is active, with no error.
func (h *Host) Serving(name, version string) Status {
	h.t.Helper()
	return h.Await(name, "serves "+version, func(s Status) bool {
		return s.State == "active" && s.Version == version && s.Error == ""
	})
}

// InState waits until a plugin is in a state.
func (h *Host) InState(name, state string) Status {
	h.t.Helper()
	return h.Await(name, "is "+state, func(s Status) bool { return s.State == state })
}

// Refused waits until a plugin is active beside an error with all these parts.
func (h *Host) Refused(name string, parts ...string) Status {
	h.t.Helper()
	return h.Await(name, fmt.Sprintf("serves beside an error with %q", parts), func(s Status) bool {
		return s.State == "active" && s.Error != "" && containsAll(s.Error, parts)
	})
}

// Configured waits until a probe's calls see a value in its config, and the host shows
// it. That comes a moment later, since the plugin has to accept it first.
func (h *Host) Configured(name, key string, value any) (info Info) {
	h.t.Helper()
	h.Until(fmt.Sprintf("%s has %s = %v", name, key, value), func() bool {
		info = h.Info(name)
		return fmt.Sprint(info.Config[key]) == fmt.Sprint(value)
	})
	h.Until(fmt.Sprintf("the host shows %s of %s", key, name), func() bool {
		var shown M
		h.Do("GET", "/v1/plugins/"+name+"/config", nil).Decode(&shown)
		return fmt.Sprint(shown[key]) == fmt.Sprint(value) || shown[key] == "[redacted]"
	})
	return info
}

// Transition is an entry of the journal.
type Transition struct{ Plugin, Version, State, Reason string }

// Journal returns a plugin's transitions, oldest first.
func (h *Host) Journal(name string) (transitions []Transition) {
	h.t.Helper()
	var journal struct{ Entries []Transition }
	h.Do("GET", "/v1/journal", nil).Decode(&journal)
	for _, entry := range journal.Entries {
		if entry.Plugin == name {
			transitions = append(transitions, entry)
		}
	}
	return transitions
}

// States returns the states in a plugin's journal, joined by spaces.
func (h *Host) States(name string) string {
	h.t.Helper()
	var states []string
	for _, transition := range h.Journal(name) {
		states = append(states, transition.State)
	}
	return strings.Join(states, " ")
}
