package hotreload

import (
	"context"
	"errors"

	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/registry"
)

// prepare stores a move's version, and finds what it can of what would keep that
// from serving. The old version serves meanwhile. A trial's own versions are stored
// already, and get no second trial.
func (m *move) prepare() error {
	s := m.step
	if m.claim != nil && !s.inTrial() {
		if err := s.loader.Capture(s.ctx, m.claim.Folder); err != nil {
			return err
		}
	}
	if err := s.dryRun(m); err != nil {
		return err
	}
	if !m.testsLate() {
		if err := s.test(m); err != nil {
			return err
		}
	}
	if m.mode != registry.Restart {
		return nil // starting it finds the rest
	}
	if err := m.checkSyntax(); err != nil {
		return syntaxError{err}
	}
	return s.loader.Build(s.ctx, m.spec(m.to))
}

// testsLate reports whether the example calls must wait until the old process has ended.
func (m *move) testsLate() bool { return m.mode == registry.Restart && m.to.exclusive() }

// checkSyntax reads the author's folder, so it checks only code that is new there.
func (m *move) checkSyntax() error {
	if !m.newCode || m.claim == nil || m.step.inTrial() {
		return nil
	}
	return m.step.loader.CheckSyntax(m.step.ctx, m.claim.Folder)
}

// start starts the process of the new version.
func (m *move) start() (_ *registry.Version, err error) {
	s := m.step
	s.mu.Lock()
	if s.paused && m.from != nil && m.from.handsOverState() {
		s.saveLaterLocked(m.entry) // the old process has ended, and this start may be slow
	}
	s.unlock()
	if m.testsLate() {
		if err := s.test(m); err != nil {
			return nil, err
		}
	}
	var replaces *loader.Instance
	if m.upgrade && m.from != nil && !s.force {
		replaces = m.from.version.Instance
	}
	if m.next, err = m.launch(s.ctx, m.to, replaces); err == nil {
		return m.next.version, nil
	}
	if s.ctx.Err() == nil && m.mode != registry.Restart && m.checkSyntax() != nil {
		return nil, syntaxError{err}
	}
	return nil, err
}

// restore starts the old version again, after a restart has failed.
func (m *move) restore(ctx context.Context) (*registry.Version, error) {
	s, e := m.step, m.entry
	s.mu.Lock()
	defer s.unlock()
	if s.unneededLocked(e) {
		return nil, errors.New("the host is shutting down")
	}
	var again *instance
	var err error
	if s.unlocked(func() { again, err = m.launch(ctx, m.old, nil) }); err != nil {
		return nil, err
	}
	again.since, e.instances = m.from.since, append(e.instances, again)
	return again.version, nil
}

func (m *move) spec(rel *release) loader.Spec {
	s := m.step
	return loader.Spec{
		Manifest: rel.manifest, Config: rel.config, Digest: rel.digest, Code: rel.code,
		SourceDir: m.dir, Sandbox: s.sandbox, Throwaway: s.inTrial(), Progress: m.reportProgress,
	}
}

// writeAhead puts on disk what must be there before the new versions serve: the
// pin of a rollback, or the mark of an upgrade, which a full disk refuses.
func (s *step) writeAhead() error {
	s.mu.Lock()
	defer s.unlock()
	for _, m := range s.moves {
		if m.ahead = m.request.restores(); m.upgrade {
			m.entry.record.Pending = m.to.digest
		} else if !m.ahead {
			continue
		}
		if err := s.saveLocked(m.entry); err != nil {
			return m.blame(err)
		}
	}
	return s.ctx.Err()
}
