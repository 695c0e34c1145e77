package hotreload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/registry"
	"github.com/plughost/plughost/internal/wire"
)

// reconfigure gives the running process its new config.
func (s *step) reconfigure(m *move) error {
	if err := s.writeAhead(m); err != nil {
		return m.blame(err)
	}
	if err := m.from.unit.Reconfigure(s.firm, m.to.config); err != nil {
		return m.blame(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	m.from.release = m.to
	m.settleLocked(time.Now())
	return nil
}

// overlap loads the new version first, and lets the old one, if any, end beside it.
func (s *step) overlap(m *move) error {
	if err := s.load(m, nil); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.commitLocked()
	if m.from != nil {
		m.from.overlapped = true
		s.retireLocked(m.entry, m.from, "the old version ends", s.force)
	}
	return nil
}

// handOver holds calls while the old versions pass their state to the new ones.
func (s *step) handOver() error {
	var old []*instance
	peers := registry.Peers{}
	for _, m := range s.moves {
		if peers[m.entry.name] = nil; m.from != nil {
			old, peers[m.entry.name] = append(old, m.from), m.from.unit
		}
	}
	if err := s.drain(old); err != nil {
		return err
	}
	for m := range s.replacements {
		m.enter(m.from.unit.Manifest, inspect.Unloading)
		m.trouble = errors.Join(m.trouble, s.unload(s.firm, m.entry, m.from, peers, s.force))
		peers[m.entry.name] = nil
	}
	for i, m := range s.moves {
		if err := s.load(m, peers); err != nil {
			s.takeBack(s.moves[:i], peers)
			setGates(old, registry.Open)
			return err
		}
		peers[m.entry.name] = m.next.unit
	}
	s.mu.Lock()
	s.commitLocked()
	s.mu.Unlock()
	for _, replaced := range old {
		replaced.close()
	}
	return nil
}

// replacements yields the moves that have an old version, dependents first.
func (s *step) replacements(yield func(*move) bool) {
	for _, m := range slices.Backward(s.moves) {
		if m.from != nil && !yield(m) {
			return
		}
	}
}

// drain returns once no call runs in the old versions. Whenever that takes too
// long, it lets the waiting calls in, and later tries again with twice the limit.
func (s *step) drain(old []*instance) error {
	for limit := drainLimit; s.ctx.Err() == nil; limit *= 2 {
		for m := range s.replacements {
			m.enter(m.from.unit.Manifest, inspect.Stopping)
			m.enter(m.from.unit.Manifest, inspect.Draining)
		}
		if s.tryDrain(old, limit) {
			return nil
		}
		setGates(old, registry.Open)
		if s.ctx.Err() != nil {
			break
		}
		for m := range s.replacements {
			s.enter(m.entry, m.from.unit.Manifest, inspect.Active, fmt.Sprintf("calls were still running after %s, so it serves until they end", limit))
			m.report(fmt.Sprintf("version %s waits for running calls to end", m.to.Version))
		}
		if err := s.registry.AwaitStragglers(s.ctx, unitsOf(old)...); err != nil {
			return err
		}
	}
	return s.ctx.Err()
}

func (s *step) tryDrain(old []*instance, limit time.Duration) (drained bool) {
	began := time.Now()
	defer func() {
		for m := range s.replacements {
			m.entry.tally.drains.Add(time.Since(began))
		}
	}()
	setGates(old, registry.Draining)
	if s.force {
		s.cutShort(old...)
		return true
	}
	ctx, cancel := context.WithTimeout(s.ctx, limit)
	defer cancel()
	return s.registry.Drain(ctx, unitsOf(old)...) == nil
}

// load runs the new version's on_load with the last saved state. A restored
// version that refuses that gets its own.
func (s *step) load(m *move, peers registry.Peers) error {
	s.mu.Lock()
	e := m.entry
	if m.progress = ""; m.from != nil {
		m.switching = true
		s.enterLocked(e, m.to.manifest, inspect.Reloading, m.reason)
	} else if e.unit != nil && e.unit.Gate() != registry.Refusing {
		m.loading = true
		e.unit.SetGate(registry.Loading)
	}
	state := savedState(&e.record, m.to)
	s.mu.Unlock()

	err := m.next.unit.Load(s.firm, peers, state)
	if err != nil && m.request.restores() && s.firm.Err() == nil && !m.next.ended() {
		s.mu.Lock()
		m.ownState = true
		s.mu.Unlock()
		err = m.next.unit.Load(s.firm, peers, stateOf(m.request.version))
	}
	if err == nil && m.next.ended() {
		err = m.next.Err()
	}
	if errors.Is(err, wire.ErrGone) {
		<-m.next.Done()
		err = m.next.Err()
	}
	return m.blame(err)
}

// takeBack undoes a hand-over: it unloads the new versions that were loaded, and
// gives the old ones their state back.
func (s *step) takeBack(loaded []*move, peers registry.Peers) {
	for _, m := range slices.Backward(loaded) {
		if m.next.unit.Has(wire.OnUnload) {
			_, _ = m.next.unit.Unload(s.life, peers, m.to.manifest.Timeout) // it never served, so its state is of no use
		}
		peers[m.entry.name] = nil
	}
	for _, m := range s.moves {
		if m.from == nil {
			continue
		}
		s.mu.Lock()
		state := savedState(&m.entry.record, m.from.release)
		s.mu.Unlock()
		if m.from.unit.Has(wire.OnUnload) {
			if err := m.from.unit.Load(s.life, peers, state); err != nil {
				s.enter(m.entry, m.from.unit.Manifest, inspect.Stopping, "it could not take its state back: "+err.Error())
				m.from.Close() // it is restarted like one that crashed
			}
		}
		peers[m.entry.name] = m.from.unit
	}
}
