package hotreload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/registry"
)

// prepare stores a move's version, and finds what it can of what would keep that
// from serving. The old version serves meanwhile. A trial's own versions are stored
// already, and get no second trial.
func (m *move) prepare() error {
	s := m.step
	if m.claim != nil && !s.inTrial() {
		if m.upgrade && m.claim.Unmet != nil && !s.force {
			return wire.Errorf(wire.Invalid, "%v (--force loads it as it is)", m.claim.Unmet)
		}
		if err := s.loader.Capture(s.wanted, m.claim.Folder); err != nil {
			return err
		}
	}
	if err := m.checkData(); err != nil {
		return err
	}
	if err := m.install(); err != nil {
		return err
	}
	if err := s.dryRun(m); err != nil {
		return err
	}
	if !m.testsLate() {
		if err := s.runExamples(m); err != nil {
			return err
		}
	}
	if m.mode != registry.Restart {
		return nil // starting it finds the rest
	}
	if err := m.checkSyntax(); err != nil {
		return syntaxError{err}
	}
	return s.loader.Build(s.wanted, m.spec(m.to))
}

// checkData keeps a file from its author's machine from taking the place of a deployed plugin's data, on every host at once.
func (m *move) checkData() error {
	if m.following == nil || m.claim == nil || !m.upgrade {
		return nil
	}
	var err error
	m.setAside, err = m.step.wouldSetAside(m.claim.Folder, m.step.force || m.following.Deployed.Last.Force)
	return err
}

// wouldSetAside lists the files of a plugin's that a version would replace. Without force, any is an error.
func (r *Reconciler) wouldSetAside(version *loader.Folder, force bool) (files string, _ error) {
	if files = strings.Join(r.store.WouldSetAside(version), ", "); files == "" || force {
		return files, nil
	}
	return files, wire.Errorf(wire.Invalid, `it would replace what the plugin has written on this host: %s. Delete that from its folder, or list it under "ignore" in the manifest. `+
		"With --force the folder's files take its place, and it is set aside", files)
}

func (m *move) install() error {
	s := m.step
	if m.to.manifest.Parts != nil && (m.from == nil || !m.from.isServer()) {
		return nil // each server's start does it, so that the skills serve if it fails
	}
	if err := s.loader.Install(s.wanted, m.spec(m.to)); err != nil && !m.newCode {
		return fmt.Errorf("%w\nThis version has run before. To run it on the system's packages, list its requirement files under \"ignore\" in the manifest", err)
	} else if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.unlock()
	m.to.slow = false
	return nil
}

// unproven reports whether the move brings new code that no other host has proven.
func (m *move) unproven() bool { return m.newCode && (m.following == nil || m.following.Proposed) }

// testsLate reports whether the example calls must wait until the old process has ended.
func (m *move) testsLate() bool { return m.mode == registry.Restart && m.to.exclusive() }

// checkSyntax reads the author's folder, so it checks only code that is new there.
func (m *move) checkSyntax() error {
	if !m.unproven() || m.claim == nil || m.step.inTrial() {
		return nil
	}
	return m.step.loader.CheckSyntax(m.step.wanted, m.claim.Folder)
}

func (m *move) start() (_ *registry.Version, err error) {
	s := m.step
	if m.next = m.promotes; m.next != nil {
		return m.next.version, nil
	}
	if m.testsLate() {
		if err := s.runExamples(m); err != nil {
			return nil, err
		}
	}
	var replaces *loader.Instance
	if m.from != nil && !s.force && (m.upgrade || m.to.sameCode(m.old) && !bytes.Equal(m.to.config.JSON, m.old.config.JSON)) {
		replaces = m.from.version.Instance
	}
	if m.next, err = m.launch(s.wanted, m.to, replaces); err == nil {
		return m.next.version, nil
	}
	if s.wanted.Err() == nil && m.mode != registry.Restart && m.checkSyntax() != nil {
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
	var resolved []byte
	if m.following != nil && m.following.Digest == rel.digest {
		resolved = m.following.Resolved
	}
	return loader.Spec{
		Resolved: resolved,
		Manifest: rel.manifest, Config: rel.config, Digest: rel.digest, Previous: m.previous, Code: rel.code,
		SourceDir: m.dir, Sandbox: s.sandbox, BuildTimeout: s.buildTimeout, Throwaway: s.inTrial(), Progress: m.reportProgress,
	}
}

// writeAhead puts on disk what must be there before the new versions serve: the pin
// of a rollback, or the pending digest of an upgrade. If it cannot be saved, the step fails.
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
	return s.wanted.Err()
}

// chooseMode looks at the disk, so it runs without the lock.
func (m *move) chooseMode() registry.Mode {
	switch declared := registry.Mode(m.to.manifest.Reload); {
	case m.from == nil:
		return registry.Overlap
	case m.alone:
		return registry.Restart
	case declared != "":
		return declared
	case m.old.exclusive(), len(m.step.store.Copies.Written(m.entry.name)) > 0:
		return registry.Restart
	case m.from.handsOver():
		return registry.Handover
	}
	return registry.Overlap
}

// mustStartAloneLocked reports whether the old process has to end first, whatever the manifest says.
func (m *move) mustStartAloneLocked() bool {
	// A record of state format 1 may mark a config as refused because a process could
	// not start beside the old one. A config that on_reload refused goes to on_reload
	// again, and so never comes here.
	marked := m.to.sameCode(m.entry.lastGood) && m.entry.record.RefusedConfig == sum(m.to.configText)
	return m.from != nil && (m.request != nil && m.request.force || m.from.mustRestart() || marked)
}

// exclusive reports whether the manifest allows only one process at a time.
func (spec releaseSpec) exclusive() bool {
	return registry.Mode(spec.manifest.Reload) == registry.Restart
}

// withRemedy adds what to do to the failure of a version that was started beside
// the old process, if that process may be its cause.
func (m *move) withRemedy(err error, orForce string) error {
	if m.from.version.Instance.PID == 0 || m.request.automatic() || isFinal(err) || errors.Is(err, wire.Unavailable) {
		return err
	}
	return fmt.Errorf("%w\nIt was started beside the running process. If the two cannot share a port, a lock or a file, "+
		`set "reload": "restart" in the manifest%s`, err, orForce)
}
