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

// configRefusal is on_reload's verdict on a config.
type configRefusal struct{ error }

func (e configRefusal) Unwrap() error { return e.error }

// reconfigure gives the running process its new config.
func (s *step) reconfigure(m *move) error {
	if err := s.writeAhead(m); err != nil {
		return m.blame(err)
	}
	switch err := m.from.unit.Reconfigure(s.firm, m.to.config); {
	case errors.Is(err, wire.Timeout), errors.Is(err, wire.Unavailable):
		return m.blame(err)
	case err != nil:
		return m.blame(configRefusal{err})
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
		return m.blame(m.withRemedy(err))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.commitLocked(); err != nil {
		return err
	}
	if m.from != nil {
		m.from.overlapped = true
		s.retireLocked(m.entry, m.from, "the old version ends", s.force)
	}
	return nil
}

// handOver holds calls while the old versions pass their state to the new ones.
func (s *step) handOver() error {
	peers := registry.Peers{}
	for _, m := range s.moves {
		if peers[m.entry.name] = nil; m.from != nil {
			peers[m.entry.name] = m.from.unit
		}
	}
	if err := s.awaitLeavers(); err != nil {
		return err
	}
	if err := s.drain(s.old()); err != nil {
		return err
	}
	s.paused = true
	err := s.exchange(peers)
	if err == nil {
		s.mu.Lock()
		err = s.commitLocked()
		s.mu.Unlock()
	}
	if err != nil {
		s.takeBack(peers)
		return err
	}
	for m := range s.replacements {
		m.from.close()
		s.catchUp(m.entry)
	}
	return nil
}

// exchange unloads the old versions, which are drained, and loads the new ones.
func (s *step) exchange(peers registry.Peers) error {
	for m := range s.replacements {
		if err := s.takeState(m, peers); err != nil {
			return m.blame(err)
		}
		peers[m.entry.name] = nil
	}
	for m := range s.replacements {
		s.makeWay(m)
	}
	for _, m := range s.moves {
		if m.next == nil {
			if err := s.startAlone(m); err != nil {
				return m.blame(err)
			}
		}
		if err := s.load(m, peers); err != nil {
			return m.blame(m.withRemedy(err))
		}
		m.loaded, peers[m.entry.name] = true, m.next.unit
	}
	return nil
}

// takeState unloads an old version. If that gives no state, the old process has
// the only copy, so the step goes on only where the process cannot be kept.
func (s *step) takeState(m *move, peers registry.Peers) error {
	m.enter(m.from.unit.Manifest, inspect.Unloading)
	err := s.unload(s.firm, m.entry, m.from, peers, s.force)
	switch {
	case err == nil:
		m.unloaded = m.from.unit.Has(wire.OnUnload)
	case s.force, m.request.automatic(), m.from.ended():
		m.trouble = errors.Join(m.trouble, m.from.lostState(err))
	default:
		return fmt.Errorf("version %s gave no state to hand over, so it serves on (--force goes ahead with the last saved state): %v", m.from.unit.Manifest.Version, err)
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

func (s *step) old() (instances []*instance) {
	for m := range s.replacements {
		instances = append(instances, m.from)
	}
	return instances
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
			m.entry.drained.Store(new(time.Since(began)))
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
	ctx, unseen := s.firm, s.retry && !s.paused
	if unseen {
		ctx = s.ctx // it must not hold up an edit, a restart or a shutdown
	}
	s.mu.Lock()
	e := m.entry
	if m.progress = ""; m.from != nil && !unseen {
		m.reloadingLocked()
	} else if m.from == nil && e.unit != nil && e.unit.Gate() != registry.Refusing {
		m.loading = true
		e.unit.SetGate(registry.Loading)
	}
	s.mu.Unlock()

	err := s.loadSaved(ctx, m, m.next, peers, m.to.saved)
	if err != nil && m.request.restores() && ctx.Err() == nil && !m.next.ended() {
		s.mu.Lock()
		m.ownState = true
		s.mu.Unlock()
		err = s.loadSaved(ctx, m, m.next, peers, m.request.saved)
	}
	if err == nil && m.next.ended() {
		err = m.next.Err()
	}
	if errors.Is(err, wire.ErrGone) {
		<-m.next.Done()
		err = m.next.Err()
	}
	return err
}

func (m *move) reloadingLocked() {
	if !m.switching || m.entry.label.state != inspect.Reloading {
		m.switching = true
		m.step.enterLocked(m.entry, m.to.manifest, inspect.Reloading, m.reason)
	}
}
