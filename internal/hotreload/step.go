package hotreload

import (
	"context"
	"time"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/loader"
	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/store"
)

// A step takes a group of plugins, most often one, from what runs to their
// targets. A start, a restart, a reload and a rollback are all steps. Either
// every move is committed or none is.
type step struct {
	*Reconciler
	moves   []*move // in load order
	force   bool
	retry   bool // it tries again what has failed, and nobody waits for it
	paused  bool // it has drained the old versions
	sandbox loader.Sandbox

	// ctx ends when the step is no longer wanted, which counts until the drain is
	// over. Lifecycle handlers run under firm, which only force ends.
	ctx, firm      context.Context
	supersede, cut context.CancelFunc
	holds          []func() // release the stored versions that it keeps from being swept
}

// A move is one plugin's part in a step.
type move struct {
	step    *step
	entry   *entry
	from    *instance // nil if nothing runs
	to      *release
	request *request // nil unless somebody asked for it
	reason  string
	dir     string
	folder  *loader.Folder
	upgrade bool // new code replaces code that has served
	newCode bool // it is an upgrade, or the first code of its name
	alone   bool // the old process is to end first

	burst     int  // in which its files arrived
	continues bool // it completes the deployment that serves, and so pushes nothing

	mode     mode
	next     *instance
	trouble  error
	unloaded bool // the old version gave its state
	loaded   bool // the new one has taken it

	// These are guarded by Reconciler.mu.
	progress  string
	cancelled bool // by a rollback
	ended     bool // the step has ended the old process
	crashed   bool // which had crashed before that
	switching bool // it journals the plugin's states
	loading   bool // on_load runs behind the stand-in
	ahead     bool // saves write the record as it will be after the move
	ownState  bool // the restored version refused the newer state
	unsaved   bool // its commit changed the record
}

// moveError is the failure of one move, and so of its step.
type moveError struct {
	move *move
	error
}

func (e moveError) Unwrap() error { return e.error }

func (m *move) blame(err error) error {
	if err == nil {
		return nil
	}
	return moveError{m, err}
}

func (r *Reconciler) beginStepLocked(names []string, targetOf func(*entry) *release, retry bool) {
	s := &step{Reconciler: r, retry: retry, sandbox: r.settings.Sandbox}
	s.firm, s.cut = context.WithCancel(r.life)
	s.ctx, s.supersede = context.WithCancel(s.firm)
	for _, name := range names {
		e := r.entries[name]
		m := &move{step: s, entry: e, from: e.running, to: targetOf(e), request: e.request, dir: e.dir(), burst: e.deployment.burst}
		m.folder, m.alone = m.to.folder, m.mustStartAloneLocked()
		m.upgrade = e.record.Current != nil && m.to.code == nil && m.to.digest != e.record.Current.Digest && !m.request.restores()
		m.newCode = m.upgrade || e.record.Current == nil && m.to.code == nil
		m.continues = m.upgrade && m.folder != nil && e.deployment.continues(m.burst, m.folder.Files, time.Now())
		m.reason = m.describe()
		e.move, s.moves = m, append(s.moves, m)
		s.force = s.force || m.request != nil && m.request.force
		s.hold(m.to.digest, e.record)
	}
	r.tasks.Go(func() { s.finish(s.run()) })
}

func (m *move) describe() string {
	switch last := m.entry.lastGood; {
	case m.request != nil:
		return m.request.reason
	case m.returnReason() != "":
		return m.returnReason()
	case m.step.retry:
		return "it was tried again"
	case m.from != nil && m.from.saving:
		return "it is restarted, to save its state while the shutdown waits"
	case m.from != nil && m.to == m.from.release:
		return "it is restarted, to find the files that its last process wrote"
	case m.to == last && m.entry.crashes > 0:
		return "it is restarted after a crash"
	case m.from == nil:
		return "first load"
	case !m.to.sameCode(m.from.release):
		return "its code changed"
	case m.to.terms != m.from.release.terms:
		return "its sandbox changed"
	}
	return "its config changed"
}

// hold keeps what the step starts, and all that it may have to go back to.
func (s *step) hold(digest string, record store.Record) {
	digests := []string{digest}
	for _, version := range versionsOf(&record) {
		digests = append(digests, version.Digest)
	}
	for _, digest := range digests {
		if digest != "" {
			s.holds = append(s.holds, s.store.Hold(digest))
		}
	}
}

func (s *step) run() error {
	first := s.moves[0]
	if len(s.moves) == 1 && first.onlyReconfigures() {
		return s.reconfigure(first)
	}
	for _, m := range s.moves {
		m.mode = m.chooseMode()
		if err := s.prepare(m); err != nil {
			return m.blame(err)
		}
	}
	if len(s.moves) > 1 || first.mode != modeOverlap || first.from != nil && s.loader.Behind(first.entry.name) {
		return s.handOver()
	}
	return s.overlap(first)
}

func (m *move) onlyReconfigures() bool {
	if m.from == nil || m.step.force {
		return false
	}
	was := m.from.release
	return m.to.sameCode(was) && m.to.terms == was.terms && !m.to.same(was) && m.from.Accepts(m.to.config)
}

// writeAhead puts on disk what must be there before the new version serves: the
// pin of a rollback, or the mark of an upgrade, which a full disk refuses.
func (s *step) writeAhead(m *move) error {
	if !m.upgrade && !m.request.restores() {
		return nil
	}
	s.mu.Lock()
	if m.ahead = m.request.restores(); m.upgrade {
		m.entry.record.Pending = m.to.digest
	}
	s.mu.Unlock()
	return s.save(m.entry)
}

// enter journals a transition of the old or the new version.
func (m *move) enter(version *manifest.Manifest, state inspect.State) {
	r := m.step.Reconciler
	r.mu.Lock()
	defer r.mu.Unlock()
	m.switching = true
	r.enterLocked(m.entry, version, state, m.reason)
}
