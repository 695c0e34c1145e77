package record_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/plughost/plughost/internal/record"
	"github.com/plughost/plughost/testdata/statetest"
)

func large(letter string) json.RawMessage {
	return json.RawMessage(`"` + strings.Repeat(letter, 64<<10) + `"`)
}

// withState returns the record of "a", whose current version has that state.
func withState(revision uint64, state *record.State) record.Record {
	saved := statetest.Serving("a", revision, strings.Repeat("a", 64))
	saved.Current.State = state
	return saved
}

func wantState(t *testing.T, state *record.State, value json.RawMessage, version string) {
	t.Helper()
	if got, err := state.Read(); err != nil || !bytes.Equal(got, value) || state.Version() != version {
		t.Errorf("got %.20s from %q, %v, want %.20s from %q", got, state.Version(), err, value, version)
	}
}

func wantStateFiles(t *testing.T, s *statetest.Folder, count int) (files []string) {
	t.Helper()
	if files = statetest.Names(t, s.Dir.Path("records", "a.state")); len(files) != count {
		t.Fatalf("the state files are %q, want %d", files, count)
	}
	return files
}

func TestStatesOfAnEarlierReleaseAreRead(t *testing.T) {
	s, digest := statetest.Open(t, t.TempDir()), strings.Repeat("a", 64)
	statetest.Write(t, s.Dir.Path("records", "a.state", "x.json"), "[2]")
	statetest.Write(t, s.Dir.Path("records", "a.json"), fmt.Sprintf(`{"name": "a",
		"current": {"digest": %[1]q, "state": [1], "state_version": "3.0.0"},
		"stack": [{"digest": %[1]q, "state_file": "x.json", "state_version": "2.0.0"}, {"digest": %[1]q}]}`, digest))
	for revision := range uint64(2) {
		got := get(t, s, "a")
		wantState(t, got.Current.State, []byte("[1]"), "3.0.0")
		wantState(t, got.Stack[0].State, []byte("[2]"), "2.0.0")
		wantState(t, got.Stack[1].State, nil, "")
		got.Revision = revision + 1
		statetest.Must(t, s.Records.Save(got))
	}
}

func TestLargeStateIsWrittenOnceAndLeavesMemory(t *testing.T) {
	s, state := statetest.Open(t, t.TempDir()), record.NewState(large("x"), "1.0.0")
	saved := withState(1, state)
	saved.Stack, saved.Registered = []record.Version{*saved.Current}, &record.Version{State: state}
	statetest.Must(t, s.Records.Save(saved))
	first := wantStateFiles(t, s, 1)[0]
	statetest.Must(t, s.Records.Save(withState(2, state)))
	if second := wantStateFiles(t, s, 1)[0]; second != first {
		t.Errorf("it moved from %s to %s", first, second)
	}
	wantState(t, get(t, statetest.Reopen(t, s), "a").Current.State, large("x"), "1.0.0")

	statetest.Write(t, s.Dir.Path("records", "a.state", first), "[1,")
	_, err := state.Read()
	statetest.WantError(t, err, first, "is damaged")
}

func TestStateFileStaysWhileItCanBeNeeded(t *testing.T) {
	// Each returns revision 2, which lacks the state, though revision 3 is to have it again.
	for name, second := range map[string]func(*record.Store, *record.State) record.Record{
		"kept": func(records *record.Store, state *record.State) record.Record {
			t.Cleanup(records.Keep(state))
			return withState(2, nil)
		},
		"released before the save has its turn": func(records *record.Store, state *record.State) record.Record {
			defer records.Keep(state)()
			return records.Snapshot(withState(2, nil))
		},
		"dropped from the snapshot only": func(records *record.Store, state *record.State) record.Record {
			snapshot := records.Snapshot(withState(2, state))
			snapshot.Current.State = nil
			return snapshot
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, state := statetest.Open(t, t.TempDir()), record.NewState(large("x"), "1.0.0")
			statetest.Must(t, s.Records.Save(withState(1, state)))
			statetest.Must(t, s.Records.Save(second(s.Records, state)))
			statetest.Must(t, s.Records.Save(withState(3, state)))
			wantState(t, get(t, s, "a").Current.State, large("x"), "1.0.0")
		})
	}
}

func TestStateFileGoesOnceNothingNeedsIt(t *testing.T) {
	s, state := statetest.Open(t, t.TempDir()), record.NewState(large("x"), "1.0.0")
	statetest.Must(t, s.Records.Save(withState(1, state)))
	s.Records.Keep(state)()
	statetest.Must(t, s.Records.Save(s.Records.Snapshot(withState(2, nil))))
	wantStateFiles(t, s, 0)
}

func TestOlderSaveSparesTheStateOfANewerOneThatFailed(t *testing.T) {
	s, state := statetest.Open(t, t.TempDir()), record.NewState(large("x"), "1.0.0")
	obstacle := s.Dir.Path("records", "a.json")
	statetest.Must(t, os.Mkdir(obstacle, 0o700))
	statetest.WantError(t, s.Records.Save(withState(2, state)), `save the record of "a"`)
	statetest.Must(t, os.Remove(obstacle))
	statetest.Must(t, s.Records.Save(withState(1, nil)))
	wantState(t, state, large("x"), "1.0.0")
}

func TestSnapshotIsNotChangedWithItsRecord(t *testing.T) {
	build := func() record.Record {
		return record.Record{Current: &record.Version{}, Stack: []record.Version{{}}, Registered: &record.Version{}, Pin: &record.Pin{}}
	}
	live := build()
	snapshot := statetest.Open(t, t.TempDir()).Records.Snapshot(live)
	live.Current.Proven, live.Stack[0].Proven, live.Registered.Proven, live.Pin.ConfigSum = true, true, true, "new"
	if !reflect.DeepEqual(snapshot, build()) {
		t.Errorf("got %+v", snapshot)
	}
}
