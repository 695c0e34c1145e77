package history

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plughost/plughost/inspect"
)

func TestWhatIsOlderThanKeepLeavesTheFiles(t *testing.T) {
	t.Parallel()
	f, calls := open(t, t.TempDir()), mixed(2*packSize+300)
	f.AddEntry(inspect.JournalEntry{Reason: "news"})
	// The limit falls into an hour without calls, and into the second pack.
	const kept = packSize - 500
	for i := range len(calls) - kept {
		calls[i].Time = calls[i].Time.Add(-2 * time.Hour)
	}
	f.put(calls)
	f.must(f.inTurn(t.Context(), func() error {
		return f.db.addEntries([]inspect.JournalEntry{{Place: 1, Time: calls[0].Time, Reason: "old hat"}})
	}))
	f.Configure(Limits{Keep: 2 * time.Hour, MaxSize: 1 << 30})
	f.equal("the calls that are shown", f.count(), kept)
	f.until("the others are gone", func() bool { return !f.filesHold(calls[packSize+100].ID) && !f.filesHold("old hat") })
	f.Configure(roomy())
	f.equal("the calls", f.all(inspect.CallQuery{}), calls[len(calls)-kept:])
	f.equal("the journal", f.reasons(inspect.JournalQuery{}), []string{"news"})
}

// bulky makes calls large, so that few fill the room.
func bulky(calls []inspect.CallRecord) []inspect.CallRecord {
	for i := range calls {
		calls[i].Tool = strings.Repeat("x", 250)
	}
	return calls
}

func TestAFloodOfCallsStaysWithinTheSizeAndSparesTheJournal(t *testing.T) {
	t.Parallel()
	f, calls := open(t, t.TempDir()), bulky(mixed(26_000))
	f.AddEntry(inspect.JournalEntry{Reason: "it was rolled back"})
	f.put(calls[:14_000])
	f.equal("the files are too large", f.size() > LeastSize, true)
	f.Configure(Limits{Keep: roomy().Keep, MaxSize: LeastSize})
	f.until("they have shrunk", func() bool { return f.size() <= LeastSize })
	for batch := range slices.Chunk(calls[14_000:], maxBatch) {
		if f.put(batch); f.size() > LeastSize {
			t.Fatalf("the files have %d bytes", f.size())
		}
	}
	left := f.all(inspect.CallQuery{})
	f.equal("too few are left", len(left) < packSize, false)
	f.equal("the calls", left, calls[len(calls)-len(left):])
	f.equal("the journal", f.reasons(inspect.JournalQuery{}), []string{"it was rolled back"})

	for range 20 {
		for range 50 {
			f.AddEntry(inspect.JournalEntry{Reason: strings.Repeat("crash ", 1000)})
		}
		f.settle()
	}
	f.equal("a flood of entries fits", f.size() <= LeastSize, true)
	f.equal("and leaves entries and calls", len(f.reasons(inspect.JournalQuery{})) >= 50 && f.count() > 0, true)
}
