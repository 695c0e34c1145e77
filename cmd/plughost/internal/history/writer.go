package history

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/wakeup"
)

const (
	// batchDelay is how long a record waits for others. It leaves most of the
	// 100 ms that a kill may cost for the write.
	batchDelay = 25 * time.Millisecond
	maxBatch   = 1024
	retryDelay = 250 * time.Millisecond
	idleDelay  = time.Second
	// maxTurnWait is how long a request waits for a writer that the disk holds up.
	maxTurnWait = 5 * time.Second
)

// run is the writer.
func (s *Store) run(ctx context.Context) {
	for ctx.Err() == nil {
		s.turn <- struct{}{}
		more := s.work()
		<-s.turn
		if s.Err() != nil {
			wakeup.Sleep(ctx, retryDelay)
		} else if !more {
			wakeup.Await(ctx, s.wake, idleDelay)
			wakeup.Sleep(ctx, batchDelay)
		}
	}
}

// work writes what waits, and takes one short step of upkeep. It reports whether another is due.
func (s *Store) work() (more bool) {
	err := s.flush()
	if s.db != nil && !isDamage(err) && !errors.Is(err, errLogFull) { // upkeep may make the room that the write lacked
		var tidyErr error
		more, tidyErr = s.db.tidy(*s.limits.Load())
		err = cmp.Or(err, tidyErr)
	}
	if err == nil {
		err = s.endGap()
	}
	if err != nil {
		s.fail(err)
	}
	return more
}

// inTurn does something that writes, between the writer's steps.
func (s *Store) inTurn(ctx context.Context, write func() error) error {
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(maxTurnWait):
		return s.unavailable(errors.New("the disk does not answer"))
	}
	defer func() { <-s.turn }()
	if s.closed {
		return s.unavailable(nil)
	}
	if err := write(); err != nil {
		s.fail(err)
		return s.unavailable(err)
	}
	return nil
}

// commit makes a change, and returns once even a power cut would not undo it.
func (s *Store) commit(ctx context.Context, change func(*sql.Tx) error) error {
	var db *database
	err := s.inTurn(ctx, func() error {
		if err := s.attach(); err != nil {
			return err
		}
		db = s.db
		return db.write(change)
	})
	if err != nil {
		return err
	}
	if err := db.sync(); err != nil { // out of turn, so that batches do not wait for it
		return s.unavailable(err)
	}
	return nil
}

// catchUp writes what waits, so that a query sees it.
func (s *Store) catchUp(ctx context.Context) {
	if s.Err() == nil {
		_ = s.inTurn(ctx, s.flush) // what is on disk can still be shown
	}
}

// flush writes the entries and records that wait, and not those that come meanwhile.
func (s *Store) flush() error {
	if err := s.attach(); err != nil {
		return err
	}
	if err := s.db.checkRoom(*s.limits.Load()); err != nil {
		return err
	}
	for entries := range slices.Chunk(s.recent.After(s.written.Load()), maxBatch) {
		if err := s.db.addEntries(entries); err != nil {
			return err
		}
		s.noteLostEntries(entries[0].Place - s.written.Swap(entries[len(entries)-1].Place) - 1)
		wakeup.Signal(s.flushed)
	}
	s.mu.Lock()
	waiting := s.waiting
	s.mu.Unlock()
	for calls := range slices.Chunk(waiting, maxBatch) {
		if err := s.db.addCalls(calls); err != nil {
			return err
		}
		wakeup.Signal(s.flushed)
		s.mu.Lock()
		if s.waiting = s.waiting[len(calls):]; len(s.waiting) > 0 {
			s.signal()
		}
		s.mu.Unlock()
	}
	return nil
}

// attach sees to it that db is the file in the state folder, and is sound as far as is known.
func (s *Store) attach() error {
	if s.db != nil {
		switch err := s.db.check(); {
		case errors.Is(err, errRemoved):
			s.detach()
			s.noteLoss("was deleted or replaced")
		case errors.Is(err, errLogRemoved): // closing saves what the log held
			s.detach()
		case isDamage(err):
			if err := s.setAside(err); err != nil {
				return err
			}
		}
	}
	if s.db == nil {
		db, err := openDatabase(s.dir)
		if isDamage(err) {
			if err = s.setAside(err); err == nil {
				db, err = openDatabase(s.dir)
			}
		}
		if err != nil {
			return err
		}
		s.reading.Lock()
		s.db = db
		s.reading.Unlock()
	}
	if !s.inherited {
		if err := s.db.inherit(); err != nil {
			return err
		}
		s.inherited = true
	}
	return nil
}

func (s *Store) detach() {
	s.reading.Lock()
	defer s.reading.Unlock()
	if s.db != nil {
		s.db.close()
		s.db = nil
	}
}

// setAside moves a damaged database away before closing it, which would write to it.
func (s *Store) setAside(damage error) error {
	if time.Since(s.replaced) < time.Minute { // or a bad disk would fill up with them
		return fmt.Errorf("it is damaged again: %w", damage)
	}
	keptAt, err := moveAside(s.dir)
	if err != nil {
		return fmt.Errorf("it is damaged (%w), and cannot be set aside: %w", damage, err)
	}
	s.detach()
	s.replaced = time.Now()
	s.noteLoss(fmt.Sprintf("was damaged (%v), and is set aside as %s", damage, keptAt))
	return nil
}

// noteLoss journals that the database is gone. This host's entries are written again.
func (s *Store) noteLoss(how string) {
	lacks := "the history lacks all that it held, up to " + stamp(time.Now()) + ", and approvals have to be asked for again"
	if s.flushed != nil {
		lacks = "the fleet's history lacks whatever had not been shipped from it by " + stamp(time.Now())
	}
	s.noteGap(fmt.Sprintf("%s %s; %s", FileName, how, lacks))
	s.written.Store(s.recent.After(0)[0].Place - 1)
}

// BeginCall keeps the record apart until the call ends, so that the list of calls only grows at its end.
func (s *Store) BeginCall(ctx context.Context, c inspect.CallRecord) {
	c.Time, c.Outcome = time.Now(), inspect.UnknownOutcome
	err := s.commit(context.WithoutCancel(ctx), func(tx *sql.Tx) error { return addRunning(tx, c) })
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.gap.extend(c.Time, err.Error())
	}
}
