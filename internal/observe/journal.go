package observe

import (
	"context"
	"iter"
	"sync"
	"time"

	"github.com/plughost/plughost/inspect"
)

const journalLength = 10_000

// Journal keeps the latest entries in memory.
type Journal struct {
	start   int64      // the place before that of the first entry
	adding  sync.Mutex // keeps places and times in order
	added   int64
	entries feed[inspect.JournalEntry]
}

// NewJournal returns a Journal whose entries have the places after start.
func NewJournal(start int64) *Journal {
	return &Journal{start: start, entries: feed[inspect.JournalEntry]{capacity: journalLength}}
}

// AddEntry gives an entry its place and its time, and keeps it.
func (j *Journal) AddEntry(e inspect.JournalEntry) {
	j.adding.Lock()
	defer j.adding.Unlock()
	j.added++
	e.Place, e.Time = j.start+j.added, time.Now().Truncate(time.Microsecond)
	j.entries.add(e)
}

// After returns the entries after a place, oldest first.
func (j *Journal) After(place int64) []inspect.JournalEntry {
	entries, _, _ := j.entries.since(int(max(place-j.start, 0)))
	return entries
}

func (j *Journal) Entries(_ context.Context, q inspect.JournalQuery) (found inspect.JournalPage, _ error) {
	page := NewPage[inspect.JournalEntry](q.Paging)
	for _, e := range InOrder(j.After(q.After), q.Newest) {
		if q.Has(e) && !page.Offer(e.Place, e) {
			break
		}
	}
	found.Entries, found.Cursors = page.End()
	return found, nil
}

// Follow yields the entries after a place, and waits for more until ctx ends.
func (j *Journal) Follow(ctx context.Context, place int64) iter.Seq[inspect.JournalEntry] {
	return func(yield func(inspect.JournalEntry) bool) {
		for e := range j.entries.read(ctx, true) {
			if e.Place > place && !yield(e) {
				return
			}
		}
	}
}
