package hotreload

import (
	"bytes"
	"cmp"

	"github.com/plughost/plughost/internal/jsondoc"
)

// pinnedOfferLocked returns the restored version with its config, and notes in
// the pin when an edit of config.json has come into force.
func (r *Reconciler) pinnedOfferLocked(e *entry) (*release, error) {
	pin, file := e.record.Pin, e.claim.Config
	if e.claim.Err != nil && file == nil {
		return e.lastGood, nil // the file may only be unreadable
	}
	if err := cmp.Or(e.claim.Stranded, e.checkConfigLoss()); err != nil {
		return nil, err
	}
	offer, err := r.withConfigLocked(e, e.lastGood.blueprint, e.pinnedConfig())
	if err == nil && offer.same(e.lastGood) && (pin.Edited != nil || !bytes.Equal(pin.Config, file)) {
		pin.Config, pin.ConfigSum, pin.Edited = file, sum(file), nil
		r.saveLater(e)
	}
	return offer, err
}

// pinnedConfig returns the config for a restored version: its own, with what has
// been edited since. The rest of config.json belongs to the version in the folder.
func (e *entry) pinnedConfig() []byte {
	pin, own, file := e.record.Pin, e.lastGood.source, e.claim.Config
	if pin.Edited != nil {
		own = pin.Edited
	}
	if pin.ConfigSum == sum(file) {
		return own
	}
	// A pin that has only the sum cannot tell what was edited.
	known := pin.Config != nil || pin.ConfigSum == sum(nil)
	if carried, ok := jsondoc.Carry(pin.Config, file, own); ok && known {
		return carried
	}
	return file
}
