// Package watch debounces file events. Directories are watched under a key of
// the caller's choice, and a burst of events in them yields one call of Changed
// for that key.
package watch

import (
	"context"
	"errors"
	"sync"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/plughost/plughost/internal/wakeup"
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
// watcher's goroutine, and must not block.
type Options struct {
	Debounce time.Duration // how long a key must be without events before Changed is called
	Rescan   time.Duration // the time between calls of RescanDue; zero means no periodic calls

	Changed   func(key string)       // the key's files may have changed
	RescanDue func()                 // the Rescan interval has passed, or events were lost
	Unsettled func(key, path string) // path keeps changing, which delays Changed
	Warn      func(error)            // a directory cannot be watched, and is polled instead
}

type Target struct {
	Dirs     []string               // absolute paths, which need not exist yet
	Relevant func(path string) bool // filters events by their path below Dirs; nil accepts all
}

// Watcher serves any number of keys with one fsnotify watcher. It is safe for concurrent use.
type Watcher struct {
	options Options
	ctx     context.Context // ends with Close
	cancel  context.CancelFunc
	due     chan func() // work for the watcher's goroutine
	running sync.WaitGroup

	mu            sync.Mutex
	dirs          directories
	subscriptions map[string]subscription
	polled        map[string]bool      // keys with a directory that cannot be watched
	debounces     map[string]*debounce // keys for which a call of Changed is pending
	polling       bool                 // a call of poll is scheduled
}

// subscription is what Watch last set for a key.
type subscription struct {
	relevant  func(path string) bool
	listeners map[listener]bool
}

// New starts a Watcher, which must be closed.
func New(options Options) *Watcher {
	notifier, err := fsnotify.NewWatcher()
	w := &Watcher{
		options:       options,
		due:           make(chan func()),
		dirs:          directories{notifier, err, map[string]*directory{}, map[fileID]*directory{}},
		subscriptions: map[string]subscription{},
		polled:        map[string]bool{},
		debounces:     map[string]*debounce{},
	}
	w.ctx, w.cancel = context.WithCancel(context.Background())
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
		wakeup.Signal(lost)
	}
}

func (w *Watcher) run(events <-chan fsnotify.Event, lost <-chan struct{}) {
	rescan := time.Tick(w.options.Rescan) // nil for zero
	for {
		select {
		case <-w.ctx.Done():
			return
		case event, open := <-events:
			if !open {
				return
			}
			w.onEvent(event)
		case work := <-w.due:
			work()
		case <-lost:
			w.dropWatches()
			w.options.RescanDue()
		case <-rescan:
			w.options.RescanDue()
		}
	}
}

// after runs work on the watcher's goroutine after a delay, unless the watcher is closed by then.
func (w *Watcher) after(delay time.Duration, work func()) {
	time.AfterFunc(delay, func() {
		select {
		case w.due <- work:
		case <-w.ctx.Done():
		}
	})
}

// dropWatches removes every watch after events were lost, since any may be out
// of date. The next calls of Watch add them again.
func (w *Watcher) dropWatches() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, d := range w.dirs.watched {
		w.dirs.unwatch(d)
	}
}

// Watch sets what is watched for a key. Call it again after each Changed, to
// renew the watches of folders that were replaced, renamed or re-linked. A new
// watch causes a call of Changed, since a change may have preceded it.
func (w *Watcher) Watch(key string, target Target) {
	requests := requestsFor(key, target.Dirs)
	w.mu.Lock()
	defer w.mu.Unlock()
	old := w.subscriptions[key]
	current := subscription{relevant: target.Relevant, listeners: make(map[listener]bool, len(requests))}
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
	for l := range old.listeners {
		if !current.listeners[l] {
			w.dirs.unlisten(l)
		}
	}
}

func (w *Watcher) Forget(key string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for l := range w.subscriptions[key].listeners {
		w.dirs.unlisten(l)
	}
	delete(w.subscriptions, key)
	delete(w.polled, key)
	delete(w.debounces, key)
}

// Busy reports whether a key has had events that Changed has yet to report.
func (w *Watcher) Busy(key string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	d := w.debounces[key]
	return d != nil && !d.firstEvent.IsZero()
}

// Close stops the watcher. No callback runs after it returns, so a callback
// must not call it. It is safe to call twice.
func (w *Watcher) Close() {
	w.cancel()
	w.mu.Lock()
	if w.dirs.notifier != nil {
		_ = w.dirs.notifier.Close() // there is nothing to flush
	}
	w.mu.Unlock()
	w.running.Wait()
}
