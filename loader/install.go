package loader

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/versions"
	"github.com/plughost/plughost/loader/internal/launch"
	"github.com/plughost/plughost/loader/internal/packages"
	"github.com/plughost/plughost/manifest"
)

// DefaultBuildTimeout is that of a Spec that gives none.
const DefaultBuildTimeout = 10 * time.Minute

// withBuildTimeout bounds one run of an installer or of a compiler.
func (spec Spec) withBuildTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	limit := cmp.Or(spec.BuildTimeout, DefaultBuildTimeout)
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("it did not finish within %v (reload.build_timeout in the settings)", limit))
}

// Install gives a captured version the packages that it asks for, which Start would otherwise
// do. It is quick if the version has them, or another has the same. It touches the disk.
func (l *Loader) Install(ctx context.Context, spec Spec) error {
	if spec.Code != nil || !hasProcess(spec.Manifest) {
		return nil
	}
	dir, err := l.Versions.Files(spec.Digest)
	if err != nil || !packages.Declared(dir) {
		return err
	}
	earlier, err := l.Versions.Attached(spec.Digest)
	if err != nil || len(spec.Resolved) == 0 && l.allFit(ctx, earlier...) {
		return err
	}
	exactly, err := parseResolved(spec.Resolved)
	if err != nil {
		return err
	}
	items, err := l.Versions.Shipped(spec.Digest)
	if err != nil {
		return err
	}
	recipes, err := packages.Read(packages.Folder{Manifest: spec.Manifest, Dir: dir, SourceDir: spec.SourceDir, Items: items})
	if recipes = slices.DeleteFunc(recipes, func(r *packages.Recipe) bool { return r.Own }); err != nil || len(recipes) == 0 {
		return err
	}
	if l.allServe(ctx, recipes, exactly, earlier) {
		return nil
	}
	spec = l.newStarter(spec).Spec
	defer spec.Progress("")
	var all []versions.Built
	for _, recipe := range recipes {
		built, release, err := l.environment(ctx, spec, order{recipe, exactly.Environments[recipe.Name]}, earlier)
		if err != nil {
			return err
		}
		defer release()
		all = append(all, built)
	}
	return l.Versions.Attach(spec.Digest, all)
}

// allFit reports whether there are environments, and each still works on this system.
func (l *Loader) allFit(ctx context.Context, all ...versions.Built) bool {
	return len(all) > 0 && !slices.ContainsFunc(all, func(built versions.Built) bool { return !packages.Fits(ctx, l.launcher, built) })
}

// An order asks for an environment of a recipe.
type order struct {
	*packages.Recipe
	exactly *packages.Resolution // nil if any will do
}

func (l *Loader) hasPackages(built versions.Built, o order) bool {
	return built.Packages[o.Name] != "" && o.Differs(o.exactly, l.packageDirs(built)) == ""
}

// allServe reports whether a version's environments still work, and have what was resolved.
func (l *Loader) allServe(ctx context.Context, recipes []*packages.Recipe, exactly resolved, attached []versions.Built) bool {
	return l.allFit(ctx, attached...) && !slices.ContainsFunc(recipes, func(recipe *packages.Recipe) bool {
		o := order{recipe, exactly.Environments[recipe.Name]}
		return o.exactly != nil && !slices.ContainsFunc(attached, func(built versions.Built) bool { return l.hasPackages(built, o) })
	})
}

// environment returns the stored environment for an order, and builds it if there is none. It is held until release is called.
func (l *Loader) environment(ctx context.Context, spec Spec, o order, earlier []versions.Built) (_ versions.Built, release func(), _ error) {
	key := o.Key(spec.Sandbox.reachOf(spec.Manifest))
	if o.exactly != nil {
		key += fmt.Sprintf("%x", sha256.Sum256(jsondoc.Encode(o.exactly)))
	}
	for tried := false; ; tried = true {
		built, release := l.findEnvironment(spec, o, tried)
		if built != nil && (tried || l.allFit(ctx, *built)) {
			return *built, release, nil
		}
		defer release()
		if built != nil {
			earlier = append([]versions.Built{*built}, earlier...) // the version's own comes last, and wins
		}
		err := l.builds.await(ctx, spec.Progress, job{
			owner: spec.Manifest.Name + "/" + o.Name, key: key,
			hold: func() func() { return l.Versions.Hold(spec.Digest) },
			install: func(ctx context.Context, progress func(doing, line string)) (func(), error) {
				return l.build(ctx, spec, o, earlier, progress)
			},
		})
		if err != nil {
			return versions.Built{}, nil, err
		}
	}
}

