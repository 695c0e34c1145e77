package observe

import (
	"context"
	"strings"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wire"
)

// What the history keeps of a name that a caller made up, and of a reason.
const (
	maxMadeUpName = 128
	maxReason     = 16 << 10
)

// Recorder is the Consumer that turns what happens into what a history keeps.
type Recorder struct {
	Journal interface{ AddEntry(inspect.JournalEntry) }
	// Calls may be nil.
	Calls interface {
		AddCall(inspect.CallRecord)
		BeginCall(context.Context, inspect.CallRecord)
	}
	Redact func(string) string
}

func (*Recorder) Hook(Run)      {}
func (*Recorder) Forget(string) {}

func (r *Recorder) Transition(t Transition) {
	r.Journal.AddEntry(inspect.JournalEntry{
		Plugin: t.Plugin, Version: t.Version, State: string(t.State), Reason: shorten(t.Reason, maxReason),
		By: t.By, Outcome: string(t.Outcome), Routine: t.Routine,
	})
}

func (r *Recorder) Call(c Call) {
	if r.Calls != nil && (!isPlumbing(c.Kind) || c.Err != nil && c.Outcome != string(wire.NotFound)) {
		r.Calls.AddCall(r.record(c))
	}
}

// isPlumbing is true for the kinds that come by the dozen with each run or keystroke. Only their
// failures are of interest, and it is none that a plugin lacks such a handler.
func isPlumbing(kind string) bool {
	return kind == "can_handle" || kind == "slot" || kind == wire.Completion
}

func (r *Recorder) approved(ctx context.Context, c Call) {
	if r.Calls != nil {
		r.Calls.BeginCall(ctx, r.record(c))
	}
}

// Approved tells of a call that is about to run. It waits until that is on disk, or cannot be.
func (o *Observer) Approved(ctx context.Context, call Call) {
	for _, c := range o.consumers {
		if recorder, ok := c.(*Recorder); ok {
			recorder.approved(ctx, call)
		}
	}
}

func (r *Recorder) record(c Call) inspect.CallRecord {
	if c.Version == "" { // nothing was found, so the name may be anything, and be part of a large request
		c.Name = strings.Clone(shorten(r.Redact(c.Name), maxMadeUpName))
	}
	return inspect.CallRecord{
		ID: c.ID, Caller: c.Caller, Tool: c.Name, Kind: c.Kind, Source: c.Source, Version: c.Version,
		Outcome: c.Outcome, DurationMS: Milliseconds(c.Duration), ApprovedBy: c.ApprovedBy,
	}
}

// shorten returns text as any database takes it, and cut after about limit bytes.
func shorten(text string, limit int) string {
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
