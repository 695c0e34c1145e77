package hotreload

import (
	"errors"
	"fmt"
	"slices"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/registry"
	"github.com/plughost/plughost/internal/wire"
)

// awaitLeavers waits for the processes that earlier changes left draining, if one
// of them would be in the way of a restart. Nobody is kept waiting meanwhile.
func (s *step) awaitLeavers() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	inTheWay := func(m *move) bool { return m.mode == modeRestart && len(m.entry.leaving) > 0 }
	if !slices.ContainsFunc(s.moves, inTheWay) {
		return nil
	}
	return s.awaitLocked(s.ctx, func() bool { return !slices.ContainsFunc(s.moves, inTheWay) })
}

// makeWay ends an unloaded version's process if its successor must run alone, or
// must find what it wrote. A successor that has missed such a write is ended too.
func (s *step) makeWay(m *move) {
	name := m.entry.name
	behind := m.next != nil && s.loader.Behind(name)
	if !behind && m.mode != modeRestart && !m.from.isServer() {
		return
	}
	s.closeOld(m)
	if m.next != nil && (behind || s.loader.Behind(name)) {
		m.next.close()
		m.next = nil
	}
}

// closeOld ends the old process. Its unit stays in the table, where calls wait.
func (s *step) closeOld(m *move) {
	s.mu.Lock()
	m.crashed, m.ended = m.from.ended(), true
	if m.unloaded {
		s.saveLater(m.entry)
	}
	s.mu.Unlock()
	m.from.Close()
}

// startAlone starts the new process once the old one has ended.
func (s *step) startAlone(m *move) error {
	s.mu.Lock()
	m.reloadingLocked()
	s.mu.Unlock()
	if m.testsLate() {
		if err := s.test(m); err != nil {
			return err
		}
	}
	return s.start(m)
}

// takeBack undoes a hand-over: it ends the new versions, and has the old ones
// serve again, with their state.
func (s *step) takeBack(peers registry.Peers) {
	for _, m := range slices.Backward(s.moves) {
		if m.loaded && m.next.unit.Has(wire.OnUnload) {
			_, _ = m.next.unit.Unload(s.life, peers, m.to.manifest.Timeout) // it never served, so its state is of no use
		}
		if m.next != nil && m.ended {
			m.next.close() // it may hold what the old version needs
		}
		if m.loaded {
			peers[m.entry.name] = nil
		}
	}
	var resumed []*instance
	for _, m := range s.moves {
		if m.from == nil {
			continue
		}
		if old, err := s.resume(m, peers); err != nil {
			s.giveUp(m, err)
		} else {
			resumed, peers[m.entry.name] = append(resumed, old), old.unit
		}
	}
	setGates(resumed, registry.Open)
}

// resume returns the old version, loaded, in the table and behind a closed gate.
func (s *step) resume(m *move, peers registry.Peers) (*instance, error) {
	rel := m.from.release
	switch {
	case m.crashed, !m.ended && m.from.ended():
		return m.from, nil // it is restarted like any that crashed
	case !m.ended && m.unloaded:
		return m.from, s.loadSaved(s.life, m, m.from, peers, rel.saved)
	case !m.ended:
		return m.from, nil
	}
	s.mu.Lock()
	dismissed := s.dismissedLocked(m.entry)
	s.mu.Unlock()
	if dismissed {
		return nil, errors.New("the host is shutting down")
	}
	again, err := s.launch(s.life, m, rel, nil)
	if err != nil {
		return nil, err
	}
	if err := s.loadSaved(s.life, m, again, peers, rel.saved); err != nil {
		again.close()
		return nil, err
	}
	again.unit.Evidence.Inherit(m.from.unit.Evidence)
	again.unit.SetGate(registry.Swapping)

	s.mu.Lock()
	defer s.mu.Unlock()
	again.since, m.entry.running, m.entry.unit = m.from.since, again, again.unit
	s.registry.Swap(map[string]*registry.Version{m.entry.name: again.unit})
	m.from.unit.Refuse(string(inspect.Stopped))
	return again, nil
}

// giveUp ends an old version that could not resume. It is started like any other
// once the step is over.
func (s *step) giveUp(m *move, cause error) {
	s.mu.Lock()
	m.ended = true
	s.mu.Unlock()
	m.from.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopLocked(m.entry, fmt.Sprintf("it could not serve again after a failed change: %v", cause), true)
}

// catchUp has the running process restarted if one that has just ended wrote
// files which it did not get.
func (r *Reconciler) catchUp(e *entry) {
	if !r.loader.Behind(e.name) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if e.running != nil {
		e.running.behind = true
	}
}
