package observe

import (
	"context"
	"iter"
	"time"

	"github.com/plughost/plughost/inspect"
)

const journalLength = 10_000

// Journal is the Consumer that keeps the latest transitions.
type Journal struct{ entries feed[inspect.JournalEntry] }

func NewJournal() *Journal { return &Journal{feed[inspect.JournalEntry]{capacity: journalLength}} }

func (*Journal) Call(Call)     {}
func (*Journal) Hook(Run)      {}
func (*Journal) Forget(string) {}

func (j *Journal) Transition(t Transition) {
	j.entries.add(inspect.JournalEntry{Time: time.Now(), Plugin: t.Plugin, Version: t.Version, State: string(t.State), Reason: t.Reason})
}

// Read yields the entries of one plugin, or of all if plugin is empty, oldest
// first. With follow it waits for more until ctx ends.
func (j *Journal) Read(ctx context.Context, plugin string, follow bool) iter.Seq[inspect.JournalEntry] {
	return func(yield func(inspect.JournalEntry) bool) {
		for entry := range j.entries.read(ctx, follow) {
			if (plugin == "" || entry.Plugin == plugin) && !yield(entry) {
				return
			}
		}
	}
}
