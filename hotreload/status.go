package hotreload

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/plughost/plughost/depgraph"
	"github.com/plughost/plughost/manifest"
	"github.com/plughost/plughost/registry"
)

// Status is what the host knows of one plugin. It holds no secret.
type Status struct {
	Name string `json:"name"`
	// Version is the one that serves or, if none does, the one that would.
	Version string `json:"version"`
	State   State  `json:"state"`
	// Reason says why the state was entered.
	Reason string `json:"reason,omitempty"`
	// Error says why the plugin does not serve, or why its last change was refused.
	Error string `json:"error,omitempty"`
	// LastCrash says how its process last ended unasked, with its last output.
	LastCrash string `json:"last_crash,omitempty"`
	// Progress says what a slow step is doing.
	Progress string `json:"progress,omitempty"`
	// Pinned says that a rollback keeps what the folder holds from being loaded.
	Pinned         bool      `json:"pinned"`
	ProbationUntil time.Time `json:"probation_until,omitzero"`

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

	Counts Counts           `json:"counts"`
	Usage  []registry.Usage `json:"usage"`
	// History lists what a rollback can restore, newest first.
	History []PastVersion `json:"history"`
}

// Counts cover all versions of a plugin since the host started.
type Counts struct {
	Calls   int64 `json:"calls"`
	Faults  int64 `json:"faults"`
	Running int64 `json:"running"`
	// Reloads counts the changes that took effect.
	Reloads int64 `json:"reloads"`
	Crashes int64 `json:"crashes"`
	// Outcomes counts changes as "replaced", "reconfigured", "rolled_back" or "refused".
	Outcomes map[string]int64   `json:"-"`
	Drains   registry.Histogram `json:"-"`
}

// PastVersion is a version that was replaced.
type PastVersion struct {
	Version string `json:"version"`
	Digest  string `json:"digest"`
	// Time is when it began to serve.
	Time time.Time `json:"time"`
	// Proven says that it served a whole probation period.
	Proven bool `json:"proven"`
}

const (
	outcomeReplaced     = "replaced"
	outcomeReconfigured = "reconfigured"
	outcomeRolledBack   = "rolled_back"
	outcomeRefused      = "refused"
)

// tally counts what has happened to a name. Only drains may be used without the lock.
type tally struct {
	crashes  int64
	outcomes map[string]int64
	drains   registry.Stopwatch
}

func (t *tally) count(outcome string) {
	if t.outcomes == nil {
		t.outcomes = map[string]int64{}
	}
	t.outcomes[outcome]++
}

// Plugins returns every plugin in load order.
func (r *Reconciler) Plugins() []Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	var nodes []depgraph.Node
	for name, e := range r.entries {
		if !e.listed() {
			continue
		}
		node := depgraph.Node{Name: name}
		if m := e.manifest(); m != nil {
			node = m.Node()
		}
		nodes = append(nodes, node)
	}
	plugins := make([]Status, 0, len(nodes))
	for _, name := range depgraph.Order(nodes) {
		plugins = append(plugins, r.statusLocked(r.entries[name]))
	}
	return plugins
}

// Plugin returns one plugin.
func (r *Reconciler) Plugin(name string) (Status, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e, err := r.findLocked(name)
	if err != nil {
		return Status{}, err
	}
	return r.statusLocked(e), nil
}

func (r *Reconciler) statusLocked(e *entry) Status {
	text := func(err error) string {
		if err == nil {
			return ""
		}
		return r.registry.Scrub(err.Error())
	}
	s := Status{
		Name: e.name, State: e.label.state, Reason: r.registry.Scrub(e.label.reason),
		Error: text(e.problem()), LastCrash: text(e.lastCrash), Pinned: e.pinned(), Dir: e.dir(),
		Dependencies: map[string]string{}, OptionalDependencies: map[string]string{},
		Events: []string{}, Tools: []string{}, Reads: []string{}, Writes: []string{},
		Counts: r.countsLocked(e), Usage: []registry.Usage{}, History: []PastVersion{},
	}
	if m := e.manifest(); m != nil {
		s.describe(m)
	}
	if rel := e.inForce(); rel != nil {
		s.Digest = rel.digest
	}
	if e.unit != nil {
		s.describeUse(e.unit.Usage())
	}
	if e.running != nil {
		s.PID, s.Confinement = e.running.PID, e.running.Confinement
		if time.Now().Before(e.probationUntil) {
			s.ProbationUntil = e.probationUntil
		}
	}
	if e.move != nil {
		s.Progress = e.move.progress
	}
	if e.claim != nil {
		s.Shadowed = slices.Clone(e.claim.Shadowed)
		if e.code != nil {
			s.Shadowed = append(s.Shadowed, e.claim.Dir)
		}
	}
	for _, past := range e.record.Stack {
		if e.code == nil {
			s.History = append(s.History, PastVersion{past.Version, past.Digest, past.Time, past.Proven})
		}
	}
	return s
}

func (s *Status) describe(m *manifest.Manifest) {
	s.Version, s.Description, s.Category, s.ConfigSchema = m.Version.String(), m.Description, m.Category, m.ConfigSchema
	s.Reads, s.Writes = append(s.Reads, m.Reads...), append(s.Writes, m.Writes...)
	for _, need := range m.Needs {
		if need.Optional {
			s.OptionalDependencies[need.Name] = need.Range.String()
		} else {
			s.Dependencies[need.Name] = need.Range.String()
		}
	}
	for _, event := range m.Events {
		s.Events = append(s.Events, event.Name)
	}
	for _, tool := range m.Tools {
		s.Tools = append(s.Tools, tool.Name)
	}
}

// describeUse lists the tools again, as a plugin may have declared more.
func (s *Status) describeUse(usage []registry.Usage) {
	s.Usage, s.Tools = usage, s.Tools[:0]
	for _, use := range usage {
		if use.Kind == "tool" {
			s.Tools = append(s.Tools, use.Name)
		}
	}
}

func (r *Reconciler) countsLocked(e *entry) Counts {
	outcomes := e.tally.outcomes
	c := Counts{
		Reloads: outcomes[outcomeReplaced] + outcomes[outcomeReconfigured] + outcomes[outcomeRolledBack],
		Crashes: e.tally.crashes, Outcomes: maps.Clone(outcomes), Drains: e.tally.drains.Histogram(),
	}
	c.Calls, c.Faults = r.registry.Counts(e.name)
	if e.running != nil {
		c.Running = e.running.unit.RunningCalls()
	}
	for _, old := range e.leaving {
		c.Running += old.unit.RunningCalls()
	}
	return c
}
