package hotreload

import (
	"context"
	"encoding/json"

	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/registry"
)

const (
	peerLoaded   = "on_peer_loaded"
	peerUnloaded = "on_peer_unloaded"

	maxNotices = 4096
)

// notices tells plugins of their peers, in order, and never holds a step up.
type notices struct {
	registry *registry.Registry
	queue    chan notice
}

type notice struct {
	event   string
	Plugin  string `json:"plugin"`
	Version string `json:"version"`
}

func newNotices(table *registry.Registry) *notices {
	return &notices{registry: table, queue: make(chan notice, maxNotices)}
}

func (n *notices) post(event string, m *manifest.Manifest) {
	if !n.registry.Listens(event) {
		return
	}
	select {
	case n.queue <- notice{event, m.Name, m.Version.String()}:
	default:
		n.registry.Observer().Logger().Warn().Str("event", event).Str("plugin", m.Name).Msg("a notice was dropped: its listeners are too slow")
	}
}

func (n *notices) deliver(ctx context.Context) {
	for {
		select {
		case next := <-n.queue:
			payload, _ := json.Marshal(next) // two strings always encode
			task := n.registry.NewTask(registry.TaskOptions{Source: registry.SourceHost})
			task.Origin().Notify(ctx, registry.Event{Name: next.event, Payload: payload}, next.Plugin)
		case <-ctx.Done():
			return
		}
	}
}
