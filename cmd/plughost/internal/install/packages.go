package install

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/cmd/plughost/internal/resolve"
	"github.com/plughost/plughost/depgraph"
	"github.com/plughost/plughost/internal/runner"
)

// PackageOptions change how a plugin's packages are resolved, then and at each update.
type PackageOptions struct {
	// With adds packages, or limits the versions of those in the tree. Without takes that back, by name.
	With    []string `json:"with,omitempty"`
	Without []string `json:"without,omitempty"`
	// Program is the one of the package's that is run.
	Program string `json:"program,omitempty"`
	Python  string `json:"python,omitempty"`
	Build   bool   `json:"build,omitempty"`
}

func (o PackageOptions) given() bool {
	return len(o.With)+len(o.Without) > 0 || o.Program != "" || o.Python != "" || o.Build
}

// locks are a draft's resolved packages.
type locks map[runner.Registry]*resolved

type resolved struct {
	*resolve.Lock
	specs []string
}

// want adds to what is asked of a registry.
func (d *draft) want(registry runner.Registry, change func(*wanted)) {
	if d.Packages == nil {
		d.Packages = map[runner.Registry]wanted{}
	}
	w := d.Packages[registry]
	change(&w)
	d.Packages[registry] = w
}

func (d *draft) source() source {
	s, _ := parseSource(d.Source) // it has been checked, or is ""
	return s
}

// registries returns those that the plugin has packages from. The last is the one that With applies to.
func (d *draft) registries() []runner.Registry {
	return slices.DeleteFunc([]runner.Registry{runner.NPM, runner.PyPI}, func(registry runner.Registry) bool {
		_, asked := d.Packages[registry]
		return !asked && d.source().registry != registry
	})
}

func (d *draft) apply(o PackageOptions) error {
	registries := d.registries()
	if !o.given() {
		return nil
	} else if len(registries) == 0 {
		return errors.New("--with, --without, --program, --python and --build are for a server from npm or PyPI")
	}
	registry := registries[len(registries)-1]
	if o.Python != "" && d.source().registry != runner.PyPI {
		return errors.New("--python is for a package from PyPI")
	} else if o.Python != "" {
		d.want(registry, func(w *wanted) { w.Python = o.Python })
	}
	drop := func(spec string) (found bool) {
		same := func(other string) bool {
			is := other == spec || registry.Name(spec) != "" && registry.Name(other) == registry.Name(spec)
			found = found || is
			return is
		}
		d.With = slices.DeleteFunc(d.With, same)
		if _, asked := d.Packages[registry]; asked && d.source().registry != "" {
			d.want(registry, func(w *wanted) { w.Specs = slices.DeleteFunc(slices.Clone(w.Specs), same) })
		}
		return found
	}
	for _, name := range o.Without {
		if !drop(name) {
			return fmt.Errorf("%q was not added by --with", resolve.WithoutLogins(name))
		}
	}
	for _, spec := range o.With {
		drop(registry.Normalize(spec))
	}
	for _, spec := range o.With {
		d.With = append(d.With, registry.Normalize(spec))
	}
	d.Build = d.Build || o.Build
	return nil
}

// resolve chooses the packages that the record asks for. It writes nothing.
func (d *draft) resolve(ctx context.Context) (locks, error) {
	all, registries := locks{}, d.registries()
	for i, registry := range registries {
		specs := d.Packages[registry].Specs
		if s := d.source(); s.registry == registry {
			specs = slices.Concat([]string{s.spec}, specs)
		}
		if i == len(registries)-1 {
			specs = slices.Concat(specs, d.With)
		}
		lock, err := resolve.Packages(ctx, resolve.Request{Registry: registry, Specs: specs, Options: d.Packages[registry].Options, Build: d.Build})
		if err != nil {
			return nil, err
		}
		all[registry] = &resolved{lock, specs}
	}
	if lock := all[d.source().registry]; lock != nil {
		d.Version, d.Commit = lock.Packages[0].Version, lock.Packages[0].Commit
	}
	return all, nil
}

// chooseProgram sets the one of the source's programs that is run. It stays the same while it can.
func (d *draft) chooseProgram(ctx context.Context, lock *resolved, asked string) (err error) {
	if asked != "" {
		d.Program = asked
	}
	if d.Program, err = lock.Program(ctx, 0, d.Program); err == nil && asked != "" && asked != d.Program {
		return fmt.Errorf("%s has no program %q, but it has %q", lock.Packages[0].Name, asked, d.Program)
	}
	return err
}

func (d *draft) writeLocks(all locks) (err error) {
	for _, lock := range all {
		for _, name := range slices.Sorted(maps.Keys(lock.Files)) {
			err = errors.Join(err, d.write(name, lock.Files[name], 0o644))
		}
	}
	return err
}

// scripts names the packages whose install scripts may be needed, or is "".
func (all locks) scripts() string {
	if lock := all[runner.NPM]; lock != nil {
		return strings.Join(lock.Scripts, ", ")
	}
	return ""
}

var releaseNumbers = regexp.MustCompile(`\d+(?:\.\d+){0,2}`)

// manifestVersion is a package's version as a manifest can have it: Python's need not be semantic.
func manifestVersion(version string) string {
	for _, text := range []string{version, releaseNumbers.FindString(version)} {
		if parsed, err := depgraph.ParseVersion(text); err == nil {
			return parsed.String()
		}
	}
	return "0.0.0"
}
