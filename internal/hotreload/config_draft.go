package hotreload

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/wire"
)

// A configDraft is a checked edit that is yet to be saved.
type configDraft struct {
	before, after []byte   // the file
	release       *release // that is to run, or nil if the edit changes nothing
	// shared says that the config has somebody's other change, which is not in force.
	shared bool
}

// draftLocked applies an edit to a plugin's config file, and checks the result.
func (r *Reconciler) draftLocked(e *entry, edit manifest.Edit) (*configDraft, error) {
	code, err := r.editedCodeLocked(e)
	if err != nil {
		return nil, err
	}
	d := &configDraft{before: e.configFile()}
	wanted := d.before
	pinned := e.pinned() && e.lastGood != nil
	if pinned {
		wanted = e.pinnedConfig()
	}
	shown := manifest.Shown{Manifest: code.manifest, Source: wanted, JSON: e.shownConfig(), Secrecy: e.edits.secrecy}
	if rel := e.inForce(); rel != nil && rel != e.offer {
		shown.Manifest, shown.Source, d.shared = rel.manifest, rel.source, !jsondoc.Same(rel.source, wanted)
	}
	if d.after, err = shown.Apply(edit, d.before); err != nil {
		return nil, err
	}
	alone, err := shown.Alone(edit)
	if err != nil {
		return nil, err
	}
	if shown.JSON != nil && bytes.Equal(d.after, d.before) && bytes.Equal(alone, shown.Source) {
		return d, nil
	}

	source := d.after
	if pinned {
		source, _ = jsondoc.Carry(shown.Source, alone, wanted) // all three have been read
	}
	d.shared = d.shared && !jsondoc.Same(source, alone)
	if d.release, err = r.withConfigLocked(e, code, source); err == nil {
		return d, nil
	}
	if _, errAlone := r.withConfigLocked(e, code, alone); d.shared && errAlone == nil {
		return nil, wire.Errorf(wire.Conflict, "config.json has another change, which is not in force and would keep this one out; mend that too:\n%v", err)
	}
	return nil, wire.Errorf(wire.Invalid, "%v", err)
}

// editedCodeLocked returns the code that would get an edited config.
func (r *Reconciler) editedCodeLocked(e *entry) (blueprint, error) {
	var code blueprint
	switch {
	case r.closing:
		return code, wire.Errorf(wire.Unavailable, "the host is shutting down")
	case e.code != nil:
		return e.code.blueprint, nil
	case e.claim == nil:
		return code, wire.Errorf(wire.Conflict, "plugin %q has been removed", e.name)
	case e.pinned() && e.lastGood != nil:
		code = e.lastGood.blueprint
	case e.claim.Manifest != nil:
		code.manifest = e.claim.Manifest
	case e.inForce() != nil:
		code = e.inForce().blueprint
	default:
		return code, wire.Errorf(wire.Conflict, "plugin %q has no readable manifest to check a config against", e.name)
	}
	if !code.manifest.Configurable() {
		return code, wire.Errorf(wire.Conflict, "%s is an Agent Plugins folder, which has no config: edit its mcp.json", e.dir())
	}
	// An edit of the empty file would bring in force a config with nothing else in it.
	if err := cmp.Or(e.claim.Stranded, e.checkConfigLoss()); err != nil {
		return code, wire.Errorf(wire.Conflict, "%v", err)
	}
	// The sandbox is asked first, as config.json may be a link to what the plugin must not have.
	_, err := r.withConfigLocked(e, code, nil)
	if _, forbidden := errors.AsType[notPermitted](err); forbidden {
		return code, wire.Errorf(wire.Conflict, "the config of plugin %q cannot be edited while the sandbox blocks it: %v", e.name, err)
	}
	return code, nil
}
