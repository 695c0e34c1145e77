// Package replica is a host's copy of what its fleet has deployed, and the source of
// those plugins. It follows the database, and is kept on disk for when that is down.
package replica

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/hotreload/internal/deployed"
	"github.com/plughost/plughost/hotreload/internal/source"
	"github.com/plughost/plughost/loader"
)

// pollInterval bounds the delay where notifications do not arrive, as behind PgBouncer.
const pollInterval = 500 * time.Millisecond

// Options configure a [Replica].
type Options struct {
	Store   fleet.Store // open
	Loader  *loader.Loader
	Changed func() // as for any source; also called when Err changes
	Log     func() *zerolog.Logger
}

// Replica is a source.Source. It is safe for concurrent use.
type Replica struct {
	Options
	// life is that of the host. A command that is called off must not leave another's version unfetched.
	life context.Context

	// turn is held to use the store's state or the disk. It guards the fields below.
	turn       chan struct{}
	state      fleet.State
	address    string // of the shared store that the state came from, or ""
	unsaved    bool   // the disk has an earlier state
	proposals  map[string]*Proposal
	claims     map[string]*claim
	retryFiles time.Time // when to try again for those that could not be fetched, or zero

	mu       sync.Mutex
	agreed   deployed.Records // replaced, never changed
	id       string
	revision int64
	known    bool // the database has answered, now or in an earlier life
	err      error
	changes  map[string]*source.Claim
	closed   bool
}

// Open claims what the database has, so that the host does not start what was rejected while it
// was away. In an outage it claims what the disk has. A new host then has nothing to go by.
// The replica fetches nothing once ctx has ended.
func Open(ctx context.Context, options Options) (*Replica, error) {
	r := &Replica{Options: options, life: ctx, turn: make(chan struct{}, 1), proposals: map[string]*Proposal{}, claims: map[string]*claim{}, changes: map[string]*source.Claim{}}
	saved, found := r.readState()
	r.address = r.readAddress()
	if found {
		if err := r.adopt(saved); err != nil {
			return nil, err
		}
	}
	switch err := r.Sync(ctx); {
	case isForeign(err):
		return nil, err
	case err != nil && found:
		r.claimAll()
	case err != nil && r.Store.Address() == "":
		return nil, fmt.Errorf("reading what is deployed: %w", err)
	}
	return r, nil
}

// Follow takes in the changes of other hosts, until ctx ends.
func (r *Replica) Follow(ctx context.Context) {
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for ctx.Err() == nil {
		_ = r.Sync(ctx) // Err has it
		select {
		case <-poll.C:
		case <-r.Store.Changed():
		case <-ctx.Done():
		}
	}
}

// adopt makes a state the agreed one.
func (r *Replica) adopt(state fleet.State) error {
	agreed, err := r.decode(state)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.state, r.agreed, r.id = state, agreed, state.ID
	return nil
}

// decode reads only the records that differ from those agreed.
func (r *Replica) decode(state fleet.State) (deployed.Records, error) {
	agreed := make(deployed.Records, len(state.Records))
	for name, stored := range state.Records {
		if agreed[name] = r.agreed[name]; agreed[name] != nil && sameRecord(stored, r.state.Records[name]) {
			continue
		}
		agreed[name] = new(deployed.Record)
		if err := json.Unmarshal(stored.Data, agreed[name]); err != nil {
			return nil, fmt.Errorf("the record of the deployed plugin %q cannot be read: %w", name, err)
		}
	}
	return agreed, nil
}

// Agreed returns what the fleet had deployed when the database last answered.
func (r *Replica) Agreed() deployed.Records {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.agreed
}

// Key is secret, and the same on all hosts of a fleet.
func (r *Replica) Key() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.id
}

// Revision returns one that the claims have reached. Known is false until there are claims to go by.
func (r *Replica) Revision() (revision int64, known bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.revision, r.known
}

// Err says why the fleet's changes do not arrive at present, or is nil.
func (r *Replica) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}

func (r *Replica) Changes() map[string]*source.Claim {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil
	}
	changes := r.changes
	r.changes = map[string]*source.Claim{}
	return changes
}

// Refresh does nothing, or a command for a local folder would wait for the database.
func (*Replica) Refresh(string) {}

// Close keeps the claims as they are from now on.
func (r *Replica) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
}

func (r *Replica) isClosed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.closed
}

func (r *Replica) takeTurn(ctx context.Context) error {
	select {
	case r.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (r *Replica) endTurn() { <-r.turn }
