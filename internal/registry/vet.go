package registry

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

// checkSize holds a hook's payload to max_values. Only the host can: a plugin's SDK decodes first.
func (h *Handler) checkSize(payload json.RawMessage) error {
	if limit := h.event.MaxValues; limit > 0 && len(payload) > limit && jsondoc.CountValues(payload) > limit {
		return h.errorf(wire.TooLarge, "plugin %q takes at most %d JSON values in %s; send less at a time", h.Plugin(), limit, h.site.Event)
	}
	return nil
}

// vet checks the payload that a hook returned. It returns nil if that is no change.
func (h *Handler) vet(e *Event, before, after json.RawMessage) (json.RawMessage, error) {
	if IsObject(before) && !IsObject(after) {
		return nil, h.fault(wire.PluginFault, "a hook must return the new payload as an object, or nothing to leave it unchanged")
	}
	if e.Closed && h.isGuard() {
		if err := checkMembers(before, after); err != nil {
			return nil, h.fault(wire.PluginFault, err.Error())
		}
	}
	vet := e.Vet
	if vet == nil {
		vet = Unambiguous
	}
	after, err := vet(before, after)
	if coded, ok := err.(*wire.Error); ok {
		return nil, h.fault(coded.Code, coded.Message)
	} else if err != nil {
		return nil, h.fault(wire.PluginFault, err.Error())
	}
	h.noteSuccess()
	if bytes.Equal(before, after) {
		return nil, nil
	}
	return after, nil
}

// Unambiguous is the Vet of an event that has none.
func Unambiguous(_, after json.RawMessage) (json.RawMessage, error) {
	if !wire.Valid(after) {
		return nil, errors.New("the payload that it returned is not valid JSON")
	}
	if err := jsondoc.Ambiguity(after); err != nil {
		return nil, wire.Errorf(wire.Invalid, "in the payload that it returned, %v", err)
	}
	return after, nil
}

// checkMembers refuses a member that nothing reads, since a guard that returns
// one means to refuse or change a call that would go on as it is.
func checkMembers(payload, returned json.RawMessage) error {
	known := Members(payload)
	for name, value := range Members(returned) {
		if known[name] == nil && string(value) != "null" {
			return fmt.Errorf(`it returned the member %.100q, which the payload does not have. To change the payload, use its own names (%s); to refuse, raise or throw Deny (in Go, return plugin.Deny)`,
				name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
	}
	return nil
}
