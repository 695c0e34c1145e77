package host

import (
	"bytes"
	"fmt"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/redact"
)

// peers returns the statuses as a plugin may read them. A plugin can hand them to
// any caller, so they hold nothing that came from a call, a log or a secret's default.
func (h *Host) peers() []Status {
	plugins := h.Plugins()
	for i, p := range plugins {
		withheld := fmt.Sprintf("see `plughost show %s`", p.Name)
		peer := redact.Status(p, withheld)
		peer.Reason, peer.LastCrash, peer.History = redact.Withhold(p.Reason, withheld), redact.Withhold(p.LastCrash, withheld), p.History
		switch p.State { // these reasons are the host's own words
		case inspect.Blocked:
			peer.Reason, peer.Error = p.Reason, p.Reason
		case inspect.Disabled:
			peer.Reason = p.Reason
		}
		if !bytes.Contains(p.ConfigSchema, []byte("writeOnly")) && !bytes.Contains(p.ConfigSchema, []byte("$ref")) {
			peer.ConfigSchema = p.ConfigSchema
		}
		plugins[i] = peer
	}
	return plugins
}
