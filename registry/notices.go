package registry

import (
	"context"
	"encoding/json"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/manifest"
)

const (
	// maxBacklog is how many bytes of notices may wait for one listener.
	maxBacklog = 64 << 20
	// maxAnnouncements is how many notices about peers may wait for slow listeners.
	maxAnnouncements = 4096
	// noticeOverhead is what a waiting notice takes beside its payload and context.
	noticeOverhead = 8 << 10
	// envelopeSize is room enough for what a message has beside those two.
	envelopeSize = 64 << 10
	// noticeGrace is how long a caller whose context has ended still waits for listeners.
	noticeGrace = 250 * time.Millisecond
)

// A notice is an event about a call that has ended.
type notice struct {
	name string
	// kind and tools select the listeners: those of any of these names.
	kind  string
	tools []string
	// payload returns the payload, cut to about room bytes if it has more.
	payload func(room int) json.RawMessage
}

// A mailbox counts the notices that are on their way to one listener.
type mailbox struct {
	room *semaphore.Weighted // in bytes
	size atomic.Int64        // how much of it is taken
	// backlog is closed once the notices that no caller waits for are delivered.
	// It is nil if there are none.
	backlog atomic.Pointer[chan struct{}]
}

// leaveBehind adds a notice to the backlog.
func (box *mailbox) leaveBehind(delivered <-chan struct{}) {
	backlog := make(chan struct{})
	earlier := box.backlog.Swap(&backlog)
	go func() {
		if <-delivered; earlier != nil {
			<-*earlier
		}
		box.backlog.CompareAndSwap(&backlog, nil)
		close(backlog)
	}()
}

// post delivers a notice once to each of its listeners. It waits for those that
// are ready, until shortly after ctx ends. The others get it in the background,
// and always ahead of a notice that is posted after this one has returned.
func (f *callFrame) post(ctx context.Context, n notice) {
	c := f.table().chains[n.name]
	if c == nil {
		return
	}
	waiting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(noticeGrace, cancel) })()
	for _, h := range c.hooks {
		i := slices.IndexFunc(n.tools, func(tool string) bool { return h.event.AppliesTo(n.kind, tool) })
		if i >= 0 && !(f.skips(h) && f.handler.plugin() == h.plugin()) {
			f.postTo(waiting, h, event{name: n.name, kind: n.kind, tool: n.tools[i]}, n.payload)
		}
	}
}

func (f *callFrame) postTo(ctx context.Context, h *handler, e event, payload func(room int) json.RawMessage) {
	box := &h.version.plugin.notices
	ahead := box.backlog.Load()
	// A nested call does not wait behind other notices, since one of those may have caused it.
	waits := h.version.loadGate() == gateOpen && !f.skips(h) && (ahead == nil || f.isRoot())
	from := f
	if !waits || ahead != nil {
		from = f.detached()
	}

	contextSize := f.task.contextSize()
	e.payload = payload(wire.MaxMessage - envelopeSize - contextSize)
	if !waits && box.size.Load() > maxBacklog/2 { // the rest is kept for notices that are cut short
		e.payload = payload(noticeOverhead)
	}
	size := int64(noticeOverhead + contextSize + len(e.payload))
	if !box.room.TryAcquire(size) && box.room.Acquire(ctx, size) != nil {
		f.task.registry.observer.Logger().Error().Str("event", e.name).Str("plugin", h.plugin()).Msg("a notice was dropped: too many wait for this listener")
		return
	}
	box.size.Add(size)

	delivered := make(chan struct{})
	go func() {
		defer box.room.Release(size)
		defer box.size.Add(-size)
		defer close(delivered)
		if ahead != nil {
			<-*ahead
		}
		_, _ = from.runHook(context.WithoutCancel(ctx), h, &e, e.payload) // its faults are in its own log
	}()
	if waits {
		select {
		case <-delivered:
			return
		case <-ctx.Done():
		}
	}
	box.leaveBehind(delivered)
}

// FlushNotices waits until a plugin has had the notices of the calls that have returned.
func (r *Registry) FlushNotices(ctx context.Context, name string) error {
	p, known := r.plugins.Load(name)
	if !known {
		return nil
	}
	backlog := p.(*plugin).notices.backlog.Load()
	if backlog == nil {
		return nil
	}
	select {
	case <-*backlog:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// announce tells the other plugins that m's has loaded or unloaded, by the notice
// of that name. It never blocks. Notices arrive in order, until a shutdown is over.
func (r *Registry) announce(name string, m *manifest.Manifest) {
	if !r.Listens(name) {
		return
	}
	e := event{name: name, payload: jsondoc.Encode(map[string]string{"plugin": m.Name, "version": m.Version.String()})}
	deliver := func() {
		if r.life.Err() != nil {
			return
		}
		r.newRoot(Caller{Source: sourceHost}).notify(r.life, e, m.Name)
		for _, c := range r.table.Load().candidates { // they keep track of their peers too
			if h := c.Version.handler(wire.HookPrefix + name); h != nil && h.plugin() != m.Name {
				root := r.newRoot(Caller{Source: sourceHost})
				root.task.picks = c.Version.picks()
				_, _ = root.runHook(r.life, h, &e, e.payload) // its faults are in its own log
			}
		}
	}
	if !r.announcements.add(deliver, 1, 1+maxAnnouncements) { // one is with the listeners
		r.observer.Queue(r.observer.Logger().Warn().Str("event", name).Str("plugin", m.Name), "a notice was dropped: its listeners are too slow")
	}
}
