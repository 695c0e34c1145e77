package hotreload

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/plughost/plughost/hotreload/internal/source"
	"github.com/plughost/plughost/internal/configedit"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

// Config returns a plugin's config in force, without its secrets, and its revision.
func (r *Reconciler) Config(name string) (config json.RawMessage, revision string, err error) {
	v, err := r.configured(name)
	if err != nil {
		return nil, "", err
	}
	return v.shownConfig(), r.revision(v), nil
}

// SharedConfig returns the part of a plugin's config that others may read.
func (r *Reconciler) SharedConfig(name string) (json.RawMessage, error) {
	v, err := r.configured(name)
	if err != nil {
		return nil, err
	}
	return v.inForce.config.Shared, nil
}

func (r *Reconciler) configured(name string) (*view, error) {
	_, v, err := r.published.find(name)
	if err == nil && v.inForce == nil {
		return nil, r.errorf(wire.Conflict, name, "plugin %q has no config in force: %s", name, v.problem)
	}
	return v, err
}

// shownConfig is nil if no config is in force.
func (v *view) shownConfig() json.RawMessage {
	if v.inForce == nil {
		return nil
	}
	return v.secrets.Redact(v.inForce.config.Redacted)
}

// configFile returns the text that an edit changes, or nil if there is none.
func (v *view) configFile() []byte {
	if v.claim == nil {
		return nil
	}
	return v.claim.Config
}

// revision changes with the config in force, and with its file. It is "" if none
// is in force. It is keyed, or guesses at a secret could be tried against it.
func (r *Reconciler) revision(v *view) string {
	if v.inForce == nil {
		return ""
	}
	key, inForce := r.revisionKey, v.inForce.config.JSON
	if v.isDeployed() { // the same on every host, whatever its environment
		key, inForce = r.replica.Key(), []byte(v.inForce.digest)
	}
	mac := hmac.New(sha256.New, []byte(key))
	fmt.Fprintf(mac, "%s\n%s\n%s", v.name, inForce, v.configFile())
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// A configDraft is a checked edit that is yet to be saved.
type configDraft struct {
	claim         *source.Claim
	before, after []byte   // the file
	release       *release // that is to run, or nil if the edit changes nothing
	// shared says that the config has somebody's other change, which is not in force.
	shared bool
}

// draftLocked applies an edit to a plugin's config file, and checks the result. It
// gives the lock up meanwhile, and then works only on what cannot change.
func (r *Reconciler) draftLocked(e *entry, edit configedit.Edit) (_ *configDraft, err error) {
	code, err := r.editedCodeLocked(e)
	if err != nil {
		return nil, err
	}
	v, b, desired, sandbox := r.viewLocked(e), r.copyBasisLocked(e), e.desired, r.settings.Sandbox
	r.unlock()
	defer r.mu.Lock()
	check := func(text []byte) (*release, error) { return r.newRelease(code.withConfig(text), b.claim, sandbox) }

	// The sandbox is asked first, as config.json may be a link to what the plugin must not have.
	if _, err := check(nil); errors.As(err, new(notPermitted)) {
		return nil, wire.Errorf(wire.Conflict, "the config of plugin %q cannot be edited while the sandbox blocks it: %v", v.name, err)
	}
	d := &configDraft{claim: b.claim, before: b.claim.Config}
	wanted, pinned := d.before, b.pinned() && b.lastGood != nil
	if pinned {
		wanted = b.pinnedConfig()
	}
	base := configedit.Base{Manifest: code.manifest, Source: wanted, Shown: v.shownConfig(), Secrets: *v.secrets}
	if rel := v.inForce; rel != nil && rel != desired {
		base.Manifest, base.Source, d.shared = rel.manifest, rel.configText, !jsondoc.Same(rel.configText, wanted)
	}
	if d.after, err = base.Apply(edit, d.before); err != nil {
		return nil, err
	}
	alone, err := base.ApplyToSource(edit)
	if err != nil {
		return nil, err
	}
	if base.Shown != nil && bytes.Equal(d.after, d.before) && bytes.Equal(alone, base.Source) {
		return d, nil
	}

	text := d.after
	if pinned {
		text, _ = jsondoc.Carry(base.Source, alone, wanted) // all three have been read
	}
	d.shared = d.shared && !jsondoc.Same(text, alone)
	if d.release, err = check(text); err == nil {
		return d, nil
	}
	if _, errAlone := check(alone); d.shared && errAlone == nil {
		return nil, wire.Errorf(wire.Conflict, "config.json has another change, which is not in force and would keep this one out; mend that too:\n%v", err)
	}
	return nil, wire.Errorf(wire.Invalid, "%v", err)
}

// editedCodeLocked returns the code that would get an edited config.
func (r *Reconciler) editedCodeLocked(e *entry) (releaseSpec, error) {
	var code releaseSpec
	switch {
	case r.closing:
		return code, wire.Errorf(wire.Unavailable, "the host is shutting down")
	case e.claim == nil:
		return code, wire.Errorf(wire.Conflict, "plugin %q has been removed", e.name)
	case e.claim.EditConfig == nil && e.deployed() == nil:
		return code, wire.Errorf(wire.Conflict, "the config of plugin %q cannot be edited here: change it at its source", e.name)
	case e.pinned() && e.lastGood != nil:
		code = e.lastGood.releaseSpec
	case e.claim.Manifest != nil:
		code = specOf(e.claim)
	case e.inForce() != nil:
		code = e.inForce().releaseSpec
	default:
		return code, wire.Errorf(wire.Conflict, "plugin %q has no readable manifest to check a config against", e.name)
	}
	if !code.manifest.Configurable() {
		return code, wire.Errorf(wire.Conflict, "%s has no config, since it declares no options: edit the file that has its servers", e.dir())
	}
	// An edit of the empty file would bring in force a config with nothing else in it.
	if err := cmp.Or(e.claim.RootGone, e.checkConfigLoss()); err != nil {
		return code, wire.Errorf(wire.Conflict, "%v", err)
	}
	return code, nil
}
