package hotreload

import (
	"errors"
	"slices"
	"time"

	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/registry"
)

// This file starts a candidate's process, and ends it or lets it serve.

// mayStartLocked has the old version start first, since it shows whether two can run at once.
func (r *Reconciler) mayStartLocked(e *entry, c *candidate, now time.Time) bool {
	if c.move != nil || r.closing || e.reading > 0 || e.running() == nil && !r.isDownLocked(e) {
		return false
	} else if c.release.failure != nil {
		return due(c.release.retry.at, now)
	}
	return !c.runs() || c.instance.missed() != ""
}

// isDownLocked reports whether the old version does not serve, and will not by itself.
func (r *Reconciler) isDownLocked(e *entry) bool {
	return e.running() == nil && e.target == nil && e.reading == 0 && !e.stale && r.mayRunLocked(e)
}

// hasFailedSince tells an old version that is broken from one that has met an outage which the candidate came too late for.
func (e *entry) hasFailedSince(at time.Time) bool {
	return !slices.ContainsFunc([]*release{e.desired, e.lastGood}, func(rel *release) bool { return !rel.retryAt().IsZero() && rel.retry.began.Before(at) })
}

// startCandidateLocked takes a step up to the point where it would replace the old version.
func (r *Reconciler) startCandidateLocked(e *entry, c *candidate) {
	s := r.newStepLocked(c.ctx, c.release.failure != nil)
	m := &move{step: s, entry: e, from: e.running(), to: c.release, dir: e.dir(), previous: e.currentDigest(), claim: c.release.claim}
	m.old, m.upgrade, m.newCode, m.mode = m.from.releaseOrNil(), true, true, registry.Overlap
	if e.deployed() != nil {
		m.following, s.force = m.claim, e.deployed().Candidate.Force
	}
	s.moves, c.move, e.startingCandidates = []*move{m}, m, e.startingCandidates+1
	s.hold(m.to.digest)
	r.tasks.Go(func() {
		err := m.startBeside()
		superseded := s.wanted.Err() != nil
		s.abort()
		r.mu.Lock()
		defer r.unlock()
		switch c.move = nil; {
		case err == nil:
			c.adopt(m)
		case superseded:
		case errors.Is(err, loader.ErrChanged) && m.claim.Invalidate != nil:
			r.tasks.Go(m.claim.Invalidate)
			fallthrough
		default:
			if m.failLocked(err); c.instance != nil {
				c.instance.version.ServeOn()
			}
		}
		for _, unhold := range s.holds {
			unhold()
		}
		e.startingCandidates--
		wakeup.Signal(r.sweepDue)
		r.passLocked()
	})
}

// adopt takes the process that a move has loaded. An old version that has failed is then tried again at once.
func (c *candidate) adopt(m *move) {
	e := m.entry
	m.next.isCandidate, m.to.failure = true, nil
	e.instances, c.instance = append(e.instances, m.next), m.next
	if c.loadedAt.IsZero() {
		c.loadedAt = time.Now()
		for _, old := range [...]*release{e.desired, e.lastGood} {
			if !old.retryAt().IsZero() {
				old.retry.at = c.loadedAt
			}
		}
	}
}

func (m *move) startBeside() error {
	if err := m.prepare(); err != nil {
		return err
	}
	if err := m.noteCandidate(); err != nil {
		return err
	}
	version, err := m.start()
	if err == nil {
		err = version.LoadBeside(m.step.handlerCtx)
	}
	if err != nil && m.from != nil {
		return m.withRemedy(err, "")
	}
	return err
}

// noteCandidate puts on disk that from now on a file beside the plugin's code may be a candidate's.
func (m *move) noteCandidate() error {
	s, e := m.step, m.entry
	s.lookForWrites(e)
	s.mu.Lock()
	defer s.unlock()
	if e.built.written || e.record.HadCandidate {
		return s.wanted.Err()
	}
	e.record.HadCandidate = true
	return s.saveLocked(e)
}

// retireLocked ends a candidate's process in the background.
func (i *instance) retireLocked() {
	i.retiring = true
	i.version.Retire()
}

// promoteOrEndCandidate returns the candidate's process if the step can let that serve. Otherwise it has ended first.
func (s *step) promoteOrEndCandidate(m *move) (promotes bool, _ error) {
	if m.promotes == nil {
		return false, nil
	} else if len(s.moves) == 1 && m.mode == registry.Overlap {
		return true, nil
	}
	s.mu.Lock()
	defer s.unlock()
	i := m.promotes
	m.promotes = nil
	s.endCandidateLocked(m.entry)
	return false, s.awaitLocked(s.wanted, func() bool { return !slices.Contains(m.entry.instances, i) })
}
