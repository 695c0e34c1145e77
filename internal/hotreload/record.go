package hotreload

import (
	"slices"
	"time"

	"github.com/plughost/plughost/internal/store"
)

// stackDepth is how many earlier versions are kept to roll back to.
const stackDepth = 3

// save writes an entry's record as it is when the write's turn comes.
func (r *Reconciler) save(e *entry) (err error) {
	r.mu.Lock()
	e.saves++
	r.mu.Unlock()
	e.saving.Lock()
	defer e.saving.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		e.saves, e.saveFailed = e.saves-1, err != nil
	}()
	if err := r.fileLargeStates(e); err != nil {
		return err
	}
	r.mu.Lock()
	record, stateFiles := cloneRecord(e.record), e.stateFilesLocked()
	if e.move != nil && e.move.ahead {
		e.move.amend(&record, time.Now())
	}
	r.mu.Unlock()
	if err := r.store.Save(record); err != nil {
		return err
	}
	r.store.SweepStates(e.name, stateFiles)
	return nil
}

// saveOrLog is for changes that have taken effect, whatever the disk says.
func (r *Reconciler) saveOrLog(e *entry) {
	if err := r.save(e); err != nil {
		r.observer.Logger().Error().Err(err).Str("plugin", e.name).Msg("a restart of the host would lose this change")
	}
}

// saveLater may be called under the lock.
func (r *Reconciler) saveLater(e *entry) {
	e.saves++
	r.tasks.Go(func() {
		r.saveOrLog(e)
		r.mu.Lock()
		defer r.mu.Unlock()
		e.saves--
	})
}

// sweep deletes unused versions whenever that is due.
func (r *Reconciler) sweep() {
	for {
		select {
		case <-r.sweepDue:
		case <-r.quit:
			return
		}
		if err := r.store.Sweep(); err != nil {
			r.observer.Logger().Warn().Err(err).Msg("deleting unused versions")
		}
	}
}

func cloneRecord(record store.Record) store.Record {
	record.Stack = slices.Clone(record.Stack)
	record.Current, record.Registered, record.Pin = clone(record.Current), clone(record.Registered), clone(record.Pin)
	return record
}

func clone[T any](value *T) *T {
	if value == nil {
		return nil
	}
	return new(*value)
}

// amend makes a record say that the move is done, and reports whether that changed it.
func (m *move) amend(record *store.Record, now time.Time) (changed bool) {
	to, was := m.to, record.Current
	if to.code != nil || to == m.entry.lastGood && m.request == nil && record.Dir == m.dir {
		return false
	}
	next := store.Version{Digest: to.digest, Version: to.Version.String(), Time: now}
	switch {
	case m.request.restores():
		next.Proven = m.request.version.Proven
		next.TakeState(m.request.version)
		if record.Suspicion = nil; m.request.automatic() {
			record.Suspicion = m.request.suspicion()
		}
		record.Stack, record.Pin = popTo(record.Stack, m.request.version), clone(m.request.pin)
	case was != nil && was.Digest == to.digest:
		next = *was
		if m.request != nil {
			record.Pin, record.Suspicion = nil, nil
		}
	case was != nil:
		if record.Pin = nil; !m.continues {
			record.Stack = push(record.Stack, *was)
		}
		if s := record.Suspicion; s != nil && (s.Digest != to.digest || m.request != nil) {
			record.Suspicion = nil
		}
	}
	if next.Config = to.source; was != nil && !m.ownState {
		next.TakeState(*was)
	}
	if to != m.entry.lastGood || m.request != nil { // or else only its folder has moved
		record.RefusedConfig = ""
	}
	record.Current, record.Dir, record.Pending = &next, m.dir, ""
	return true
}

// push drops the oldest version of a full stack, unless that is the only proven one.
func push(stack []store.Version, replaced store.Version) []store.Version {
	stack = slices.Insert(stack, 0, replaced)
	if len(stack) <= stackDepth {
		return stack
	}
	drop := stackDepth
	if slices.IndexFunc(stack, func(v store.Version) bool { return v.Proven }) == drop {
		drop--
	}
	return slices.Delete(stack, drop, drop+1)
}

// popTo returns what lies below a version, which an earlier step may have taken
// off the stack since it was chosen.
func popTo(stack []store.Version, restored store.Version) []store.Version {
	at := slices.IndexFunc(stack, func(v store.Version) bool { return v.Digest == restored.Digest && v.Time.Equal(restored.Time) })
	if at < 0 {
		return slices.DeleteFunc(stack, func(v store.Version) bool { return v.Time.After(restored.Time) })
	}
	return stack[at+1:]
}

// versionsOf returns the versions of a record that have files, newest first.
func versionsOf(record *store.Record) (versions []*store.Version) {
	if record.Current != nil {
		versions = append(versions, record.Current)
	}
	for i := range record.Stack {
		versions = append(versions, &record.Stack[i])
	}
	return versions
}
