package redact

import (
	"errors"
	"strings"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wire"
)

// Status returns what may be shown of a status to whoever is no admin: what the
// manifest declares, and the host's own states and counts. The text of an error may
// quote a call, a log or a file, so withheld takes its place.
//
// It copies the fields that are allowed, so a new one is private until it is added here.
func Status(p inspect.Status, withheld string) inspect.Status {
	open := inspect.Status{
		Name: p.Name, Version: p.Version, State: p.State, Incoming: p.Incoming, Pinned: p.Pinned, ProbationUntil: p.ProbationUntil, RetryAt: p.RetryAt,
		Rollout: p.Rollout, Deployed: p.Deployed, Guard: p.Guard, Required: p.Required, Refusing: p.Refusing,
		PID: p.PID, Confinement: p.Confinement, Digest: p.Digest, Dir: p.Dir, Shadowed: p.Shadowed,
		Description: p.Description, Category: p.Category, Dependencies: p.Dependencies, OptionalDependencies: p.OptionalDependencies,
		Events: p.Events, Tools: p.Tools, Reads: p.Reads, Writes: p.Writes,
		Counts: p.Counts, Usage: p.Usage, History: make([]inspect.PastVersion, len(p.History)),
	}
	for i, past := range p.History {
		open.History[i] = inspect.PastVersion{
			Version: past.Version, Digest: past.Digest, Time: past.Time, Proven: past.Proven, Obstacle: Withhold(past.Obstacle, withheld),
		}
	}
	if c := p.Candidate; c != nil { // its differences quote calls
		open.Candidate = &inspect.Candidate{
			Version: c.Version, Digest: c.Digest, Stage: c.Stage, Share: c.Share, Reason: Withhold(c.Reason, withheld), Since: c.Since, Canary: c.Canary,
			Compared: c.Compared, Differences: []inspect.Difference{}, Old: c.Old, New: c.New,
		}
	}
	open.Error = Withhold(p.Error, withheld)
	return open
}

// Withhold returns withheld in place of text, and so keeps only the fact that there is one.
func Withhold(text, withheld string) string {
	if text == "" {
		return ""
	}
	return withheld
}

// OutputMark introduces, at the end of an error, the last lines that a process printed.
const OutputMark = "; its last output:\n"

// WithoutOutput returns err less a process's last output. That is part of the
// plugin's log and may tell of anyone's calls, so it is for admins alone.
func WithoutOutput(err error) error {
	failure, ok := errors.AsType[*wire.Error](err)
	if !ok || !strings.Contains(err.Error(), OutputMark) {
		return err
	}
	cut := *failure
	cut.Message, _, _ = strings.Cut(err.Error(), OutputMark)
	return &cut
}
