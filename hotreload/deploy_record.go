package hotreload

import (
	"bytes"
	"slices"
	"strings"

	"github.com/plughost/plughost/hotreload/internal/deployed"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
)

// This file says what an upload makes of a plugin's record, and what would be lost by that.

// deployOne returns the record that deploying v makes of d, which is nil for a new plugin.
func (r *Reconciler) deployOne(name string, d *deployed.Record, v deployed.Version, local *view, c deployed.Change, replaceConfig bool) (*deployed.Record, inspect.DeployedPlugin, error) {
	plugin := inspect.DeployedPlugin{Name: name, Version: v.Version, Digest: v.Digest}
	shipped := v.Shipped
	if jsondoc.HasNoValue(shipped) { // as an editor leaves it for a moment
		shipped = nil
	}
	last := d.LastDeployedFor(v.Digest, shipped)
	if v.Config = v.Shipped; !replaceConfig {
		v.Config, v.Shipped = last.ConfigFor(shipped)
	}
	if d == nil {
		var err error
		plugin.Notes, err = r.checkShadowedConfig(local, v.Config, replaceConfig)
		return d.Deploy(v, c), plugin, err
	}
	if err := r.checkRejected(name, d, v.Digest, shipped); err != nil && !c.Force {
		return nil, plugin, err
	}
	if d.Pin != nil && d.Pin.Rejected.Digest == v.Digest {
		plugin.Notes = append(plugin.Notes, "this brings back the code that a rollback has rejected: "+d.Pin.Reason)
	}
	for _, known := range d.Versions() {
		if known.Digest == v.Digest { // the same files keep the same packages
			v.Upload, v.Resolved = known.Upload, known.Resolved
		}
	}
	if replaced := replacedEdits(last.Current, v.Config); replaced != nil {
		note := "its config.json replaces these settings, which were edited through a host: " + strings.Join(replaced, ", ")
		plugin.Notes, c.Reason = append(plugin.Notes, note), c.Reason+", and "+note
	}
	if kept := changedSettings(shipped, v.Config); kept != nil {
		plugin.Notes = append(plugin.Notes, "in these settings the fleet keeps values that its folder lacks: "+strings.Join(kept, ", ")+" (--replace-config takes the folder's)")
	}
	plugin.Unchanged = d.Pin == nil && d.Candidate == nil && !c.Force && v.Digest == d.Current.Digest && bytes.Equal(v.Config, d.Current.Config) && bytes.Equal(v.Shipped, d.Current.Shipped)
	return d.Deploy(v, c), plugin, nil
}

// checkRejected keeps a pipeline that runs again from undoing a rollback. The version
// that a pin keeps out may come back with another config, since that may be the fix.
func (r *Reconciler) checkRejected(name string, d *deployed.Record, digest string, shipped []byte) error {
	switch pin := d.Pin; {
	case pin != nil && pin.Rejected.Digest == digest && (shipped == nil || jsondoc.Same(pin.Rejected.Shipped, shipped)):
		return r.errorf(wire.Conflict, name, "nothing was deployed, because these files of %q are the ones that a rollback has rejected: %s\n"+
			"Deploy a fix, or try them again with `plughost reload %[1]s`", name, pin.Reason)
	case slices.Contains(d.Rejected, digest) && (pin == nil || pin.Rejected.Digest != digest):
		return r.errorf(wire.Conflict, name, "nothing was deployed, because an earlier rollback has rejected these files of %q; --force deploys them all the same", name)
	}
	return nil
}

// checkShadowedConfig compares the config of a first deployment with that of the folder which it is to shadow here.
func (r *Reconciler) checkShadowedConfig(v *view, config []byte, replaceConfig bool) (notes []string, _ error) {
	if v == nil || v.isDeployed() || v.inForce == nil {
		return nil, nil
	}
	switch keys := strings.Join(changedSettings(v.inForce.configText, config), ", "); {
	case keys == "":
		return nil, nil
	case config == nil && !replaceConfig:
		return nil, r.errorf(wire.Conflict, v.name, "nothing was deployed, because %q would lose these settings, which it has in the host's own folder: %s\n"+
			"Copy config.json from there, or use --replace-config to go without", v.name, keys)
	default:
		return []string{"these settings differ from those of the host's own folder, which it now shadows: " + keys}, nil
	}
}

// replacedEdits returns the settings in which config does not keep what was edited through a host.
func replacedEdits(was deployed.Version, config []byte) []string {
	kept, _ := jsondoc.Carry(was.Shipped, was.Config, config) // a config that cannot be read fails its proof
	return changedSettings(kept, config)
}
