package daemon

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/plughost/plughost/cmd/plughost/internal/importer"
	"github.com/plughost/plughost/cmd/plughost/internal/install"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/wire"
)

// installer does for an admin on another machine what add, update and import do on this one.
type installer struct {
	*daemon
	stopping context.Context
}

func (i installer) Add(ctx context.Context, caller string, body json.RawMessage) (any, error) {
	var options install.AddOptions
	return i.run(ctx, body, &options, func(ctx context.Context, dirs []string) (any, error) {
		if err := options.CheckPortable(); err != nil {
			return nil, err
		}
		report, err := install.Add(ctx, dirs, options)
		if err == nil {
			report.Notes = append(report.Notes, install.Shadowed(report.Plugin, i.host.Plugins())...)
			i.note(ctx, caller, report.Plugin, "added from "+report.Origin())
		}
		return report, err
	})
}

func (i installer) Update(ctx context.Context, caller, plugin string, body json.RawMessage) (any, error) {
	status, err := i.host.Plugin(plugin)
	if err != nil {
		return nil, err
	} else if status.Deployed {
		return nil, wire.Errorf(wire.Conflict, "%s is deployed, so the host has no folder to update; %s", status.Name, install.DeployInstead)
	} else if status.Dir == "" {
		return nil, wire.Errorf(wire.Conflict, "%s has no folder to update", plugin)
	}
	options := install.UpdateOptions{StateDir: i.host.StateDir()}
	return i.run(ctx, body, &options, func(ctx context.Context, dirs []string) (any, error) {
		if err := options.CheckPortable(); err != nil {
			return nil, err
		}
		report, err := install.Update(ctx, status.Name, status.Dir, dirs, options)
		if err == nil && report.Changed && !options.DryRun {
			i.note(ctx, caller, report.Plugin, "updated from "+report.Origin())
		}
		return report, err
	})
}

func (i installer) Import(ctx context.Context, caller string, body json.RawMessage) (any, error) {
	var servers importer.Servers
	return i.run(ctx, body, &servers, func(ctx context.Context, dirs []string) (any, error) {
		report, err := servers.Write(dirs, func(dir, name string) ([]string, error) { return install.Pin(ctx, dir, name) })
		if err != nil {
			return nil, err
		}
		for n, done := range report.Imported {
			report.Imported[n].Notes = append(done.Notes, install.Shadowed(done.Plugin, i.host.Plugins())...)
			i.note(ctx, caller, done.Plugin, "imported")
		}
		return report, nil
	})
}

func (i installer) note(ctx context.Context, caller, plugin, how string) {
	i.host.Note(host.OnBehalfOf(ctx, caller), plugin, "installed", "it was "+how)
}

// run decodes body into options, and calls work with the plugin directories. Work is
// cancelled when the host stops, so that it can end its tools and clear up.
func (i installer) run(ctx context.Context, body json.RawMessage, options any, work func(context.Context, []string) (any, error)) (any, error) {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(options); err != nil {
		return nil, wire.Errorf(wire.Invalid, "the body does not fit this route, which /openapi.json describes: %v", err)
	}
	if i.host.InFleet() {
		return nil, wire.Errorf(wire.Conflict, "this host is one of a fleet, and no other would get what it writes; %s", install.DeployInstead)
	}
	dirs := *i.directories.Load()
	if len(dirs) == 0 {
		return nil, wire.Errorf(wire.Conflict, "the host has no plugin directory; name one in plugins.directories")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(i.stopping, cancel)()
	report, err := work(ctx, dirs)
	switch {
	case err == nil:
		return report, nil
	case ctx.Err() != nil:
		return nil, wire.Errorf(wire.Unavailable, "the host is stopping: %v", err)
	}
	return nil, wire.Errorf(wire.Invalid, "%v", err)
}
