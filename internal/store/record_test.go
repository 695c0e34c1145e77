package store_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plughost/plughost/internal/store"
)

func serving(name, digest string) store.Record {
	return store.Record{Name: name, Current: &store.Version{Digest: digest}}
}

func records(t *testing.T, s *store.Store) []store.Record {
	t.Helper()
	records, damaged := s.Records()
	if len(damaged) > 0 {
		t.Fatal(damaged)
	}
	return records
}

func TestRecordOutlivesTheStore(t *testing.T) {
	past := store.Version{
		Digest: strings.Repeat("a", 64), Version: "1.0.0", Time: time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC), Proven: true,
		Config: []byte("\xff\xfe{\x00}\x00"), State: json.RawMessage(`{"n":9007199254740993,"s":"<é>"}`), StateVersion: "0.9.0",
	}
	want := store.Record{
		Name: "a", Dir: "/plugins/größe", Current: &past, Stack: []store.Version{past}, Pending: past.Digest, Disabled: true,
		Pin: &store.Pin{Files: map[string]string{"plugin.py": "f:1"}, ConfigSum: "2"},
	}
	s := open(t, t.TempDir())
	must(t, s.Save(want))
	if got := records(t, reopen(t, s)); !reflect.DeepEqual(got, []store.Record{want}) {
		t.Errorf("got %+v", got)
	}
}

func TestEveryNameHasItsOwnRecordAndData(t *testing.T) {
	s := open(t, t.TempDir())
	all := []string{"a", "A", "+a", "a.json", ".", "..", "../a", "", "größe", strings.Repeat("N", 300)}
	seen := map[string]bool{}
	for _, name := range all {
		must(t, s.Save(store.Record{Name: name}))
		dir, err := s.DataDir(name)
		must(t, err)
		if seen[strings.ToLower(dir)] || filepath.Dir(dir) != s.Dir()+"/data" {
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
		s := open(t, t.TempDir())
		digest := put(t, s, version(t, "code", "package"))
		must(t, s.Save(serving("a", digest)))
		must(t, s.Save(store.Record{Name: "b"}))
		write(t, s.Dir()+"/records/a.json", text)

		for range 2 {
			s = reopen(t, s)
			must(t, s.Sweep())
			got, damaged := s.Records()
			if len(got) != 1 || got[0].Name != "b" || len(damaged) != 1 {
				t.Fatalf("%q: got %+v, %v", text, got, damaged)
			}
			wantError(t, damaged[0], "a.json", s.Dir()+"/damaged/a-")
		}
		aside := filepath.Join(s.Dir(), "damaged", names(t, s.Dir()+"/damaged")[0])
		wantText(t, aside+"/record.json", text)
		wantStored(t, s, digest)

		must(t, os.RemoveAll(aside))
		records(t, s)
		must(t, s.Sweep())
		wantStored(t, s)
	}
}

// wantStored expects these versions, whole, and no others.
func wantStored(t *testing.T, s *store.Store, digests ...string) {
	t.Helper()
	if got := names(t, s.Dir()+"/versions"); !slices.Equal(got, slices.Sorted(slices.Values(digests))) {
		t.Fatalf("stored are %.8q, want %.8q", got, digests)
	}
	for _, digest := range digests {
		_, err := s.Files(digest)
		must(t, err)
	}
}

func BenchmarkSave(b *testing.B) {
	s, record := open(b, b.TempDir()), serving("a", strings.Repeat("a", 64))
	for b.Loop() {
		must(b, s.Save(record))
	}
}
