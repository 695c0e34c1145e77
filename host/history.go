package host

import (
	"context"
	"iter"

	"github.com/plughost/plughost/hotreload"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/wire"
)

// A History keeps the journal and a record of each call, beyond the life of a host.
// The plughost program has one in SQLite. It must be safe for concurrent use.
type History interface {
	// Open is called once the host has locked its state folder, and Close before it
	// lets the folder go. An error of Open keeps the host from starting.
	Open(stateDir string) error
	Close() error

	// AddEntry and AddCall must not block. They set the Time, and an entry's Place.
	AddEntry(inspect.JournalEntry)
	AddCall(inspect.CallRecord)
	// BeginCall returns once the record of an approved call is on disk, or cannot be.
	// The call then runs, and AddCall replaces the record by one of the same ID.
	BeginCall(context.Context, inspect.CallRecord)

	Entries(context.Context, inspect.JournalQuery) (inspect.JournalPage, error)
	// Follow yields this host's entries after a place, until ctx ends. It works after Close too.
	Follow(ctx context.Context, place int64) iter.Seq[inspect.JournalEntry]
	Calls(context.Context, inspect.CallQuery) (inspect.CallPage, error)
	// Summary pays no heed to the query's paging.
	Summary(context.Context, inspect.CallQuery) (inspect.CallSummary, error)
	// Err says why nothing can be recorded at present, or is nil.
	Err() error
}

// A SharedHistory is a History that shows other hosts too.
type SharedHistory interface {
	History
	// FollowAll does the work of [Host.FollowJournal]. For as long as it cannot
	// follow the other hosts it goes on with this one, after an entry that says so.
	FollowAll(context.Context, inspect.JournalQuery) iter.Seq[inspect.JournalEntry]
}

// A journal is the part of a History that every host has.
type journal interface {
	AddEntry(inspect.JournalEntry)
	Entries(context.Context, inspect.JournalQuery) (inspect.JournalPage, error)
	Follow(ctx context.Context, place int64) iter.Seq[inspect.JournalEntry]
}

// keepHistory returns the consumer that fills a history, which may be nil.
func (h *Host) keepHistory(history History) *observe.Recorder {
	if h.history, h.journal = history, history; history == nil {
		h.journal = observe.NewJournal(0)
	}
	return &observe.Recorder{Journal: h.journal, Calls: history, Redact: func(text string) string { return h.Redacted(text) }}
}

// OnBehalfOf returns a context under which the journal credits a reload, a rollback,
// an edit of a config, or the enabling or disabling of a plugin to the caller of this name.
func OnBehalfOf(ctx context.Context, caller string) context.Context {
	return hotreload.WithCaller(ctx, caller)
}

// Note adds to the journal what a caller has done about a plugin, where that is no change of its
// state. The outcome is "installed", "approved" or "denied". [OnBehalfOf] names the caller.
func (h *Host) Note(ctx context.Context, plugin, outcome, reason string) {
	entry := JournalEntry{Plugin: plugin, State: string(inspect.Starting), Reason: h.Redacted(reason), By: hotreload.CallerOf(ctx), Outcome: outcome}
	if status, err := h.reconciler.Plugin(plugin); err == nil {
		entry.Version, entry.State = status.Version, string(status.State)
	}
	h.journal.AddEntry(entry)
}

// Journal yields the latest 10,000 entries, oldest first.
func (h *Host) Journal(ctx context.Context, options FeedOptions) iter.Seq[JournalEntry] {
	return h.readJournal(ctx, inspect.JournalQuery{Plugin: options.Plugin}, options.Follow)
}

// SearchJournal returns a page of the journal. Without [Options.History] that has the latest 10,000 entries.
func (h *Host) SearchJournal(ctx context.Context, query inspect.JournalQuery) (inspect.JournalPage, error) {
	return h.journal.Entries(ctx, query)
}

// FollowJournal yields the newest page of what a query selects, and then each new
// entry that it selects, until ctx ends or the host is closed.
func (h *Host) FollowJournal(ctx context.Context, query inspect.JournalQuery) iter.Seq[JournalEntry] {
	return h.readJournal(ctx, query, true)
}

func (h *Host) readJournal(ctx context.Context, query inspect.JournalQuery, follow bool) iter.Seq[JournalEntry] {
	query.Newest = true
	return untilClosed(ctx, h, func(ctx context.Context) iter.Seq[JournalEntry] {
		if shared, ok := h.history.(SharedHistory); ok && follow {
			return shared.FollowAll(ctx, query)
		}
		return func(yield func(JournalEntry) bool) {
			place := query.After
			page, _ := h.journal.Entries(context.WithoutCancel(ctx), query) // if that fails, Follow still has this host's
			for _, entry := range page.Entries {
				if place = entry.Place; !yield(entry) {
					return
				}
			}
			if !follow {
				return
			}
			for entry := range h.journal.Follow(ctx, place) {
				if query.Has(entry) && !yield(entry) {
					return
				}
			}
		}
	})
}

// Calls returns a page of the records of calls. Without [Options.History] it fails with NotFound.
func (h *Host) Calls(ctx context.Context, query inspect.CallQuery) (inspect.CallPage, error) {
	if h.history == nil {
		return inspect.CallPage{}, noHistory()
	}
	return h.history.Calls(ctx, query)
}

// CallSummary counts the calls that [Host.Calls] would list on all its pages.
func (h *Host) CallSummary(ctx context.Context, query inspect.CallQuery) (inspect.CallSummary, error) {
	if h.history == nil {
		return inspect.CallSummary{}, noHistory()
	}
	return h.history.Summary(ctx, query)
}

func noHistory() error {
	return wire.Errorf(NotFound, "this host keeps no records of calls: the program that embeds it has set no host.Options.History")
}

// HistoryErr says why [Options.History] cannot record at present, or returns nil.
func (h *Host) HistoryErr() error {
	if h.history == nil {
		return nil
	}
	return h.history.Err()
}
