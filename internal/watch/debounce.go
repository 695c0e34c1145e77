package watch

import (
	"maps"
	"path/filepath"
	"slices"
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

// scheduleLocked returns a key's debounce, and starts one if there is none.
func (w *Watcher) scheduleLocked(key string) *debounce {
	d := w.debounces[key]
	if d == nil {
		d = &debounce{due: time.Now().Add(w.options.Debounce)}
		w.debounces[key] = d
		w.after(w.options.Debounce, func() { w.expire(key, d) })
	}
	return d
}

func (w *Watcher) postponeLocked(key, path string) {
	d, now := w.scheduleLocked(key), time.Now()
	d.due, d.path = now.Add(w.options.Debounce), path
	if d.firstEvent.IsZero() {
		d.firstEvent = now
	}
}

// expire calls Changed if a debounce has run out, and otherwise waits for its new end.
func (w *Watcher) expire(key string, d *debounce) {
	w.mu.Lock()
	callback := func() {}
	switch left := time.Until(d.due); {
	case w.debounces[key] != d: // the key was forgotten
	case left <= 0:
		delete(w.debounces, key)
		callback = func() { w.options.Changed(key) }
	default:
		w.after(left, func() { w.expire(key, d) })
		if path := d.path; !d.reported && !d.firstEvent.IsZero() && d.due.Sub(d.firstEvent) > unsettledAfter+w.options.Debounce {
			d.reported, callback = true, func() { w.options.Unsettled(key, path) }
		}
	}
	w.mu.Unlock()
	callback()
}

// pollLocked falls back to polling for a key. Warn is called once for each period of polling.
func (w *Watcher) pollLocked(key string, reason error) {
	w.polled[key] = true
	if !w.polling {
		w.polling = true
		w.after(0, func() { w.options.Warn(reason) })
		w.after(pollInterval, w.poll)
	}
}

// poll calls Changed for each polled key for which no call is pending.
func (w *Watcher) poll() {
	w.mu.Lock()
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(w.polled)), func(key string) bool { return w.debounces[key] != nil })
	if w.polling = len(w.polled) > 0; w.polling {
		w.after(pollInterval, w.poll)
	}
	w.mu.Unlock()
	for _, key := range keys {
		w.options.Changed(key)
	}
}
