package record

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/statedir"
)

// largeState is the size from which a state has a file of its own, so that it
// need not stay in memory, nor be written again with each change of its record.
const largeState = 64 << 10

// State is what a plugin's on_unload returned. Its content never changes, and it
// is safe for concurrent use. Nil stands for no state.
type State struct {
	version string

	mu        sync.Mutex      // never held over I/O
	value     json.RawMessage // nil once it is in a file
	dir, file string
}

// NewState returns the state that a version handed over. Nobody may change value afterwards.
func NewState(value json.RawMessage, version string) *State {
	return &State{value: value, version: version}
}

func (s *State) Version() string {
	if s == nil {
		return ""
	}
	return s.version
}

// Read returns the state, for reading only. A large one comes from its file,
// so Keep it first if its record may change meanwhile.
func (s *State) Read() (json.RawMessage, error) {
	value, name := s.location()
	if name == "" {
		return value, nil
	}
	file, err := disk.OpenRegular(filepath.Join(s.dir, filepath.Base(name))) // dir is fixed once there is a file
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	value = make([]byte, info.Size())
	if _, err := io.ReadFull(file, value); err != nil {
		return nil, err
	}
	if !json.Valid(value) {
		return nil, fmt.Errorf("%s is damaged: it is not JSON", file.Name())
	}
	return value, nil
}

// location returns the state itself, or else the name of its file.
func (s *State) location() (value json.RawMessage, file string) {
	if s == nil {
		return nil, ""
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.value, s.file
}

// Keep lets a state be read, or be put back in its record, until release is
// called, even if the record loses it meanwhile. Call Keep while the record
// has the state, under the same lock as Snapshot. Neither Keep nor release
// does I/O, and release is safe to call twice.
func (s *Store) Keep(state *State) (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kept[state]++
	return sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.kept[state]--; s.kept[state] == 0 {
			delete(s.kept, state)
		}
	})
}

func (s *Store) keptStates() []*State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.kept))
}

func statesDir(recordFile string) string { return strings.TrimSuffix(recordFile, ".json") + ".state" }

// moveToFile writes a large state durably to a new file in dir, and frees its memory.
func (s *Store) moveToFile(state *State, dir string) error {
	value, _ := state.location()
	if len(value) < largeState {
		return nil
	}
	file := strings.ToLower(rand.Text()) + ".json"
	write := func() error {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		if err := disk.WriteFile(filepath.Join(dir, file), s.dir.Temp(), value); err != nil {
			return err
		}
		return disk.Sync(filepath.Dir(dir))
	}
	err := write()
	if disk.Full(err) && len(value) <= statedir.ReserveSize/2 { // a larger one would use the reserve up in vain
		err = s.dir.WithReserve(write)
	}
	if err != nil {
		return err
	}
	state.mu.Lock()
	defer state.mu.Unlock()
	state.value, state.dir, state.file = nil, dir, file
	return nil
}

// deleteStates deletes the files in dir, except those of the needed states.
func deleteStates(dir string, needed []*State) {
	entries, _ := os.ReadDir(dir) // most names have no such folder
	for _, entry := range entries {
		if !slices.ContainsFunc(needed, func(state *State) bool { _, file := state.location(); return file == entry.Name() }) {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // the next save tries again
		}
	}
}

// storedVersion is the JSON form of a Version, in which its state is three fields.
type storedVersion struct {
	versionFields
	Value        json.RawMessage `json:"state,omitempty"`
	StateFile    string          `json:"state_file,omitempty"`
	StateVersion string          `json:"state_version,omitempty"`
}

// versionFields is Version without its methods.
type versionFields Version

func (v Version) MarshalJSON() ([]byte, error) {
	value, file := v.State.location()
	return disk.EncodeJSON(storedVersion{versionFields(v), value, file, v.State.Version()})
}

func (v *Version) UnmarshalJSON(text []byte) error {
	var stored storedVersion
	err := json.Unmarshal(text, &stored)
	*v = Version(stored.versionFields)
	if stored.Value != nil || stored.StateFile != "" || stored.StateVersion != "" {
		v.State = &State{version: stored.StateVersion, value: stored.Value, file: stored.StateFile}
	}
	return err
}