// findEnvironment returns nil if there is none. It prefers the plugin's own, under whatever
// confinement that was built: its code has had that reach already.
func (l *Loader) findEnvironment(spec Spec, o order, justBuilt bool) (_ *versions.Built, release func()) {
	if justBuilt {
		spec.Previous = ""
	}
	own, releaseOwn := l.Versions.FindAttached(spec.Previous, o.Key(""))
	alike, releaseAlike := l.Versions.FindBuilt(o.Key(spec.Sandbox.reachOf(spec.Manifest)))
	release = func() { releaseOwn(); releaseAlike() }
	for _, built := range append(own, alike...) {
		if l.hasPackages(built, o) {
			return &built, release
		}
	}
	return nil, release
}

func (l *Loader) build(ctx context.Context, spec Spec, recipe order, earlier []versions.Built, progress func(doing, line string)) (release func(), err error) {
	var confined launch.Plugin
	spec.DataDir = "" // what the plugin has stored is not the installer's to read
	if _, err := l.confine(&confined, spec); err != nil {
		return nil, err
	}
	options := packages.Options{Launcher: l.launcher, Sandbox: confined.Sandbox, Private: confined.Private, Exactly: recipe.exactly, Progress: progress}
	for _, built := range earlier {
		if tree, ok := built.Packages[recipe.Name]; ok {
			options.Earlier = l.Versions.PackageDir(tree)
		}
	}
	if options.Scratch, err = l.Dir.Scratch(); err != nil {
		return nil, err
	}
	defer disk.RemoveTree(options.Scratch)
	bounded, cancel := spec.withBuildTimeout(ctx)
	defer cancel()
	built, trees, err := recipe.Build(bounded, options)
	if err != nil {
		return nil, err
	}
	built.Key, built.Recipe = recipe.Key(spec.Sandbox.reachOf(spec.Manifest)), recipe.Key("")
	progress("storing its packages", "")
	_, release, err = l.Versions.PutBuilt(ctx, built, trees)
	return release, err
}

// skippedScripts tells of the install scripts that did not run for a version, or is "".
func (l *Loader) skippedScripts(digest string) string {
	if digest == "" {
		return ""
	}
	attached, _ := l.Versions.Attached(digest) // it is only a hint
	for _, built := range attached {
		if names := built.SkippedScripts; names != nil {
			return fmt.Sprintf(`the install scripts of %q did not run: if it needs them, set "install_scripts": true in its manifest`, names[:min(len(names), 5)])
		}
	}
	return ""
}

// reachOf is equal for plugins that may reach the same.
func (s Sandbox) reachOf(m *manifest.Manifest) string {
	asked := s.askedBy(m)
	switch {
	case !s.limitsAccess(m):
		return "all"
	case len(asked.Read)+len(asked.Write) > 0: // a relative path is another for each plugin
		return m.Name + asked.yaml()
	}
	return asked.yaml()
}

// NeedsInstall reports whether an installer must run before a folder can follow the version previous. It touches the disk.
func (l *Loader) NeedsInstall(ctx context.Context, policy Sandbox, f *Folder, previous string) bool {
	exactly, _ := parseResolved(f.Resolved) // Install reports it
	if attached, _ := l.Versions.Attached(f.Digest); len(f.recipes) == 0 || l.allServe(ctx, f.recipes, exactly, attached) {
		return false
	}
	return slices.ContainsFunc(f.recipes, func(recipe *packages.Recipe) bool {
		built, release := l.findEnvironment(Spec{Manifest: f.Manifest, Sandbox: policy, Previous: previous}, order{recipe, exactly.Environments[recipe.Name]}, false)
		defer release()
		return !recipe.Own && (built == nil || !l.allFit(ctx, *built))
	})
}

// readPackages notes what the folder asks of installers, and returns the mistakes in those files.
func (f *Folder) readPackages() (err error) {
	if f.Manifest == nil || f.tree == nil || !hasProcess(f.Manifest) || !packages.Declared(f.filesDir()) {
		return nil
	}
	f.recipes, err = packages.Read(packages.Folder{Manifest: f.Manifest, Dir: f.filesDir(), SourceDir: f.Dir, Items: f.tree.Items()})
	for _, recipe := range f.recipes {
		if unmet := recipe.Unmet(); unmet != nil {
			f.Unmet, f.awaited = unmet, recipe.InstallDirs()
		}
		f.PackageWarnings = append(f.PackageWarnings, recipe.Warnings...)
	}
	if f.Unmet != nil {
		f.PackageWarnings = append(f.PackageWarnings, f.Unmet.Error())
	}
	if f.Manifest.Parts != nil && err != nil { // its skills need no packages
		f.PackageWarnings = append(f.PackageWarnings, err.Error())
		return nil
	}
	return err
}

// CheckInstallers says why the folder's packages cannot be installed on this system. It runs nothing.
func (f *Folder) CheckInstallers() error {
	for _, recipe := range f.recipes {
		if err := recipe.Check(); err != nil {
			return manifest.Problems{{File: f.Dir, Message: err.Error()}}
		}
	}
	return nil
}
