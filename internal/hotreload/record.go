package hotreload

import (
	"bytes"
	"slices"
	"time"

	"github.com/plughost/plughost/internal/registry"
	"github.com/plughost/plughost/internal/store"
)

// stackDepth is how many earlier versions are kept to roll back to.
const stackDepth = 3

// save writes an entry's record as it is when the write's turn comes.
func (r *Reconciler) save(e *entry) error {
	e.saving.Lock()
	defer e.saving.Unlock()
	r.mu.Lock()
	record := cloneRecord(e.record)
	if e.move != nil && e.move.ahead {
		e.move.amend(&record, time.Now())
	}
	r.mu.Unlock()
	return r.store.Save(record)
}

// saveOrLog is for changes that have taken effect, whatever the disk says.
func (r *Reconciler) saveOrLog(e *entry) {
	if err := r.save(e); err != nil {
		r.registry.Logger().Error().Err(err).Str("plugin", e.name).Msg("a restart of the host would lose this change")
	}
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
			r.registry.Logger().Warn().Err(err).Msg("deleting unused versions")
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
		next.Proven, next.State, next.StateVersion = m.request.version.Proven, m.request.version.State, m.request.version.StateVersion
		record.Stack, record.Pin = popTo(record.Stack, m.request.version), clone(m.request.pin)
	case was != nil && was.Digest == to.digest:
		next = *was
		if m.request != nil {
			record.Pin = nil
		} else if record.Pin != nil && !bytes.Equal(was.Config, to.source) {
			record.Pin.ConfigSum = "" // from now on every config.json counts
		}
	case was != nil:
		record.Stack, record.Pin = push(record.Stack, *was), nil
	}
	if next.Config = to.source; was != nil && !m.ownState {
		next.State, next.StateVersion = was.State, was.StateVersion
	}
	record.Current, record.Dir, record.Pending, record.RefusedConfig = &next, m.dir, "", ""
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

// keepState stores what a release's on_unload returned.
func keepState(record *store.Record, rel *release, state registry.State) {
	if rel.code != nil {
		record.Registered = &store.Version{Version: state.Version, Time: time.Now(), State: state.Value, StateVersion: state.Version}
		return
	}
	for _, version := range versionsOf(record) {
		if version.Digest == rel.digest {
			version.State, version.StateVersion = state.Value, state.Version
			return
		}
	}
}

// savedState returns the state that a release's on_load is to get.
func savedState(record *store.Record, rel *release) registry.State {
	saved := record.Current
	if rel.code != nil {
		saved = record.Registered
	}
	if saved == nil {
		return registry.State{}
	}
	return stateOf(*saved)
}

func stateOf(version store.Version) registry.State {
	return registry.State{Value: version.State, Version: version.StateVersion}
}
