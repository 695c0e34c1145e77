package watch

import (
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"
)

// spell is the wait for one owner to go quiet.
type spell struct {
	due      time.Time
	began    time.Time // the first event; zero if there was none
	path     string    // of the last event
	reported bool      // as restless
}

func (w *Watcher) hear(event fsnotify.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return
	}
	path := filepath.Clean(event.Name)
	parent, name := filepath.Dir(path), filepath.Base(path)
	written := event.Op == fsnotify.Write
	for l := range w.dirs.listeners(parent, everyName) {
		// Writing to a file, such as a log, cannot make or unmake a plugin folder.
		if written && l.owner == "" {
			continue
		}
		shown := filepath.Join(l.shown, name)
		if matters := w.owners[l.owner].matters; matters == nil || matters(shown) {
			w.disturbLocked(l.owner, shown)
		}
	}
	if !written {
		for l := range w.dirs.listeners(parent, name) {
			w.disturbLocked(l.owner, path)
		}
	}
	if event.Has(fsnotify.Create | fsnotify.Remove | fsnotify.Rename) {
		for _, owner := range w.dirs.unwatchTree(path) {
			w.disturbLocked(owner, path)
		}
	}
}

// distrustWatches has every watch renewed, as a lost event may have ended any of them.
func (w *Watcher) distrustWatches() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.closed {
		w.dirs.unwatchAll()
	}
}

// scheduleLocked makes sure that Changed is to come.
func (w *Watcher) scheduleLocked(owner string) *spell {
	s := w.spells[owner]
	if s == nil {
		s = &spell{due: time.Now().Add(w.options.Debounce)}
		w.spells[owner] = s
		w.setAlarmLocked(s.due)
	}
	return s
}

// disturbLocked starts an owner's quiet spell again.
func (w *Watcher) disturbLocked(owner, path string) {
	s, now := w.scheduleLocked(owner), time.Now()
	s.due, s.path = now.Add(w.options.Debounce), path
	if s.began.IsZero() {
		s.began = now
	}
}

func (w *Watcher) pollLocked(owner string, reason error) {
	w.blind[owner] = true
	if w.nextPoll.IsZero() {
		w.nextPoll = time.Now().Add(pollInterval)
		w.setAlarmLocked(w.nextPoll)
	}
	if !w.warned {
		w.warned, w.warning = true, reason
		w.setAlarmLocked(time.Now())
	}
}

func (w *Watcher) setAlarmLocked(at time.Time) {
	if w.alarmAt.IsZero() || at.Before(w.alarmAt) {
		w.alarmAt = at
		w.alarm.Reset(time.Until(at))
	}
}

// ring makes the callbacks that are due, outside the lock.
func (w *Watcher) ring() {
	w.mu.Lock()
	now := time.Now()
	w.alarmAt = time.Time{}
	changed, restless := w.endSpellsLocked(now)
	changed = append(changed, w.duePollsLocked(now)...)
	warning := w.warning
	w.warning = nil
	w.mu.Unlock()

	if warning != nil && w.options.Warn != nil {
		w.options.Warn(warning)
	}
	for owner, path := range restless {
		if w.options.Restless != nil {
			w.options.Restless(owner, path)
		}
	}
	for _, owner := range changed {
		if w.options.Changed != nil {
			w.options.Changed(owner)
		}
	}
}

func (w *Watcher) endSpellsLocked(now time.Time) (quiet []string, restless map[string]string) {
	restless = map[string]string{}
	for owner, s := range w.spells {
		if !s.due.After(now) {
			delete(w.spells, owner)
			quiet = append(quiet, owner)
			continue
		}
		if !s.reported && !s.began.IsZero() && s.due.Sub(s.began) > restlessAfter+w.options.Debounce {
			s.reported, restless[owner] = true, s.path
		}
		w.setAlarmLocked(s.due)
	}
	return quiet, restless
}

func (w *Watcher) duePollsLocked(now time.Time) (owners []string) {
	if len(w.blind) == 0 {
		w.nextPoll, w.warned = time.Time{}, false
		return nil
	}
	if !w.nextPoll.After(now) {
		w.nextPoll = now.Add(pollInterval)
		for owner := range w.blind {
			if w.spells[owner] == nil {
				owners = append(owners, owner)
			}
		}
	}
	w.setAlarmLocked(w.nextPoll)
	return owners
}
