package hotreload

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/plughost/plughost/internal/hotreload/internal/survey"
	"github.com/plughost/plughost/internal/loader"
	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/registry"
	"github.com/plughost/plughost/internal/store"
)

// A Trial is a captured version of a plugin, with the others that must run
// beside it while its example calls are made.
type Trial struct {
	Manifest *manifest.Manifest
	Dir      string // the author's folder
	Examples []manifest.Example

	loader   *loader.Loader
	settings Settings
	cast     map[string]candidate
}

// A TrialFunc makes a trial's example calls, and returns an error unless all pass.
type TrialFunc func(context.Context, *Trial) error

// A candidate is a plugin that could take part in a trial.
type candidate struct {
	blueprint
	dir   string
	stray bool // it is in no plugin directory, so it runs only as a dependency
}

// test gives a trial to a version that is new and asks for one.
func (s *step) test(m *move) error {
	if s.try == nil || !m.newCode || !m.to.manifest.TestOnReload {
		return nil
	}
	s.mu.Lock()
	candidates, settings := s.trialLocked()
	s.mu.Unlock()
	m.report("running its example calls")
	defer m.report("")
	return s.holdTrial(s.ctx, m.entry.name, candidates, settings, s.withExamples(s.try))
}

// trialLocked returns the versions that would serve after the step, and their settings.
func (s *step) trialLocked() (map[string]candidate, Settings) {
	settings := s.settings
	settings.Sandbox = s.sandbox
	candidates := map[string]candidate{}
	for name, e := range s.entries {
		rel := e.inForce()
		if e.move != nil && e.move.step == s {
			rel = e.move.to
		} else if !e.present() || s.disabledByLocked(e) != "" {
			continue
		}
		if rel != nil {
			candidates[name] = candidate{blueprint: rel.blueprint, dir: e.dir()}
		}
	}
	return candidates, settings
}

// TryFolder gives a trial to the plugin in dir. The plugins that it needs are
// taken from beside it, or else from the directories of settings.
func (r *Reconciler) TryFolder(ctx context.Context, dir string, settings Settings, try TrialFunc) error {
	subject := loader.Look(dir, nil)
	if subject.Err != nil {
		return subject.Err
	}
	candidates := map[string]candidate{}
	if len(subject.Manifest.Needs) > 0 {
		candidates = findCandidates(settings.Dirs)
		for name, beside := range findCandidates([]string{filepath.Dir(subject.Dir)}) {
			_, installed := candidates[name]
			beside.stray = !installed
			candidates[name] = beside
		}
	}
	for _, name := range settings.Disabled {
		delete(candidates, name)
	}
	name := subject.Manifest.Name
	candidates[name] = candidateOf(subject)
	return r.holdTrial(ctx, name, candidates, settings, r.withExamples(try))
}

func candidateOf(f *loader.Folder) candidate {
	return candidate{blueprint: blueprint{manifest: f.Manifest, source: f.Config, digest: f.Digest, folder: f}, dir: f.Dir}
}

// findCandidates reads only manifests, as most of these plugins are not needed.
func findCandidates(roots []string) map[string]candidate {
	candidates := map[string]candidate{}
	dirs, _, _ := loader.Scan(roots, nil) // what cannot be searched shows as a missing dependency
	for _, dir := range dirs {
		m, err := manifest.Read(dir, dir)
		if err != nil || !m.Enabled {
			continue
		}
		if rival, ok := candidates[m.Name]; !ok || m.Version.Compare(rival.manifest.Version) > 0 {
			candidates[m.Name] = candidate{blueprint: blueprint{manifest: m}, dir: dir}
		}
	}
	return candidates
}

// castOf picks a plugin and all that it depends on. Since it could act through
// those, the guards and the required plugins come with them.
func castOf(name string, candidates map[string]candidate, required []string) map[string]candidate {
	cast := map[string]candidate{}
	var add func(name string, optional bool)
	add = func(name string, optional bool) {
		c, ok := candidates[name]
		if _, added := cast[name]; added || !ok || optional && c.code != nil {
			return
		}
		cast[name] = c
		for _, need := range c.manifest.Needs {
			add(need.Name, need.Optional)
		}
	}
	if add(name, false); len(cast) > 1 {
		for other, c := range candidates {
			if slices.Contains(required, other) || !c.stray && c.manifest.HasGuard() {
				add(other, false)
			}
		}
	}
	return cast
}

// holdTrial stores the versions of a plugin's cast, and keeps them while try runs.
func (r *Reconciler) holdTrial(ctx context.Context, name string, candidates map[string]candidate, settings Settings, try TrialFunc) error {
	cast := castOf(name, candidates, settings.Required)
	for _, member := range slices.Sorted(maps.Keys(cast)) {
		c := cast[member]
		if c.code != nil {
			return fmt.Errorf(`its example calls need %q, which is registered in code and so cannot run in a second host: remove "test_on_reload"`, member)
		}
		if c.digest == "" {
			if c = candidateOf(loader.Look(c.dir, nil)); c.folder.Err != nil {
				return c.folder.Err
			}
		}
		defer r.store.Hold(c.digest)()
		if c.folder != nil {
			if err := r.loader.Capture(ctx, c.folder); err != nil {
				return fmt.Errorf("%s: %w", c.dir, err)
			}
		}
		cast[member] = c
	}

	subject := cast[name]
	return try(ctx, &Trial{Manifest: subject.manifest, Dir: subject.dir, loader: r.loader, settings: settings, cast: cast})
}

// withExamples has a trial make the example calls of its version. Without them it only loads.
func (r *Reconciler) withExamples(try TrialFunc) TrialFunc {
	return func(ctx context.Context, t *Trial) error {
		files, err := r.store.Files(t.cast[t.Manifest.Name].digest)
		if err != nil {
			return err
		}
		if t.Examples, err = manifest.ReadExamples(files, t.Dir); err != nil {
			return err
		}
		return try(ctx, t)
	}
}

// Reconciler returns one that runs the trial's plugins and no others. They start
// from the same stored versions and in the same sandbox as they would for real,
// but their records and data are those of state.
func (t *Trial) Reconciler(state *store.Store, table *registry.Registry) *Reconciler {
	r := New(state, table, Settings{ManualScan: true, Sandbox: t.settings.Sandbox}, nil)
	r.loader = t.loader.Throwaway()
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, c := range t.cast {
		r.takeClaimLocked(name, &survey.Claim{Folder: &loader.Folder{Dir: c.dir, Manifest: c.manifest, Config: c.source, Digest: c.digest}})
	}
	subject := r.entries[t.Manifest.Name]
	subject.demanded, subject.described = true, nil // it runs even if it is lazy, or not enabled
	return r
}

// Required returns the required plugins that take part.
func (t *Trial) Required() []string {
	return slices.DeleteFunc(slices.Clone(t.settings.Required), func(name string) bool { return t.cast[name].manifest == nil })
}
