package replica

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/hotreload/internal/deployed"
)

// Sync takes in what the database has now.
func (r *Replica) Sync(ctx context.Context) error {
	if err := r.takeTurn(ctx); err != nil {
		return err
	}
	defer r.endTurn()
	return r.sync(ctx)
}

func (r *Replica) sync(ctx context.Context) error {
	state, err := r.load(ctx)
	if err == nil {
		err = r.takeIn(state)
	}
	if err != nil && r.address != r.Store.Address() {
		err = neverReached{err}
	}
	if ctx.Err() == nil {
		r.noteErr(err)
	}
	return err
}

// neverReached is the error of a database that this host has yet to follow. That is more often a slip than an outage.
type neverReached struct{ error }

func (e neverReached) Unwrap() error      { return e.error }
func (neverReached) Is(target error) bool { return target == fleet.ErrRefused }

func (r *Replica) noteErr(err error) {
	r.mu.Lock()
	was, known := r.err, r.known
	r.err = err
	r.mu.Unlock()
	switch {
	case isForeign(err) && !known: // the host does not start
	case was == nil && err != nil:
		r.Log().Warn().Err(err).Msg("cut off from the fleet's database: what serves here serves on, and changes are refused")
	case was != nil && err == nil:
		r.Log().Info().Msg("in touch with the fleet's database again")
	default:
		return
	}
	r.Changed()
}

// load returns the state to follow. A database that has lost changes, as after a failover
// or with a backup, gets them back from here: to follow it would bring rejected versions back.
func (r *Replica) load(ctx context.Context) (fleet.State, error) {
	for {
		state, err := r.Store.Load(ctx, r.state)
		switch ours := r.state; {
		case err != nil, ours.Revision == 0, state.ID == ours.ID && state.Revision >= ours.Revision:
			return state, err
		case state.ID != ours.ID && state.Revision > 0 && r.Store.Address() != "":
			return state, r.checkForeign(state)
		case state.ID != ours.ID && r.address != "" && r.address != r.Store.Address():
			return state, r.errSplit()
		}
		if state, err = r.writeBack(ctx, state); !errors.Is(err, fleet.ErrStale) {
			return state, err
		}
	}
}

func (r *Replica) writeBack(ctx context.Context, behind fleet.State) (fleet.State, error) {
	change := fleet.Change{Revision: max(r.state.Revision, behind.Revision+1), Records: map[string]*fleet.Record{}, File: r.readFile}
	for name := range behind.Records {
		change.Records[name] = nil
	}
	for name, record := range r.state.Records {
		change.Records[name] = &record
	}
	if err := r.Store.Commit(ctx, behind, change); err != nil {
		return behind, fmt.Errorf("the database lacks changes that this host knows of, and they cannot be written to it: %w", err)
	}
	r.Log().Warn().Str("database", r.Store.Address()).Int64("from", behind.Revision).Int64("to", change.Revision).Msg("the database lacked changes that this host knows of, and has been given them")
	return r.Store.Load(ctx, behind)
}

// takeIn makes the claims follow a state.
func (r *Replica) takeIn(state fleet.State) error {
	_, known := r.Revision()
	news := state.ID != r.state.ID || state.Revision != r.state.Revision || !maps.EqualFunc(state.Records, r.state.Records, sameRecord)
	if news {
		if err := r.adopt(state); err != nil {
			return err
		}
	}
	if news || r.unsaved || r.address != r.Store.Address() {
		r.saveState()
	}
	if news || !known || !r.retryFiles.IsZero() && time.Now().After(r.retryFiles) {
		r.claimAll()
	}
	return nil
}

func sameRecord(a, b fleet.Record) bool { return bytes.Equal(a.Data, b.Data) }

// An Edit returns the changes to make to the agreed records. It may be called again after another host's commit.
type Edit func(agreed deployed.Records) (deployed.Records, error)

// InDoubt is the error of a commit that the database may or may not have made.
type InDoubt struct{ error }

// Commit has the fleet agree on an edit, and returns a revision that has it. Files, by their sums, are those that it adds.
func (r *Replica) Commit(ctx context.Context, edit Edit, files map[string][]byte) (revision int64, err error) {
	if err := r.takeTurn(ctx); err != nil {
		return 0, err
	}
	defer r.endTurn()
	for {
		if err := r.sync(ctx); err != nil {
			return 0, Unreachable{err}
		}
		changes, err := edit(r.agreed)
		if err != nil || len(changes) == 0 {
			return r.state.Revision, err
		}
		if err := r.commit(ctx, changes, files); !errors.Is(err, fleet.ErrStale) {
			return r.state.Revision, err
		}
	}
}

// Unreachable is the error of a commit that was not tried.
type Unreachable struct{ Err error }

func (e Unreachable) Error() string { return e.Err.Error() }

func (r *Replica) commit(ctx context.Context, changes deployed.Records, files map[string][]byte) error {
	for sum, content := range files {
		if err := r.writeFile(sum, content); err != nil {
			return err
		}
	}
	change := fleet.Change{Revision: r.state.Revision + 1, Records: map[string]*fleet.Record{}, File: r.readFile}
	next := fleet.State{ID: r.state.ID, Revision: change.Revision, Records: map[string]fleet.Record{}}
	maps.Copy(next.Records, r.state.Records)
	for name, record := range changes {
		if delete(next.Records, name); record == nil {
			change.Records[name] = nil
			continue
		}
		data, err := json.Marshal(record)
		if err != nil {
			return err
		}
		change.Records[name] = &fleet.Record{Data: data, Files: record.Files()}
		next.Records[name] = *change.Records[name]
	}

	ctx = context.WithoutCancel(ctx) // to give up now would leave the outcome unknown
	switch err := r.Store.Commit(ctx, r.state, change); {
	case errors.Is(err, fleet.ErrStale):
		return err
	case err != nil && (r.sync(ctx) != nil || !r.has(changes)):
		return InDoubt{err}
	case err != nil:
		return nil
	}
	if loaded, err := r.Store.Load(ctx, r.state); err == nil && loaded.Revision >= next.Revision {
		next = loaded // a new store has made its ID
	}
	return r.takeIn(next)
}

// has reports whether the fleet has agreed on these changes.
func (r *Replica) has(changes deployed.Records) bool {
	for name, record := range changes {
		if r.agreed[name].ID() != record.ID() {
			return false
		}
	}
	return true
}
