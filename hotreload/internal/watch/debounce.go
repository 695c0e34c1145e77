package watch

import (
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"
)

// debounce is a pending call of Changed. Each event postpones it.
type debounce struct {
	due        time.Time
	firstEvent time.Time // zero if a new watch caused it, and no event has come since
	path       string    // of the latest event
	reported   bool      // Unsettled has been called
}

func (w *Watcher) onEvent(event fsnotify.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return
	}
	path := filepath.Clean(event.Name)
	parent, name := filepath.Dir(path), filepath.Base(path)
	written := event.Op == fsnotify.Write
	for l := range w.dirs.listeners(parent, allEntries) {
		if written && l.key == RootKey {
			continue
		}
		alias := filepath.Join(l.alias, name)
		if relevant := w.subscriptions[l.key].relevant; relevant == nil || relevant(alias) {
			w.postponeLocked(l.key, alias)
		}
	}
	if !written {
		for l := range w.dirs.listeners(parent, name) {
			w.postponeLocked(l.key, path)
		}
	}
	if event.Has(fsnotify.Create | fsnotify.Remove | fsnotify.Rename) {
		for _, key := range w.dirs.unwatchTree(path) {
			w.postponeLocked(key, path)
		}
	}
}

// dropWatches removes every watch after events were lost, since any may be out
// of date. The next calls of Watch add them again.
func (w *Watcher) dropWatches() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.closed {
		w.dirs.unwatchAll()
	}
}

// scheduleLocked returns a key's debounce, and starts one if there is none.
func (w *Watcher) scheduleLocked(key string) *debounce {
	d := w.debounces[key]
	if d == nil {
		d = &debounce{due: time.Now().Add(w.options.Debounce)}
		w.debounces[key] = d
		w.setTimerLocked(d.due)
	}
	return d
}

// postponeLocked restarts a key's debounce for an event at path.
func (w *Watcher) postponeLocked(key, path string) {
	d, now := w.scheduleLocked(key), time.Now()
	d.due, d.path = now.Add(w.options.Debounce), path
	if d.firstEvent.IsZero() {
		d.firstEvent = now
	}
}

// pollLocked falls back to polling for a key.
func (w *Watcher) pollLocked(key string, reason error) {
	w.polled[key] = true
	if w.nextPoll.IsZero() {
		w.nextPoll = time.Now().Add(pollInterval)
		w.setTimerLocked(w.nextPoll)
	}
	if !w.warned {
		w.warned, w.warning = true, reason
		w.setTimerLocked(time.Now())
	}
}

// setTimerLocked makes the timer fire no later than at.
func (w *Watcher) setTimerLocked(at time.Time) {
	if w.timerAt.IsZero() || at.Before(w.timerAt) {
		w.timerAt = at
		w.timer.Reset(time.Until(at))
	}
}

// fireTimers runs the callbacks that are due, outside the lock.
func (w *Watcher) fireTimers() {
	w.mu.Lock()
	now := time.Now()
	w.timerAt = time.Time{}
	changed, unsettled := w.expireDebouncesLocked(now)
	changed = append(changed, w.duePollsLocked(now)...)
	warning := w.warning
	w.warning = nil
	w.mu.Unlock()

	if warning != nil && w.options.Warn != nil {
		w.options.Warn(warning)
	}
	for key, path := range unsettled {
		if w.options.Unsettled != nil {
			w.options.Unsettled(key, path)
		}
	}
	for _, key := range changed {
		if w.options.Changed != nil {
			w.options.Changed(key)
		}
	}
}

// expireDebouncesLocked removes the debounces that have run out and returns their keys.
// It also returns the latest path of each key that has just become unsettled.
func (w *Watcher) expireDebouncesLocked(now time.Time) (changed []string, unsettled map[string]string) {
	unsettled = map[string]string{}
	for key, d := range w.debounces {
		if !d.due.After(now) {
			delete(w.debounces, key)
			changed = append(changed, key)
			continue
		}
		if !d.reported && !d.firstEvent.IsZero() && d.due.Sub(d.firstEvent) > unsettledAfter+w.options.Debounce {
			d.reported, unsettled[key] = true, d.path
		}
		w.setTimerLocked(d.due)
	}
	return changed, unsettled
}

func (w *Watcher) duePollsLocked(now time.Time) (keys []string) {
	if len(w.polled) == 0 {
		w.nextPoll, w.warned = time.Time{}, false
		return nil
	}
	if !w.nextPoll.After(now) {
		w.nextPoll = now.Add(pollInterval)
		for key := range w.polled {
			if w.debounces[key] == nil {
				keys = append(keys, key)
			}
		}
	}
	w.setTimerLocked(w.nextPoll)
	return keys
}
