// Package watch turns file events into one "look again" for each owner, once
// that owner's files have gone quiet.
package watch

import (
	"errors"
	"sync"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// pollInterval applies to owners with a directory that gives no events.
	pollInterval = time.Second
	// restlessAfter is how long an owner's files may keep changing before that is reported.
	restlessAfter = 5 * time.Second
)

// Options configure a Watcher. The callbacks run one at a time on the
// watcher's goroutine, must not block, and may be nil.
type Options struct {
	Debounce time.Duration // the quiet spell
	Rescan   time.Duration // between calls of Everything; none if zero

	Changed    func(owner string)       // look at this owner again; "" means scan the directories
	Everything func()                   // a rescan is due, or events were lost
	Restless   func(owner, path string) // path keeps changing; the next Changed ends it
	Warn       func(error)              // file events are unavailable or ran out, so it polls
}

// Target is what is watched for one owner.
type Target struct {
	Dirs    []string               // absolute; a missing one is awaited
	Matters func(path string) bool // is given paths as Dirs spells them; nil means that all do
}

// Watcher watches any number of owners through one source of events. It is safe for concurrent use.
type Watcher struct {
	options Options
	stop    chan struct{}
	running sync.WaitGroup

	mu       sync.Mutex
	closed   bool
	dirs     *directories
	owners   map[string]*owner
	blind    map[string]bool   // owners that are polled
	spells   map[string]*spell // owners whose Changed is to come
	alarm    *time.Timer
	alarmAt  time.Time // zero if the alarm is not set
	nextPoll time.Time
	warning  error // to be passed to Warn
	warned   bool
}

type owner struct {
	matters   func(path string) bool
	listeners map[listener]bool
}

// New starts a Watcher, which must be closed.
func New(options Options) *Watcher {
	source, err := fsnotify.NewWatcher()
	return start(options, source, err)
}

func start(options Options, source *fsnotify.Watcher, unavailable error) *Watcher {
	w := &Watcher{
		options: options,
		stop:    make(chan struct{}),
		dirs:    newDirectories(source, unavailable),
		owners:  map[string]*owner{},
		blind:   map[string]bool{},
		spells:  map[string]*spell{},
		alarm:   time.NewTimer(time.Hour),
	}
	w.alarm.Stop()
	var events <-chan fsnotify.Event
	lost := make(chan struct{}, 1)
	if source != nil {
		events = source.Events
		w.running.Go(func() { readErrors(source.Errors, lost) })
	}
	w.running.Go(func() { w.run(events, lost) })
	return w
}

// readErrors takes no lock, because fsnotify holds its own while it sends an error.
func readErrors(failures <-chan error, lost chan<- struct{}) {
	for err := range failures {
		if errors.Is(err, syscall.EINVAL) {
			continue // a folder was moved and then deleted, which events have told already
		}
		select {
		case lost <- struct{}{}:
		default:
		}
	}
}

func (w *Watcher) run(events <-chan fsnotify.Event, lost <-chan struct{}) {
	var rescan <-chan time.Time
	if w.options.Rescan > 0 {
		rescan = time.Tick(w.options.Rescan)
	}
	for {
		select {
		case <-w.stop:
			return
		case event, open := <-events:
			if !open {
				return
			}
			w.hear(event)
		case <-w.alarm.C:
			w.ring()
		case <-lost:
			w.distrustWatches()
			w.everything()
		case <-rescan:
			w.everything()
		}
	}
}

func (w *Watcher) everything() {
	if w.options.Everything != nil {
		w.options.Everything()
	}
}

// Watch sets what is watched for an owner. Call it after each look: that is
// what renews the watches of folders that were replaced, renamed or re-linked.
// If a watch is new, Changed follows, since a change may have come before it.
func (w *Watcher) Watch(name string, target Target) {
	wanted := locate(name, target.Dirs)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return
	}
	old := w.owners[name]
	current := &owner{matters: target.Matters, listeners: make(map[listener]bool, len(wanted))}
	w.owners[name] = current
	delete(w.blind, name)
	for _, want := range wanted {
		l, fresh, err := w.dirs.listen(want)
		current.listeners[l] = true
		if fresh {
			w.scheduleLocked(name)
		}
		if err != nil {
			w.pollLocked(name, err)
		}
	}
	if old != nil {
		for l := range old.listeners {
			if !current.listeners[l] {
				w.dirs.leave(l)
			}
		}
	}
}

// Forget ends the watches of an owner.
func (w *Watcher) Forget(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if old := w.owners[name]; old != nil && !w.closed {
		for l := range old.listeners {
			w.dirs.leave(l)
		}
	}
	delete(w.owners, name)
	delete(w.blind, name)
	delete(w.spells, name)
}

// Busy reports whether events have come for an owner whose quiet spell is not over.
func (w *Watcher) Busy(name string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.spells[name]
	return s != nil && !s.began.IsZero()
}

// Close stops the watcher. No callback runs after it returns, so a callback
// must not call it. It is safe to call twice.
func (w *Watcher) Close() {
	w.mu.Lock()
	if !w.closed {
		w.closed = true
		close(w.stop)
		w.dirs.close()
	}
	w.mu.Unlock()
	w.running.Wait()
}
