package history

import (
	"fmt"
	"slices"
	"testing"

	"github.com/plughost/plughost/inspect"
)

func TestTheJournalIsSearchedOnDiskAsInMemory(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		entries := []inspect.JournalEntry{
			{Plugin: "crm", Version: "2.0.0", State: "active", Reason: "ÜBER 100% full", By: "Pat", Outcome: "rolled_back"},
			{Plugin: "mail", State: "stopping", Reason: "exit status 1\nKeyError: 'a_b'", Outcome: "crashed"},
			{Plugin: "crm", State: "failed", Reason: "100 aXb"},
		}
		for _, e := range entries {
			f.AddEntry(e)
		}
		f = f.reopen()
		if f.fleet == nil {
			f.turn <- struct{}{} // so that the same ones also wait in memory
			defer func() { <-f.turn }()
		}
		for _, e := range entries {
			f.AddEntry(e)
		}
		for at, queries := range [][]inspect.JournalQuery{
			{{Search: "über"}, {Search: "0%"}, {Search: "pat  2.0.0"}, {Plugin: "crm", Outcomes: []string{"crashed", "rolled_back"}}},
			{{Search: "a_b"}, {Search: "keyerror"}, {Plugin: "mail"}, {Search: "crashed"}},
		} {
			for _, q := range queries {
				f.equal(fmt.Sprint(q), f.reasons(q), []string{entries[at].Reason, entries[at].Reason})
			}
		}
		var paged []string
		for q := (inspect.JournalQuery{Paging: inspect.Paging{Limit: 2, Newest: true}}); len(paged) == 0 || q.Before != 0; {
			page, err := f.Entries(t.Context(), q)
			f.must(err)
			paged, q.Before = append(f.reasons(q), paged...), page.Previous
		}
		f.equal("the pages", paged, slices.Repeat([]string{entries[0].Reason, entries[1].Reason, entries[2].Reason}, 2))
	})
}

func TestRestartsDoNotBuryWhatMatters(t *testing.T) {
	t.Parallel()
	f := open(t, t.TempDir())
	f.AddEntry(inspect.JournalEntry{Reason: "it was rolled back"})
	for range 2 {
		for range routineKept {
			f.AddEntry(inspect.JournalEntry{Reason: "first load", Routine: true})
		}
		f = f.reopen()
	}
	f.AddEntry(inspect.JournalEntry{Reason: "first load", Routine: true})
	f.settle()
	reasons := f.reasons(inspect.JournalQuery{})
	f.equal("the first entry", reasons[0], "it was rolled back")
	f.equal("the entries", len(reasons), 1+routineKept+1)
}
