package hotreload

import (
	"bytes"
	"cmp"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/record"
)

// pinned reports whether the folder still holds what a rollback rejected. A
// missing file is no edit, since copying a folder back in passes through that.
func (b *basis) pinned() bool {
	if b.record.Pin == nil || !b.present() || b.inProcess() {
		return false
	}
	for path, now := range b.claim.Files {
		if now != b.record.Pin.Files[path] {
			return false
		}
	}
	return true
}

// pinFolder returns a pin against what the folder holds.
func (b *basis) pinFolder() *record.Pin {
	return &record.Pin{Files: b.claim.Files, ConfigSum: sum(b.claim.Config), Config: b.claim.Config}
}

// pinnedConfig returns the config for a restored version: its own, with what has
// been edited since. The rest of config.json belongs to the version in the folder.
func (b *basis) pinnedConfig() []byte {
	pin, own, file := b.record.Pin, b.lastGood.configText, b.claim.Config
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

// choosePinnedLocked returns the restored version with its config, and notes in
// the pin when an edit of config.json has come into force.
func (r *Reconciler) choosePinnedLocked(e *entry) (*release, error) {
	pin, file := e.record.Pin, e.claim.Config
	if e.claim.Err != nil && file == nil {
		return e.lastGood, nil // the file may only be unreadable
	}
	if err := cmp.Or(e.claim.RootGone, e.checkConfigLoss()); err != nil {
		return nil, err
	}
	desired, err := e.built.edited, e.built.editedErr
	switch text := e.pinnedConfig(); {
	case e.built.editedDigest == e.lastGood.digest && bytes.Equal(text, e.built.editedText):
	case bytes.Equal(text, e.lastGood.configText):
		desired, err = e.lastGood, nil
	default:
		r.rereadLocked(e)
		return e.lastGood, nil
	}
	if err == nil && desired.same(e.lastGood) && (pin.Edited != nil || !bytes.Equal(pin.Config, file)) {
		pin.Config, pin.ConfigSum, pin.Edited = file, sum(file), nil
		r.saveLaterLocked(e)
	}
	return desired, err
}
