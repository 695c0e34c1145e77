package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/plughost/plughost/cmd/plughost/internal/resolve"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/manifest"
)

const scriptsField = "install_scripts"

// Pin replaces the runner of a server that has just been imported into dir, if it has one.
// It returns what to tell the user. A server that cannot be pinned stays as it is.
func Pin(ctx context.Context, dir, name string) (notes []string, err error) {
	d := newDraft(record{}, dir, dir)
	servers := d.floatingServers()
	if len(servers) == 0 {
		return nil, nil
	}
	var all locks
	if data := d.cachedData(ctx, servers); data != nil {
		err = errDataLeft(name, data)
	} else if servers, err = d.adopt(servers); err == nil {
		all, err = d.resolveServers(ctx, servers)
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return []string{fmt.Sprintf("not pinned, so its version floats until `plughost update %s`: %v", name, err)}, nil
	}
	d.note("pinned to %s %s, with all that it needs", all[servers[0].Registry].Packages[0].Name, all[servers[0].Registry].Packages[0])
	err = errors.Join(d.pin(servers, all, true), d.set(manifest.FileName, jsondoc.Path{"version"}, manifestVersion(d.Version)))
	return d.notes, errors.Join(err, d.saveRecord(all.fileNames()))
}

// cachedData returns the files that pinning the servers would leave behind.
func (d *draft) cachedData(ctx context.Context, servers []floating) (files []string) {
	for _, f := range servers {
		if name := f.Registry.Name(f.Packages[0]); name+f.Program != "" && d.obstacle(f) == nil {
			files = append(files, resolve.CachedData(ctx, f.Registry, cmp.Or(name, f.Program), f.Caches, f.homes)...)
		}
	}
	return files
}

func errDataLeft(plugin string, files []string) error {
	return fmt.Errorf("it keeps data beside its code, which a pinned server would not find:\n%s\n"+
		"copy the data to a lasting place and point the server there, as its instructions say; "+
		"then run `plughost update %s --force`, which deletes nothing", listOf(files, "\n"), plugin)
}

// adopt adds the servers' packages to the record, and returns those servers. It fails if there is none that can be pinned.
func (d *draft) adopt(servers []floating) (adopted []floating, err error) {
	if len(servers) > 0 && servers[0].file == manifest.FileName && d.source().registry != "" {
		d.record = record{Files: d.Files} // its one server is another now
	}
	for _, f := range servers {
		obstacle := d.obstacle(f)
		if slices.Contains(d.registries(), f.Registry) && !reflect.DeepEqual(d.Packages[f.Registry].Options, f.Options) {
			obstacle = errors.New("it needs another index or Python than the plugin's other servers")
		}
		if obstacle != nil {
			err = errors.Join(err, fmt.Errorf("the package %s cannot be pinned: %w", f.name(), obstacle))
			continue
		}
		specs := f.Packages
		if d.Source == "" {
			d.Source, specs = string(f.Registry)+":"+specs[0], specs[1:]
		}
		if len(specs) > 0 || !reflect.ValueOf(f.Options).IsZero() {
			d.want(f.Registry, func(w *wanted) { w.Specs, w.Options = slices.Concat(w.Specs, specs), f.Options })
		}
		adopted = append(adopted, f)
	}
	if adopted != nil && err != nil {
		d.note("%v", err)
		return adopted, nil
	}
	return adopted, err
}

// resolveServers resolves the record's packages, and finds the program of each server.
func (d *draft) resolveServers(ctx context.Context, servers []floating) (locks, error) {
	all, err := d.resolve(ctx)
	if err != nil {
		return nil, err
	}
	for i := range servers {
		f, lock := &servers[i], all[servers[i].Registry]
		if f.Program != "" {
			continue
		}
		at := slices.Index(lock.specs, f.Packages[0])
		if at < 0 {
			return nil, fmt.Errorf("%s is a server's own package, which --with cannot replace", f.name())
		}
		if f.Program, err = lock.Program(ctx, at, ""); err != nil {
			return nil, err
		} else if at == 0 && d.source().registry == f.Registry {
			d.Program = f.Program
		}
	}
	return all, nil
}

// pin has each server start its program itself. A runner runs install scripts, so a
// server that has run before keeps them.
func (d *draft) pin(servers []floating, all locks, hasRun bool) error {
	err := d.writeLocks(all)
	for _, f := range servers {
		err = errors.Join(err, d.set(f.file, f.path.To("command"), f.Program), d.edit(f.file, f.path.To("args"), func(args *jsondoc.Node) *jsondoc.Node {
			return args.Edited(args.Key, args.Value, args.Children[f.FirstArg-1:])
		}))
	}
	file, path, advice := manifest.Detect(d.base), jsondoc.Path{scriptsField}, ""
	if file != manifest.FileName {
		path, advice = jsondoc.Path{"extensions", manifest.ExtensionName, scriptsField}, fmt.Sprintf(`, under "extensions" and %q`, manifest.ExtensionName)
	}
	switch scripts := all.scripts(); {
	case scripts == "", d.document(file).Find(path...) != nil:
	case hasRun && len(servers) > 0:
		d.note("the install scripts of %s run, as they did under %s", scripts, servers[0].Runner)
		err = errors.Join(err, d.set(file, path, true))
	default:
		d.note(`the install scripts of %s are not run; if it does not work without them, add "%s": true to its %s%s`, scripts, scriptsField, file, advice)
	}
	return err
}

// pinFetched pins the servers that a repository or a bundle leaves floating. Unless it must, it only tries.
func (d *draft) pinFetched(ctx context.Context, o PackageOptions, must bool) error {
	d.Packages = nil
	servers, err := d.adopt(d.floatingServers())
	var all locks
	if err == nil {
		err = d.apply(o)
	}
	if err == nil {
		all, err = d.resolveServers(ctx, servers)
	}
	if err == nil {
		return d.pin(servers, all, false)
	} else if o.given() || ctx.Err() != nil {
		return err
	} else if must {
		return fmt.Errorf("%w\nwith --force its servers float instead", err)
	}
	d.Packages = nil
	d.note("not pinned: %v", err)
	return nil
}

func (all locks) fileNames() (names []string) {
	names = []string{}
	for _, lock := range all {
		for name := range lock.Files {
			names = append(names, name)
		}
	}
	return names
}

// saveRecord notes the files that an update may replace, or for nil all that the draft has but its config.
func (d *draft) saveRecord(names []string) (err error) {
	if d.Files, err = hashTree(d.dir); err != nil {
		return err
	}
	for name := range d.Files {
		if names != nil && !slices.Contains(names, name) || name == manifest.ConfigFileName && d.configurable() {
			delete(d.Files, name)
		}
	}
	return d.write(recordFile, indented(d.record), 0o644)
}

func (d *draft) configurable() bool {
	m, err := manifest.ReadAs(d.dir, filepath.Join(d.dir, "plugin"))
	return err != nil || m.Configurable()
}

// listOf joins the first few items.
func listOf(items []string, separator string) string {
	const most = 20
	if len(items) > most {
		items = append(items[:most:most], fmt.Sprintf("and %d more", len(items)-most))
	}
	return strings.Join(items, separator)
}
