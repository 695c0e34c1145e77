package registry

import (
	"sync"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/manifest"
)

// maxAnnouncements is how many may wait for slow listeners.
const maxAnnouncements = 4096

// announcements are the notices about peers that have yet to be delivered.
type announcements struct {
	mu    sync.Mutex
	queue []func() // its first is with the listeners
}

// announce tells the other plugins that m's has loaded or unloaded, by the notice
// of that name. It never blocks. Notices arrive in order, until a shutdown is over.
func (r *Registry) announce(name string, m *manifest.Manifest) {
	if !r.Listens(name) {
		return
	}
	e := event{name: name, payload: jsondoc.Encode(map[string]string{"plugin": m.Name, "version": m.Version.String()})}
	deliver := func() {
		if r.life.Err() == nil {
			r.newRoot(Caller{Source: sourceHost}).notify(r.life, e, m.Name)
		}
	}
	if !r.announcements.add(deliver) {
		r.observer.Queue(r.observer.Logger().Warn().Str("event", name).Str("plugin", m.Name), "a notice was dropped: its listeners are too slow")
	}
}

// add queues a delivery, and reports whether there was room.
func (a *announcements) add(deliver func()) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.queue) > maxAnnouncements {
		return false
	}
	if a.queue = append(a.queue, deliver); len(a.queue) == 1 {
		go a.work(deliver)
	}
	return true
}

// work empties the queue.
func (a *announcements) work(deliver func()) {
	for more := true; more; {
		deliver()
		a.mu.Lock()
		a.queue = a.queue[1:]
		if more = len(a.queue) > 0; more {
			deliver = a.queue[0]
		}
		a.mu.Unlock()
	}
}
