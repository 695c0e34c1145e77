// Package watch debounces file events. Directories are watched under a key of
// the caller's choice, and a burst of events in them yields one call of Changed
// for that key.
package watch

import (
	"errors"
	"sync"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// pollInterval is how often Changed is called for a key with a directory that cannot be watched.
	pollInterval = time.Second
	// unsettledAfter is how long a key's files may keep changing before Unsettled is called.
	unsettledAfter = 5 * time.Second
)

// RootKey is the key for the directories that contain the watched folders. Writes
// to their files are ignored, since those neither add nor remove a folder.
const RootKey = ""

// Options configure a Watcher. The callbacks run one at a time on the
// watcher's goroutine, must not block, and may be nil.
type Options struct {
	Debounce time.Duration // how long a key must be without events before Changed is called
	Rescan   time.Duration // the time between calls of RescanDue; zero means no periodic calls

	Changed   func(key string)       // the key's files may have changed
	RescanDue func()                 // the Rescan interval has passed, or events were lost
	Unsettled func(key, path string) // path keeps changing, which delays Changed
	Warn      func(error)            // a directory cannot be watched, and is polled instead
}

// Target is what is watched for one key.
type Target struct {
	Dirs     []string               // absolute paths, which need not exist yet
	Relevant func(path string) bool // filters events by their path below Dirs; nil accepts all
}

// Watcher serves any number of keys with one fsnotify watcher. It is safe for concurrent use.
type Watcher struct {
	options Options
	stop    chan struct{}
	running sync.WaitGroup

	mu            sync.Mutex
	closed        bool
	dirs          *directories
	subscriptions map[string]*subscription
	polled        map[string]bool      // keys with a directory that cannot be watched
	debounces     map[string]*debounce // keys for which a call of Changed is pending
	timer         *time.Timer          // fires for the earliest debounce, poll or warning
	timerAt       time.Time            // zero while the timer is stopped
	nextPoll      time.Time
	warning       error // to be passed to Warn
	warned        bool  // Warn is called once for each period of polling
}

// subscription is what Watch last set for a key.
type subscription struct {
	relevant  func(path string) bool
	listeners map[listener]bool
}

// New starts a Watcher, which must be closed.
func New(options Options) *Watcher {
	notifier, err := fsnotify.NewWatcher()
	return start(options, notifier, err)
}

func start(options Options, notifier *fsnotify.Watcher, unavailable error) *Watcher {
	w := &Watcher{
		options:       options,
		stop:          make(chan struct{}),
		dirs:          newDirectories(notifier, unavailable),
		subscriptions: map[string]*subscription{},
		polled:        map[string]bool{},
		debounces:     map[string]*debounce{},
		timer:         time.NewTimer(time.Hour),
	}
	w.timer.Stop()
	var events <-chan fsnotify.Event
	lost := make(chan struct{}, 1)
	if notifier != nil {
		events = notifier.Events
		w.running.Go(func() { readErrors(notifier.Errors, lost) })
	}
	w.running.Go(func() { w.run(events, lost) })
	return w
}

// readErrors takes no lock, because fsnotify holds its own while it sends an error.
func readErrors(failures <-chan error, lost chan<- struct{}) {
	for err := range failures {
		if errors.Is(err, syscall.EINVAL) {
			continue // a folder was moved and then deleted, which events have already reported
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
			w.onEvent(event)
		case <-w.timer.C:
			w.fireTimers()
		case <-lost:
			w.dropWatches()
			w.rescanDue()
		case <-rescan:
			w.rescanDue()
		}
	}
}

func (w *Watcher) rescanDue() {
	if w.options.RescanDue != nil {
		w.options.RescanDue()
	}
}

// Watch sets what is watched for a key. Call it again after each Changed, to
// renew the watches of folders that were replaced, renamed or re-linked. A new
// watch causes a call of Changed, since a change may have preceded it.
func (w *Watcher) Watch(key string, target Target) {
	requests := requestsFor(key, target.Dirs)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return
	}
	old := w.subscriptions[key]
	current := &subscription{relevant: target.Relevant, listeners: make(map[listener]bool, len(requests))}
	w.subscriptions[key] = current
	delete(w.polled, key)
	for _, request := range requests {
		l, isNew, err := w.dirs.listen(request)
		current.listeners[l] = true
		if isNew {
			w.scheduleLocked(key)
		}
		if err != nil {
			w.pollLocked(key, err)
		}
	}
	if old != nil {
		for l := range old.listeners {
			if !current.listeners[l] {
				w.dirs.unlisten(l)
			}
		}
	}
}

// Forget ends the watches of a key.
func (w *Watcher) Forget(key string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if old := w.subscriptions[key]; old != nil && !w.closed {
		for l := range old.listeners {
			w.dirs.unlisten(l)
		}
	}
	delete(w.subscriptions, key)
	delete(w.polled, key)
	delete(w.debounces, key)
}

// Busy reports whether a key has had events that Changed has yet to report.
func (w *Watcher) Busy(key string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.debounces[key]
	return s != nil && !s.firstEvent.IsZero()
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
