package registry

import (
	"context"
	"iter"
	"time"

	"github.com/rs/zerolog"

	"github.com/plughost/plughost/inspect"
)

const journalLength = 10_000

// Record adds an entry to the journal, and to the host's log at the given level.
func (r *Registry) Record(level zerolog.Level, entry inspect.JournalEntry) {
	entry.Time, entry.Reason = time.Now(), r.Scrub(entry.Reason)
	r.journal.Add(entry)
	r.Logger().WithLevel(level).Str("plugin", entry.Plugin).Str("version", entry.Version).
		Str("state", entry.State).Str("reason", entry.Reason).Msg("transition")
}

// Journal yields the entries of one plugin, or of all if plugin is empty,
// oldest first. With follow it waits for more until ctx ends.
func (r *Registry) Journal(ctx context.Context, plugin string, follow bool) iter.Seq[inspect.JournalEntry] {
	return func(yield func(inspect.JournalEntry) bool) {
		for entry := range r.journal.Read(ctx, follow) {
			if (plugin == "" || entry.Plugin == plugin) && !yield(entry) {
				return
			}
		}
	}
}
