// Package history keeps the journal, the records of calls and the queue of approvals
// in an SQLite database in the state folder. docs/history.md describes it.
//
// Entries and records wait in memory, and one goroutine writes them in batches. Whatever
// goes wrong with the file, nobody waits for long, and what was missed is journalled.
//
// In a fleet that file is also the outbox from which they are shipped to PostgreSQL: see [Fleet].
package history

import (
	"context"
	"database/sql"
	"errors"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/internal/wire"
)

// maxWaiting bounds the records of calls in memory. Any more are counted, and lost.
const maxWaiting = 50_000

// Store is a host.History and a server.ApprovalStore.
type Store struct {
	log    func() *zerolog.Logger
	limits atomic.Pointer[Limits]
	dir    string

	recent  *observe.Journal // this host's latest entries
	start   int64            // the place before the first of those
	written atomic.Int64     // the place of the last entry in the database

	mu      sync.Mutex
	waiting []inspect.CallRecord
	gap     gap
	failure error // why the last write failed

	wake    chan struct{}
	flushed chan struct{} // tells a Fleet of new rows; nil without one
	stop    func()        // ends the writer, and waits for it

	// turn is held to write. It guards the fields below, and those of db that change.
	turn      chan struct{}
	closed    bool
	inherited bool      // what the last host left has been dealt with
	replaced  time.Time // when a damaged file was last set aside
	told      gap       // as much of the gap as an entry tells that is not on disk yet

	// reading is held to read, and with turn to replace db.
	reading sync.RWMutex
	db      *database // nil while it cannot be opened
}

// New returns a Store for a host to open.
func New(limits Limits, log func() *zerolog.Logger) *Store {
	s := &Store{log: log, wake: make(chan struct{}, 1), turn: make(chan struct{}, 1)}
	s.limits.Store(&limits)
	return s
}

// Open fails only for the database of a later release. One that cannot be used is tried again and again.
func (s *Store) Open(stateDir string) error {
	s.dir = stateDir
	db, err := openDatabase(s.dir)
	if errors.Is(err, errNewer) {
		return err
	}
	// Places that start from the clock go on rising even if the file is lost.
	start := time.Now().UnixMicro()
	if s.db = db; err == nil {
		start = max(start, db.lastEntry)
	}
	s.start, s.recent = start, observe.NewJournal(start)
	s.written.Store(start)
	s.gap = loadGap(s.dir)
	ctx, cancel := context.WithCancel(context.Background())
	var writer sync.WaitGroup
	writer.Go(func() { s.run(ctx) })
	s.stop = func() { cancel(); writer.Wait() }
	return nil
}

// Close writes what waits. What it cannot write is a gap for the next host to report, and no error.
func (s *Store) Close() error {
	s.stop()
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	if s.closed {
		return nil
	}
	if s.work(); s.db != nil && s.db.damage.Load() != nil {
		s.work() // into the file that takes its place
	}
	s.closed = true
	s.detach()
	return nil
}

// Configure puts new limits in force.
func (s *Store) Configure(limits Limits) {
	s.limits.Store(&limits)
	s.signal()
}

func (s *Store) signal() { wakeup.Signal(s.wake) }

func (s *Store) AddEntry(e inspect.JournalEntry) {
	s.recent.AddEntry(e)
	s.signal()
}

func (s *Store) Follow(ctx context.Context, place int64) iter.Seq[inspect.JournalEntry] {
	return s.recent.Follow(ctx, place)
}

func (s *Store) AddCall(c inspect.CallRecord) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.Time = time.Now(); len(s.waiting) == maxWaiting {
		s.gap.extend(c.Time, "calls came faster than the disk took them")
		s.gap.Calls++
	} else if s.waiting = append(s.waiting, c); len(s.waiting) == 1 {
		s.signal()
	}
}

func (s *Store) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failure
}

// read runs queries that all see the database as it is at one moment.
func (s *Store) read(ctx context.Context, queries func(*sql.Tx) error) error {
	s.reading.RLock()
	defer s.reading.RUnlock()
	if s.db == nil {
		return s.unavailable(nil)
	}
	err := s.db.check()
	if err == nil {
		err = transact(ctx, s.db.readers, queries)
	}
	if err == nil || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	}
	if isDamage(err) {
		s.db.damage.Store(&err)
	}
	s.signal()
	return s.unavailable(err)
}

func (s *Store) unavailable(cause error) error {
	if cause == nil {
		cause = s.Err()
	}
	if cause == nil {
		return wire.Errorf(wire.Unavailable, "%s is not open", FileName)
	}
	return wire.Errorf(wire.Unavailable, "%s cannot be used: %v", FileName, cause)
}

// kept narrows a period to what has not expired, though it may not be deleted yet.
func (s *Store) kept(p inspect.Period) inspect.Period {
	if oldest := time.Now().Add(-s.limits.Load().Keep); p.Since.Before(oldest) {
		p.Since = oldest
	}
	return p
}
