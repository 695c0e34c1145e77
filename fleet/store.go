// Package fleet says what hosts need of a database in order to act as one.
// The plughost program has these in PostgreSQL and in SQLite.
//
// The database does all the agreeing. Hosts never talk to each other.
package fleet

import (
	"context"
	"errors"

	"github.com/plughost/plughost/inspect"
)

// ErrStale is the error of a write that another has come before.
var ErrStale = errors.New("another change came first")

// ErrRefused is among the causes of an error that waiting is unlikely to mend, such as a wrong password.
var ErrRefused = errors.New("the database refuses this host")

// A Store keeps the deployed plugins, and what each host says of itself. It must be
// safe for concurrent use, and its errors must hold no password.
type Store interface {
	// Open is called once the host has locked its state folder, and Close before it lets the
	// folder go. An error of Open keeps the host from starting, so an outage is none.
	Open(stateDir string) error
	// Close also takes this host off the list of hosts.
	Close() error
	// Address says where the store is, with no password. It is "" for one that no other host can use.
	Address() string

	// Load returns the present state. It may return known, or share records with it, and changes neither.
	Load(ctx context.Context, known State) (State, error)
	// Commit makes a change whole or not at all, and deletes the files that no record
	// names any longer. It fails with [ErrStale] unless the store is still at base.
	Commit(ctx context.Context, base State, change Change) error
	// File returns a file that a record names.
	File(ctx context.Context, sum string) ([]byte, error)
	// Changed returns a channel that gets a value when a commit may have been made.
	// It is only a wake-up: a host also calls Load twice a second.
	Changed() <-chan struct{}

	// Report says that this host is alive, and what it serves. The store adds ID, Name and Seen.
	Report(context.Context, inspect.Host) error
	// Hosts returns the last report of each host, by name, with Self and Silent set.
	// If it fails, it still returns this host's.
	Hosts(context.Context) ([]inspect.Host, error)
}

// State is all that has been deployed, at one moment.
type State struct {
	// ID is random, and made with the store. It is shown to nobody, so it serves as a key.
	ID string `json:"id"`
	// Revision is 0 before the first commit, and rises with each.
	Revision int64 `json:"revision"`
	// Records are by the plugin's name.
	Records map[string]Record `json:"records"`
}

// A Record is what the hosts have agreed on for one plugin.
type Record struct {
	// Data is JSON that only hosts read.
	Data []byte `json:"data"`
	// Files are the SHA-256 sums, in hex, of the files that it needs.
	Files []string `json:"files"`
}

// A Change takes a store from one state to the next.
type Change struct {
	// Revision is that of the next state. It is higher than the base's, perhaps by more than one.
	Revision int64
	// Records replace those of their names. A nil one deletes.
	Records map[string]*Record
	// File gives a file that Records name, and that the store lacks.
	File func(sum string) ([]byte, error)
}
