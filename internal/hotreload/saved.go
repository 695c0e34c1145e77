package hotreload

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/plughost/plughost/internal/registry"
	"github.com/plughost/plughost/internal/store"
	"github.com/plughost/plughost/internal/wire"
)

// keepState stores what a release's on_unload returned.
func keepState(record *store.Record, rel *release, state registry.State) {
	saved := store.Version{Version: state.Version, Time: time.Now(), State: state.Value, StateVersion: state.Version}
	if rel.code != nil {
		record.Registered = &saved
		return
	}
	for _, version := range versionsOf(record) {
		if version.Digest == rel.digest {
			version.TakeState(saved)
			return
		}
	}
}

// saved returns the version with the state that a release's on_load is to get.
func (rel *release) saved(record *store.Record) store.Version {
	version := record.Current
	if rel.code != nil {
		version = record.Registered
	}
	if version == nil {
		return store.Version{}
	}
	return *version
}

// saved returns the restored version, with the state that it last left.
func (req *request) saved(*store.Record) store.Version { return req.version }

// loadSaved runs an instance's on_load with the state that choose finds in the record.
func (s *step) loadSaved(ctx context.Context, m *move, i *instance, peers registry.Peers, choose func(*store.Record) store.Version) error {
	if !i.unit.Has(wire.OnLoad) {
		return nil
	}
	s.mu.Lock()
	saved := choose(&m.entry.record)
	read := s.store.OpenState(m.entry.name, saved) // under the lock, so that no save deletes it first
	s.mu.Unlock()
	value, err := read()
	if err != nil && !s.force {
		return fmt.Errorf("its saved state cannot be read (--force starts it without): %w", err)
	}
	return i.unit.Load(ctx, peers, registry.State{Value: value, Version: saved.StateVersion})
}

// fileLargeStates moves large states out of the record and out of memory. Its caller holds e.saving.
func (r *Reconciler) fileLargeStates(e *entry) error {
	for {
		r.mu.Lock()
		states := statesOf(&e.record)
		at := slices.IndexFunc(states, (*store.Version).HasLargeState)
		if at < 0 {
			r.mu.Unlock()
			return nil
		}
		large := states[at].State
		r.mu.Unlock()

		file, err := r.store.FileState(e.name, large)
		if err != nil {
			return err
		}
		r.mu.Lock()
		for _, state := range statesOf(&e.record) {
			if state.HasLargeState() && &state.State[0] == &large[0] { // versions share a state that was handed over
				state.State, state.StateFile = nil, file
			}
		}
		r.mu.Unlock()
	}
}

// stateFilesLocked names the files of states that may yet be loaded.
func (e *entry) stateFilesLocked() (files []string) {
	for _, state := range statesOf(&e.record) {
		files = append(files, state.StateFile)
	}
	if e.request != nil {
		files = append(files, e.request.version.StateFile)
	}
	if e.move != nil && e.move.request != nil {
		files = append(files, e.move.request.version.StateFile)
	}
	return files
}

// statesOf returns all that can hold a state in a record.
func statesOf(record *store.Record) []*store.Version {
	if record.Registered == nil {
		return versionsOf(record)
	}
	return append(versionsOf(record), record.Registered)
}
