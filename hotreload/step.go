package hotreload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/plughost/plughost/hotreload/internal/source"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/registry"
)

// A step takes a group of plugins, most often one, from what runs to their
// targets. A start, a restart, a reload and a rollback are all steps. Either
// every move is committed or none is, and no name is in two steps at once.
type step struct {
	*Reconciler
	moves        []*move // in load order
	force        bool
	retry        bool // it tries again what has failed, and nobody waits for it
	sandbox      loader.Sandbox
	began        time.Time
	buildTimeout time.Duration
	holds        []func() // each lets a stored version be swept again

	// wanted ends when a newer edit supersedes the step. That interrupts a start or a
	// drain, but no lifecycle handler: those run under handlerCtx, which only abort ends.
	wanted, handlerCtx context.Context
	supersede, abort   context.CancelFunc

	paused bool // the old versions are drained, and calls wait; guarded by Reconciler.mu
}

// A move is one plugin's part in a step.
type move struct {
	step      *step
	entry     *entry
	from      *instance // nil if nothing runs
	old, to   *release  // old is that of from
	request   *request  // nil unless somebody asked for it
	reason    string
	by        string // the caller whose command it carries out
	dir       string
	previous  string        // the digest of the version that last served
	claim     *source.Claim // that of to
	following *source.Claim // the fleet's, if the plugin is deployed
	upgrade   bool          // new code replaces code that has served
	newCode   bool          // it is an upgrade, or the first code of its name
	alone     bool          // the old process is to end first

	burst     int  // of the deployment in which its files arrived
	continues bool // it completes the deployment that serves, and so pushes nothing on the stack

	setAside string // the plugin's files that a forced deployment replaces
	mode     registry.Mode
	next     *instance
	promotes *instance // the candidate's, if that runs the release already; changed only under the lock

	// These are guarded by Reconciler.mu.
	progress  string
	cancelled bool // by a rollback
	switching bool // the plugin's status follows what the registry reports
	ahead     bool // saves write the record as it will be after the move
	ownState  bool // the restored version refused the newer state
	unsaved   bool // it has changed the record
}

func (m *move) blame(err error) error {
	if err == nil {
		return nil
	}
	return &registry.ChangeError{Plugin: m.entry.name, Err: err}
}

func (r *Reconciler) newStepLocked(ctx context.Context, retry bool) *step {
	s := &step{Reconciler: r, retry: retry, began: time.Now(), sandbox: r.settings.Sandbox, buildTimeout: r.settings.BuildTimeout}
	s.handlerCtx, s.abort = context.WithCancel(ctx)
	s.wanted, s.supersede = context.WithCancel(s.handlerCtx)
	return s
}

func (r *Reconciler) beginStepLocked(names []string, targetOf func(*entry) *release, retry bool) {
	s := r.newStepLocked(r.life, retry)
	for _, name := range names {
		e := r.entries[name]
		m := &move{step: s, entry: e, from: e.running(), to: targetOf(e), dir: e.dir(), previous: e.currentDigest(), burst: e.deployment.burst}
		if m.request = e.requestFor(m.to, retry); e.deployed() != nil {
			m.following = e.claim
		}
		m.old, m.claim, m.alone = m.from.releaseOrNil(), m.to.claim, m.mustStartAloneLocked()
		m.upgrade = e.record.Current != nil && m.to.code == nil && m.to.digest != e.record.Current.Digest && !m.request.restores()
		m.newCode = m.upgrade || e.record.Current == nil && m.to.code == nil
		m.continues = m.upgrade && m.claim != nil && m.following == nil && e.deployment.continues(m.burst, m.claim.Files, time.Now())
		if c := e.candidate; c != nil && c.instance.releaseOrNil() == m.to {
			m.promotes, m.continues = c.instance, false
		}
		m.reason, m.by = m.describe(), m.credit()
		e.by = m.by
		e.move, s.moves = m, append(s.moves, m)
		s.force = s.force || m.request != nil && m.request.force
		if s.hold(m.to.digest); m.request.restores() {
			s.holds = append(s.holds, s.store.Records.Keep(m.request.version.State))
		}
		for _, version := range e.record.Versions() { // it may have to go back to these
			s.hold(version.Digest)
		}
	}
	r.tasks.Go(func() { s.finish(s.run()) })
}

const firstLoad = "first load"

func (m *move) describe() string {
	switch last := m.entry.lastGood; {
	case m.request != nil:
		return m.request.reason
	case m.returnReason() != "":
		return m.returnReason()
	case m.step.retry:
		return "it was tried again"
	case m.isPromotion():
		return m.entry.promoted.reason
	case m.from != nil && m.from.saving:
		return "it is restarted, to save its state while the shutdown waits"
	case m.to == m.old && m.from.missed() != "":
		return fmt.Sprintf("it is restarted, to be granted the new %q", m.from.missed())
	case m.from != nil && m.to == m.old:
		return "it is restarted, to find the files that its last process wrote"
	case m.to == last && m.entry.crashes > 0:
		return "it is restarted after a crash"
	case m.from == nil:
		return firstLoad
	case !m.to.sameCode(m.old) && m.step.noRolloutForLocked(m.entry, m.to.manifest) != "":
		return "its code changed, with no rollout: " + m.step.noRolloutForLocked(m.entry, m.to.manifest)
	case !m.to.sameCode(m.old):
		return "its code changed"
	case m.to.sandboxRules != m.old.sandboxRules:
		return "its sandbox changed"
	}
	return "its config changed"
}

