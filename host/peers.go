package host

import (
	"bytes"
	"fmt"

	"github.com/plughost/plughost/inspect"
)

// peers returns the statuses as a plugin may read them. A plugin can hand them to
// any caller, so they hold nothing that came from a call, a log or a secret's default.
func (h *Host) peers() []Status {
	plugins := h.Plugins()
	for i := range plugins {
		p := &plugins[i]
		withhold := func(text *string) {
			if *text != "" {
				*text = fmt.Sprintf("see `plughost show %s`", p.Name)
			}
		}
		withhold(&p.Error)
		withhold(&p.LastCrash)
		switch p.State {
		case inspect.Blocked: // these reasons are the host's own words
			p.Error = p.Reason
		case inspect.Disabled:
		default:
			withhold(&p.Reason)
		}
		p.Progress, p.Warnings, p.SetAside = "", nil, nil
		if bytes.Contains(p.ConfigSchema, []byte("writeOnly")) || bytes.Contains(p.ConfigSchema, []byte("$ref")) {
			p.ConfigSchema = nil
		}
	}
	return plugins
}
