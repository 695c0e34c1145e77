package registry

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/plughost/plughost/internal/wire"
)

const (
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

// post delivers a notice once to each of its listeners. It waits for those that
// are ready, until shortly after ctx ends. The others get it in the background,
// and always ahead of a notice that is posted after this one has returned.
func (f *callFrame) post(ctx context.Context, n notice) {
	c := f.task.registry.table.Load().chains[n.name]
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
	r := f.task.registry
	box, ahead := r.notices.open(h.plugin())
	// A nested call does not wait behind other notices, since one of those may have caused it.
	waits := h.version.loadGate() == gateOpen && !f.skips(h) && (ahead == nil || f.isRoot())
	from := f
	if !waits || ahead != nil {
		from = f.detached()
	}

	contextSize := f.task.contextSize()
	e.payload = payload(wire.MaxMessage - envelopeSize - contextSize)
	size := func() int64 { return int64(noticeOverhead + contextSize + len(e.payload)) }
	if !waits && r.notices.crowded(box) {
		e.payload = payload(noticeOverhead)
	}
	if err := r.notices.reserve(ctx, box, size()); err != nil {
		r.observer.Logger().Error().Str("event", e.name).Str("plugin", h.plugin()).Msg("a notice was dropped: too many wait for this listener")
		return
	}

	delivered := make(chan struct{})
	go func() {
		defer r.notices.close(box, size())
		defer close(delivered)
		if ahead != nil {
			<-ahead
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
	r.notices.leaveBehind(box, delivered)
}

// FlushNotices waits until a plugin has had the notices of the calls that have returned.
func (r *Registry) FlushNotices(ctx context.Context, plugin string) error {
	box, backlog := r.notices.open(plugin)
	defer r.notices.close(box, 0)
	if backlog == nil {
		return nil
	}
	select {
	case <-backlog:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
