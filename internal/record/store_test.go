package record_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/plughost/plughost/internal/record"
	"github.com/plughost/plughost/testdata/statetest"
)

func records(t *testing.T, s *statetest.Folder) []record.Record {
	t.Helper()
	records, damaged := s.Records.List()
	if len(damaged) > 0 {
		t.Fatal(damaged)
	}
	return records
}

func TestRecordOutlivesTheStore(t *testing.T) {
	state := json.RawMessage(`{"n":9007199254740993,"s":"<é>"}`)
	past := record.Version{
		Digest: strings.Repeat("a", 64), Version: "1.0.0", Time: time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC), Proven: true,
		Config: []byte("\xff\xfe{\x00}\x00"), State: record.NewState(state, "0.9.0"),
	}
	want := record.Record{
		Name: "a", Revision: 7, Dir: "/plugins/größe", Current: &past, Stack: []record.Version{past}, Pending: past.Digest, Disabled: true,
		Pin: &record.Pin{Files: map[string]string{"plugin.py": "f:1"}, ConfigSum: "2"},
	}
	s := statetest.Open(t, t.TempDir())
	statetest.Must(t, s.Records.Save(want))
	got := records(t, statetest.Reopen(t, s))
	for _, version := range got[0].Versions() {
		wantState(t, version.State, state, "0.9.0")
		version.State = past.State
	}
	if !reflect.DeepEqual(got, []record.Record{want}) {
		t.Errorf("got %+v", got)
	}
}

func TestEveryNameHasItsOwnRecordAndData(t *testing.T) {
	s := statetest.Open(t, t.TempDir())
	all := []string{"a", "A", "+a", "a.json", ".", "..", "../a", "", "größe", strings.Repeat("N", 300)}
	seen := map[string]bool{}
	for _, name := range all {
		statetest.Must(t, s.Records.Save(record.Record{Name: name, Revision: 1}))
		dir, err := s.Dir.DataDir(name)
		statetest.Must(t, err)
		if seen[strings.ToLower(dir)] || filepath.Dir(dir) != s.Dir.Path()+"/data" {
			t.Errorf("%q has the data folder %s", name, dir)
		}
		seen[strings.ToLower(dir)] = true
	}
	if got := records(t, s); len(got) != len(all) {
		t.Errorf("got %+v", got)
	}
}

func TestDamagedRecordIsSetAsideAndReported(t *testing.T) {
	for _, text := range []string{"", "\x00\x00\x00", `{"name": "a", "curr`, "null", `{"name": "b"}`, `{"name": "a", "pending": "../x"}`} {
		s := statetest.Open(t, t.TempDir())
		digest := statetest.Put(t, s, statetest.Version(t, "code", "package"))
		statetest.Must(t, s.Records.Save(statetest.Serving("a", 1, digest)))
		statetest.Must(t, s.Records.Save(record.Record{Name: "b", Revision: 1}))
		statetest.Write(t, s.Dir.Path()+"/records/a.json", text)

		for range 2 {
			s = statetest.Reopen(t, s)
			statetest.Must(t, s.Sweep())
			got, damaged := s.Records.List()
			if len(got) != 1 || got[0].Name != "b" || len(damaged) != 1 {
				t.Fatalf("%q: got %+v, %v", text, got, damaged)
			}
			statetest.WantError(t, damaged[0], "a.json", s.Dir.Path()+"/damaged/a-")
		}
		aside := filepath.Join(s.Dir.Path(), "damaged", statetest.Names(t, s.Dir.Path()+"/damaged")[0])
		statetest.WantText(t, aside+"/record.json", text)
		statetest.WantStored(t, s, digest)

		statetest.Must(t, os.RemoveAll(aside))
		records(t, s)
		statetest.Must(t, s.Sweep())
		statetest.WantStored(t, s)
	}
}

func BenchmarkSave(b *testing.B) {
	s, saved := statetest.Open(b, b.TempDir()), statetest.Serving("a", 0, strings.Repeat("a", 64))
	for b.Loop() {
		saved.Revision++
		statetest.Must(b, s.Records.Save(saved))
	}
}

func get(t *testing.T, s *statetest.Folder, name string) record.Record {
	t.Helper()
	saved, err := s.Records.Get(name)
	statetest.Must(t, err)
	return saved
}

func TestOlderRevisionNeverOverwritesANewer(t *testing.T) {
	s := statetest.Open(t, t.TempDir())
	var saves sync.WaitGroup
	for revision := uint64(8); revision > 0; revision-- {
		saves.Go(func() {
			if err := s.Records.Save(record.Record{Name: "a", Revision: revision}); err != nil && !errors.Is(err, record.ErrStale) {
				t.Error(err)
			}
		})
	}
	saves.Wait()
	s = statetest.Reopen(t, s)
	if err := s.Records.Save(record.Record{Name: "a", Revision: 8, Disabled: true}); !errors.Is(err, record.ErrStale) {
		t.Errorf("the same revision again: got %v", err)
	}
	if got := get(t, s, "a"); got.Revision != 8 || got.Disabled {
		t.Errorf("got %+v", got)
	}
}

func TestRecordCanBeSavedAgainWhateverBecameOfItsFile(t *testing.T) {
	for _, text := range []string{`{"name": "a"}`, "damaged"} {
		s := statetest.Open(t, t.TempDir())
		statetest.Must(t, s.Records.Save(record.Record{Name: "a", Revision: 5}))
		statetest.Write(t, s.Dir.Path("records", "a.json"), text)
		got, err := s.Records.Get("a")
		if got.Name != "a" || (err != nil) != (text == "damaged") {
			t.Fatalf("%q: got %+v, %v", text, got, err)
		}
		got.Revision++
		statetest.Must(t, s.Records.Save(got))
	}
}

func TestFailedSaveKeepsTheVersionsOfBothRecords(t *testing.T) {
	s := statetest.Open(t, t.TempDir())
	old, next := statetest.Put(t, s, statetest.Version(t, "1", "")), statetest.Put(t, s, statetest.Version(t, "2", ""))
	records(t, s)
	statetest.Must(t, s.Records.Save(statetest.Serving("a", 1, old)))
	statetest.Must(t, os.Remove(s.Dir.Temp()))
	statetest.WantError(t, s.Records.Save(statetest.Serving("a", 2, next)), `save the record of "a"`)
	statetest.Must(t, os.Mkdir(s.Dir.Temp(), 0o700))
	statetest.Must(t, s.Sweep())
	statetest.WantStored(t, s, old, next)

	statetest.Must(t, s.Records.Save(statetest.Serving("a", 2, next)))
	statetest.Must(t, s.Sweep())
	statetest.WantStored(t, s, next)
}
