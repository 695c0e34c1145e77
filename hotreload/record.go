package hotreload

import (
	"errors"
	"slices"
	"time"

	"github.com/plughost/plughost/internal/record"
)

// saveLocked writes an entry's record as a new revision. It gives the lock up meanwhile.
func (r *Reconciler) saveLocked(e *entry) (err error) {
	e.record.Revision++
	next := r.store.Records.Snapshot(e.record)
	if e.move != nil && e.move.ahead {
		e.move.amend(&next, time.Now())
	}
	r.unlocked(func() { err = r.store.Records.Save(next) })
	if err != nil && !errors.Is(err, record.ErrStale) { // stale means that a newer one is on disk
		return err
	}
	e.savedRevision = max(e.savedRevision, next.Revision)
	return nil
}

// saveOrLogLocked is for changes that have taken effect, whatever the disk says.
func (r *Reconciler) saveOrLogLocked(e *entry) {
	if err := r.saveLocked(e); err != nil {
		r.observer.Queue(r.observer.Logger().Error().Err(err).Str("plugin", e.name), "a restart of the host would lose this change")
	}
}

// saveLaterLocked keeps the lock, and saves in the background.
func (r *Reconciler) saveLaterLocked(e *entry) {
	e.record.Revision++ // so that the entry is not forgotten first
	r.tasks.Go(func() {
		r.mu.Lock()
		defer r.unlock()
		r.saveOrLogLocked(e)
	})
}

// sweep deletes the versions that no record names.
func (r *Reconciler) sweep() {
	if err := r.store.Versions.Sweep(r.store.Records.Digests); err != nil {
		r.observer.Logger().Warn().Err(err).Msg("deleting unused versions")
	}
}

// amend makes a record say that the move is done, and reports whether that changed it.
func (m *move) amend(rec *record.Record, now time.Time) (changed bool) {
	to, was := m.to, rec.Current
	if to.code != nil || to == m.entry.lastGood && m.request == nil && rec.Dir == m.dir {
		return false
	}
	next := record.Version{Digest: to.digest, Version: to.Version.String(), Time: now}
	switch {
	case m.request.restores():
		next.Proven = m.request.version.Proven
		next.State = m.request.version.State
		rec.Stack, rec.Pin, rec.Suspicion = popTo(rec.Stack, m.request.version), nil, nil
		if m.request.pin != nil {
			rec.Pin = new(*m.request.pin)
		}
		if m.request.suspicion != nil && !m.request.final {
			rec.Suspicion = m.request.suspicion()
		}
	case was != nil && was.Digest == to.digest:
		next = *was
		if m.request != nil && (rec.Pin == nil || rec.Pin.Rollout == nil) { // no restart decides a rollout
			rec.Pin, rec.Suspicion = nil, nil
		}
	case was != nil:
		if rec.Pin, rec.HadCandidate = nil, false; !m.continues {
			rec.Stack = record.Push(rec.Stack, *was, func(v record.Version) bool { return v.Proven })
		}
		if s := rec.Suspicion; s != nil && (s.Digest != to.digest || m.request != nil) {
			rec.Suspicion = nil
		}
	}
	if next.Config = to.configText; was != nil && !m.ownState {
		next.State = was.State
	}
	if to != m.entry.lastGood || m.request != nil { // or else only its folder has moved
		rec.RefusedConfig = ""
	}
	rec.Current, rec.Dir, rec.Pending = &next, m.dir, ""
	return true
}

// popTo returns what lies below a version, which an earlier step may have taken
// off the stack since it was chosen.
func popTo(stack []record.Version, restored record.Version) []record.Version {
	at := slices.IndexFunc(stack, func(v record.Version) bool { return v.Digest == restored.Digest && v.Time.Equal(restored.Time) })
	if at < 0 {
		return slices.DeleteFunc(stack, func(v record.Version) bool { return v.Time.After(restored.Time) })
	}
	return stack[at+1:]
}
