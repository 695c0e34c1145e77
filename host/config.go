package host

import (
	"context"
	"encoding/json"
)

// Config returns a plugin's config in force, with each secret as "[redacted]".
func (h *Host) Config(name string) (json.RawMessage, error) { return h.reconciler.Config(name) }

// SetConfig checks a config, writes it to the plugin's config.json, and waits until
// it is in force. A secret given as "[redacted]" keeps its value. If the running
// plugin refuses the config, the old file is put back.
func (h *Host) SetConfig(ctx context.Context, name string, source []byte) error {
	return h.reconciler.SetConfig(ctx, name, source)
}
