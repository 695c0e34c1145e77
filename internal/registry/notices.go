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

// Notice is an event about a call that has ended.
type Notice struct {
	Name string
	// Kind and Tools select the listeners: those of any of these names.
	Kind  string
	Tools []string
	// Payload returns the payload, cut to about room bytes if it has more.
	Payload func(room int) json.RawMessage
}

// Post delivers a notice once to each of its listeners. It waits for those that
// are ready, until shortly after ctx ends. The others get it in the background,
// and always ahead of a notice that is posted after this one has returned.
func (o *Origin) Post(ctx context.Context, n Notice) {
	c := o.task.registry.table.Load().chains[n.Name]
	if c == nil {
		return
	}
	patience, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(noticeGrace, cancel) })()
	for _, h := range c.hooks {
		i := slices.IndexFunc(n.Tools, func(tool string) bool { return h.event.Sees(n.Kind, tool) })
		if i >= 0 && !(o.skips(h) && o.Caller() == h.Plugin()) {
			o.post(patience, h, Event{Name: n.Name, Kind: n.Kind, Tool: n.Tools[i]}, n.Payload)
		}
	}
}

func (o *Origin) post(ctx context.Context, h *Handler, e Event, payload func(room int) json.RawMessage) {
	r := o.task.registry
	box, ahead := r.notices.open(h.Plugin())
	// A nested call does not wait behind other notices, since one of those may have caused it.
	waits := h.version.Gate() == Open && !o.skips(h) && (ahead == nil || o.caller == nil)
	from := o
	if !waits || ahead != nil {
		from = o.detached()
	}

	contextSize := o.task.contextSize()
	e.Payload = payload(wire.MaxMessage - envelopeSize - contextSize)
	size := func() int64 { return int64(noticeOverhead + contextSize + len(e.Payload)) }
	if !waits && r.notices.crowded(box) {
		e.Payload = payload(noticeOverhead)
	}
	if err := r.notices.reserve(ctx, box, size()); err != nil {
		r.observer.Logger().Error().Str("event", e.Name).Str("plugin", h.Plugin()).Msg("a notice was dropped: too many wait for this listener")
		return
	}

	delivered := make(chan struct{})
	go func() {
		defer r.notices.close(box, size())
		defer close(delivered)
		if ahead != nil {
			<-ahead
		}
		_, _ = from.runHook(context.WithoutCancel(ctx), h, &e, e.Payload) // its faults are in its own log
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
