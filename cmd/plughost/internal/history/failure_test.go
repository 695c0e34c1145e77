package history

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wire"
)

func TestALockDelaysRecordsAndLosesNone(t *testing.T) {
	t.Parallel()
	f := open(t, t.TempDir())
	f.settle()
	other := f.other(`BEGIN IMMEDIATE`)
	f.add(0, 10)
	f.AddEntry(inspect.JournalEntry{Plugin: "crm", Reason: "meanwhile"})
	f.until("it fails", func() bool { return f.Err() != nil })
	f.equal("the journal", f.reasons(inspect.JournalQuery{}), []string{"meanwhile"})
	f.equal("an approval is refused", errors.Is(f.AddApproval(t.Context(), approval("a", "{}")), wire.Unavailable), true)
	f.must(other.Close())
	f.gapSays("locked", "nothing is lost")
	f = f.reopen()
	f.gapSays()
	f.equal("the calls", f.count(), 10)
	f.equal("the journal", f.reasons(inspect.JournalQuery{Plugin: "crm"}), []string{"meanwhile"})
}

func TestAGapIsReportedByTheNextHost(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, FileName), 0o700); err != nil { // which not even root can open
		t.Fatal(err)
	}
	f := open(t, dir)
	f.add(0, maxWaiting+5)
	f.BeginCall(t.Context(), call(0))
	f.AddEntry(inspect.JournalEntry{Reason: "meanwhile"})
	_, err := f.Calls(t.Context(), inspect.CallQuery{})
	f.equal("calls are unavailable", errors.Is(err, wire.Unavailable), true)
	f.equal("the journal", f.reasons(inspect.JournalQuery{}), []string{"meanwhile"})
	f.must(f.Close())
	f.must(os.Remove(f.path()))
	f = open(t, dir)
	f.gapSays("calls not recorded: 50005", "entries not recorded: 1")
	f.reopen().gapSays()
}

func TestALostFileIsReplaced(t *testing.T) {
	t.Parallel()
	noise := bytes.Repeat([]byte("noise "), 100)
	overwrite := func(suffixes ...string) func(fixture) {
		return func(f fixture) {
			for _, suffix := range suffixes {
				f.must(os.WriteFile(f.path()+suffix, noise, 0o600))
			}
		}
	}
	garblePages := func(f fixture) {
		text, _ := os.ReadFile(f.path())
		copy(text[pageSize:], bytes.Repeat(noise, len(text)/len(noise)))
		f.must(os.WriteFile(f.path(), text, 0o600))
	}
	for name, row := range map[string]struct {
		harm    func(fixture)
		stopped bool
		gap     string
	}{
		"overwritten":            {overwrite(""), false, "set aside"},
		"all overwritten":        {overwrite("", logSuffix, indexSuffix), false, "set aside"},
		"deleted":                {func(f fixture) { f.must(os.Remove(f.path())) }, false, "deleted"},
		"overwritten before":     {overwrite(""), true, "not an SQLite database"},
		"pages garbled before":   {garblePages, true, "malformed"},
		"cut short before":       {func(f fixture) { f.must(os.Truncate(f.path(), 3*pageSize)) }, true, "malformed"},
		"a table dropped before": {func(f fixture) { f.must(f.other(`DROP TABLE running`).Close()) }, true, "no such table"},
	} {
		t.Run(name, func(t *testing.T) {
			f := open(t, t.TempDir())
			f.AddEntry(inspect.JournalEntry{Plugin: "crm", Reason: "earlier"})
			f.add(0, 10)
			if f.settle(); row.stopped {
				f.must(f.Close())
				row.harm(f)
				f = open(t, f.dir)
			} else {
				f.must(f.inTurn(t.Context(), func() error { row.harm(f); return nil }))
			}
			f.add(10, 13)
			f.gapSays(row.gap)
			f = f.reopen()
			f.equal("the calls since", f.count(), 3)
			f.equal("this host's entry is kept", f.reasons(inspect.JournalQuery{Plugin: "crm"}) != nil, !row.stopped)
			kept, _ := filepath.Glob(filepath.Join(f.dir, "damaged", "*.db"))
			f.equal("a file is set aside", len(kept) == 1, name != "deleted")
			if strings.Contains(name, "overwritten") {
				text, _ := os.ReadFile(kept[0])
				f.equal("it is as it was", bytes.Equal(text, noise), true)
			}
		})
	}
}

func TestADeletedLogLosesNothing(t *testing.T) {
	t.Parallel()
	f := open(t, t.TempDir())
	f.add(0, 10)
	f.settle()
	f.must(errors.Join(os.Remove(f.path()+logSuffix), os.Remove(f.path()+indexSuffix)))
	f.add(10, 13)
	f.equal("the calls", f.count(), 13)
	f.equal("after a restart", f.reopen().count(), 13)
}

func TestALongReaderCannotGrowTheFilesPastTheLimit(t *testing.T) {
	t.Parallel()
	f := open(t, t.TempDir())
	f.Configure(Limits{Keep: roomy().Keep, MaxSize: LeastSize})
	reader := f.other(`BEGIN; SELECT count(*) FROM calls`)
	for f.Err() == nil {
		f.AddEntry(inspect.JournalEntry{Reason: strings.Repeat("x", 16_000)})
		if f.catchUp(t.Context()); f.size() > LeastSize {
			t.Fatalf("the files have %d bytes", f.size())
		}
	}
	f.must(reader.Close())
	f.gapSays("another program reads")
}
