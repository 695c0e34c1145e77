package inspect

import "time"

// SilentAfter is how long a host may go without a report before nobody waits for it.
const SilentAfter = 10 * time.Second

// Host is what one host of a fleet has last said of itself.
type Host struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Self marks the host that gives the list.
	Self    bool      `json:"self"`
	Started time.Time `json:"started"`
	Seen    time.Time `json:"seen"`
	// Silent says that it has died, or is cut off from the database.
	Silent   bool `json:"silent"`
	Ready    bool `json:"ready"`
	Stopping bool `json:"stopping"`
	// Revision is the last of the fleet's changes that it has taken in.
	Revision int64 `json:"revision"`
	// Lagging says that it does not serve all that the fleet has agreed on, and Reason why.
	Lagging bool         `json:"lagging"`
	Reason  string       `json:"reason,omitempty"`
	Plugins []HostPlugin `json:"plugins"`
	// Rollouts are those in its settings.
	Rollouts map[string]Rollout `json:"rollouts,omitempty"`
}

// HostPlugin is one plugin on one host.
type HostPlugin struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Digest  string `json:"digest"`
	State   State  `json:"state"`
	// Deployed is false for a plugin that is the host's own.
	Deployed bool `json:"deployed"`
	Pinned   bool `json:"pinned"`
	// Lagging says that it is deployed, and is not as the fleet wants it.
	Lagging bool `json:"lagging"`
	// Changing says that the host is at work on it.
	Changing bool   `json:"changing"`
	Progress string `json:"progress,omitempty"`
	Error    string `json:"error,omitempty"`
	// Candidate is the version that runs there beside this one, if one does.
	Candidate string `json:"candidate,omitempty"`
	// SetAside lists the plugin's own files that gave way to those of a forced deployment.
	SetAside string `json:"set_aside,omitempty"`
}

// Progress is how far one host has got with one plugin of a deployment.
type Progress struct {
	Host    string `json:"host"`
	Plugin  string `json:"plugin"`
	Version string `json:"version"`
	Stage   Stage  `json:"stage"`
	// Detail is what the host is doing, what it has set aside, or why the version does not serve there.
	Detail string `json:"detail,omitempty"`
}

// Stage is where a deployment is on one host.
type Stage string

// The stages. The last four are final.
const (
	Proving     Stage = "proving" // no other host knows of it yet
	Proved      Stage = "proved"
	Following   Stage = "following"
	RollingOut  Stage = "candidate" // of the whole fleet; Detail has the rollout's stage and reason
	Serving     Stage = "serving"   // or it is lazy, and will at its first call
	SwitchedOff Stage = "disabled"
	Stuck       Stage = "stuck"  // it did not load, and what served there serves on
	Unheard     Stage = "silent" // it follows once it is back
)

// Deployment is what has come of a deployment that the fleet has taken.
type Deployment struct {
	Plugins []DeployedPlugin `json:"plugins"`
	// Hosts has the final stage of each plugin on each host.
	Hosts []Progress `json:"hosts"`
}

// DeployedPlugin is one plugin of a deployment.
type DeployedPlugin struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Digest  string `json:"digest"`
	// Unchanged says that the fleet had this version and config already.
	Unchanged bool `json:"unchanged"`
	// Candidate is set if the version does not serve yet, because it is being rolled out.
	Candidate *Candidate `json:"candidate,omitempty"`
	// Notes say what became of settings that were edited through a host, and the like.
	Notes []string `json:"notes,omitempty"`
}
