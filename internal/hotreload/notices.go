package hotreload

import (
	"context"

	"github.com/plughost/plughost/internal/hostevent"
	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/registry"
)

const (
	peerLoaded   = hostevent.OnPeerLoaded
	peerUnloaded = hostevent.OnPeerUnloaded
)

// notices is replaced by registry.Announce, with the reconciler's life as its context.
type notices struct {
	registry *registry.Registry
	life     context.Context
	end      context.CancelFunc
}

func newNotices(table *registry.Registry) *notices {
	life, end := context.WithCancel(context.Background())
	return &notices{table, life, end}
}

func (n *notices) post(event string, m *manifest.Manifest) { n.registry.Announce(n.life, event, m) }
func (n *notices) deliver(life context.Context)            { context.AfterFunc(life, n.end) }
