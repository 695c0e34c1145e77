package store

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
)

// largeState is the size from which a state has a file of its own, so that a
// change of its record need not write it again.
const largeState = 64 << 10

// HasLargeState reports whether the state is in memory, and belongs in a file.
func (v *Version) HasLargeState() bool { return len(v.State) >= largeState }

// TakeState gives v the state of another version.
func (v *Version) TakeState(from Version) {
	v.State, v.StateFile, v.StateVersion = from.State, from.StateFile, from.StateVersion
}

// statesDir returns the folder for the large states of a record file.
func statesDir(recordFile string) string { return strings.TrimSuffix(recordFile, ".json") + ".state" }

// FileState writes a state durably to a new file, and returns its name, for Version.StateFile.
func (s *Store) FileState(name string, state json.RawMessage) (string, error) {
	dir, file := statesDir(s.recordPath(name)), strings.ToLower(rand.Text())+".json"
	write := func() error {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		if err := renameio.WriteFile(filepath.Join(dir, file), state, 0o600, renameio.WithTempDir(s.path(tempDir))); err != nil {
			return err
		}
		return errors.Join(syncPath(dir), syncPath(filepath.Dir(dir)))
	}
	err := write()
	if diskFull(err) && len(state) <= reserveSize/2 { // a larger one would use the reserve up in vain
		err = s.reserve.spendOn(write)
	}
	if err != nil {
		return "", fmt.Errorf("save the state of %q: %w", name, err)
	}
	return file, nil
}

// OpenState is quick, and returns a function that must be called to read the
// state. That works even if SweepStates deletes the file in between.
func (s *Store) OpenState(name string, saved Version) (read func() (json.RawMessage, error)) {
	if saved.StateFile == "" {
		return func() (json.RawMessage, error) { return saved.State, nil }
	}
	file, err := OpenRegular(filepath.Join(statesDir(s.recordPath(name)), filepath.Base(saved.StateFile)))
	return func() (json.RawMessage, error) {
		if err != nil {
			return nil, err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return nil, err
		}
		state := make([]byte, info.Size())
		if _, err := io.ReadFull(file, state); err != nil {
			return nil, err
		}
		if !json.Valid(state) {
			return nil, fmt.Errorf("%s is damaged: it is not JSON", file.Name())
		}
		return state, nil
	}
}

// SweepStates deletes a name's state files, except those to keep. It must not
// overlap FileState for that name.
func (s *Store) SweepStates(name string, keep []string) {
	dir := statesDir(s.recordPath(name))
	files, _ := os.ReadDir(dir) // most names have no such folder
	for _, file := range files {
		if !slices.Contains(keep, file.Name()) {
			_ = os.Remove(filepath.Join(dir, file.Name())) // the next sweep tries again
		}
	}
}