func (m *move) isPromotion() bool {
	return m.entry.promoted.reason != "" && m.entry.promoted.digest == m.to.digest
}

// stillWantedLocked reports whether the move still leads where the plugin should go.
func (m *move) stillWantedLocked() bool {
	e := m.entry
	switch {
	case e.request != nil && e.request != m.request:
		return false
	case m.to == e.target:
		return true
	}
	return m.step.retry && m.step.mayRunLocked(e) && !e.decision.Due && (m.to == e.desired || m.to == e.lastGood)
}

func (s *step) hold(digest string) {
	if digest != "" {
		s.holds = append(s.holds, s.store.Versions.Hold(digest))
	}
}

// run checks the new versions and chooses their modes. The registry does the rest.
func (s *step) run() error {
	if first := s.moves[0]; len(s.moves) == 1 && first.onlyReconfigures() {
		return first.blame(first.reconfigure())
	}
	var changes []registry.Change
	for _, m := range s.moves {
		m.mode = m.chooseMode()
		promotes, err := s.promoteOrEndCandidate(m)
		if err == nil && !promotes {
			err = m.prepare()
		}
		if err != nil {
			return m.blame(err)
		}
		changes = append(changes, m.change())
	}
	options := registry.ReplaceOptions{Force: s.force, Wanted: s.wanted, Quiet: s.retry, Prepared: s.writeAhead, Commit: s.commit}
	return s.registry.Replace(s.handlerCtx, options, changes...)
}

func (m *move) change() registry.Change {
	c := registry.Change{
		Manifest: m.to.manifest, Mode: m.mode, Start: m.start, Restore: m.restore,
		Lossy: m.request.automatic(), SavesOnExit: m.from != nil && m.from.isServer(),
	}
	if m.request.restores() {
		c.Fallback = m.ownSavedState
	}
	return c
}

// ownSavedState returns the state that a restored version last left.
func (m *move) ownSavedState() (registry.SavedState, error) {
	m.step.mu.Lock()
	defer m.step.unlock()
	m.ownState = true
	return m.readStateLocked(m.request.version.State)
}

func (m *move) onlyReconfigures() bool {
	return m.from != nil && !m.step.force && m.to.sameCode(m.old) && m.to.sandboxRules == m.old.sandboxRules &&
		!m.to.same(m.old) && m.from.version.Instance.Accepts(m.to.config)
}

type configRefusal struct{ error }

func (e configRefusal) Unwrap() error { return e.error }

// reconfigure gives the running process its new config.
func (m *move) reconfigure() error {
	s := m.step
	if err := s.writeAhead(); err != nil {
		return err
	}
	switch err := m.from.version.Reconfigure(s.handlerCtx, m.to.config); {
	case errors.Is(err, wire.Timeout), errors.Is(err, wire.Unavailable):
		return err
	case err != nil:
		return configRefusal{err}
	}
	s.mu.Lock()
	defer s.unlock()
	m.from.release = m.to
	m.settleLocked(time.Now())
	s.publishLocked(s.entriesOfMoves)
	return nil
}

func (s *step) entriesOfMoves(yield func(*entry) bool) {
	for _, m := range s.moves {
		if !yield(m.entry) {
			return
		}
	}
}

func (m *move) enterLocked(t observe.Transition) {
	t.Reason, t.By, m.switching = cmp.Or(t.Reason, m.reason), m.by, true
	m.step.paused = m.step.paused || t.State == inspect.Unloading
	m.step.enterLocked(m.entry, t)
	if t.State == inspect.Reloading && m.from.hasOnUnload() && m.from.version.Instance.Err() != nil {
		m.step.saveLaterLocked(m.entry) // the old process has ended, and what follows may be slow
	}
	if m.progress = ""; t.State == inspect.Active {
		m.progressLocked(fmt.Sprintf("version %s waits for running calls to end", m.to.Version))
	}
}

// reportProgress says what a slow step is doing, or with "" that it is done.
func (m *move) reportProgress(progress string) {
	m.step.mu.Lock()
	defer m.step.unlock()
	m.progressLocked(progress)
	if m.step.publishLocked(m.step.entriesOfMoves); m.following != nil && m.following.Proposed {
		wakeup.Signal(m.step.passDue) // whoever waits for the proof passes it on
	}
}

func (m *move) progressLocked(progress string) {
	if m.progress = progress; progress != "" {
		m.step.observer.Queue(m.step.observer.Logger().Info().Str("plugin", m.entry.name).Str("progress", progress), "working")
	}
}
