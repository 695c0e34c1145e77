package hotreload

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/plughost/plughost/hotreload/internal/source"
	"github.com/plughost/plughost/internal/examples"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/manifest"
	"github.com/plughost/plughost/registry"
)

// A Trial is a captured version of a plugin, with the others that must run
// beside it while its example calls are made.
type Trial struct {
	Manifest *manifest.Manifest
	Dir      string // the author's folder
	Examples []examples.Call
	// Required names the required plugins that take part.
	Required []string

	parent   *Reconciler
	start    func(context.Context, loader.Spec) (*loader.Instance, error)
	settings Settings
	members  map[string]participant
}

type participant struct {
	releaseSpec
	dir         string
	folder      *loader.Folder // from which its files can be stored; nil if they are
	uninstalled bool           // it is in no plugin directory, so it runs only as a dependency
}

func (r *Reconciler) inTrial() bool { return r.subject != "" }

// runExamples gives a trial to a version that is new and asks for one.
func (s *step) runExamples(m *move) error {
	if s.try == nil || !m.unproven() || !m.to.manifest.TestOnReload {
		return nil
	}
	m.reportProgress("running its example calls")
	defer m.reportProgress("")
	return s.runTrialOf(m, s.withExamples(s.try))
}

func (s *step) runTrialOf(m *move, try func(context.Context, *Trial) error) error {
	s.mu.Lock()
	available, settings := s.trialLocked()
	s.unlock()
	return s.runTrial(s.wanted, m.entry.name, available, settings, try)
}

// trialLocked returns the versions that would serve after the step, and their settings.
func (s *step) trialLocked() (map[string]participant, Settings) {
	settings := s.settings
	settings.Sandbox = s.sandbox
	return s.availableLocked(func(e *entry) *release {
		if at := slices.IndexFunc(s.moves, func(m *move) bool { return m.entry == e }); at >= 0 {
			return s.moves[at].to
		}
		return s.enabledReleaseLocked(e)
	}), settings
}

func (r *Reconciler) enabledReleaseLocked(e *entry) *release {
	if !r.enabledLocked(e) {
		return nil
	}
	return e.inForce()
}

// availableLocked returns the versions that a trial may run. Those of which releaseOf gives nil are left out.
func (r *Reconciler) availableLocked(releaseOf func(*entry) *release) map[string]participant {
	available := map[string]participant{}
	for name, e := range r.entries {
		rel := releaseOf(e)
		if rel == nil {
			continue
		}
		c := participant{releaseSpec: rel.releaseSpec, dir: e.dir()}
		if rel.claim != nil {
			c.folder = rel.claim.Folder
		}
		available[name] = c
	}
	return available
}

// TryFolder gives a trial to the plugin in dir. The plugins that it needs are
// taken from beside it, or else from the directories of settings.
func (r *Reconciler) TryFolder(ctx context.Context, dir string, settings Settings, try func(context.Context, *Trial) error) error {
	subject := loader.ReadFolder(dir, nil)
	if subject.Err != nil {
		return subject.Err
	}
	available := map[string]participant{}
	if len(subject.Manifest.Needs) > 0 {
		available = findParticipants(settings.Dirs)
		for name, beside := range findParticipants([]string{filepath.Dir(subject.Dir)}) {
			_, installed := available[name]
			beside.uninstalled = !installed
			available[name] = beside
		}
	}
	for _, name := range settings.Disabled {
		delete(available, name)
	}
	name := subject.Manifest.Name
	available[name] = participantOf(subject)
	return r.runTrial(ctx, name, available, settings, r.withExamples(try))
}

func participantOf(f *loader.Folder) participant {
	return participant{releaseSpec: releaseSpec{manifest: f.Manifest, configText: f.Config, digest: f.Digest}, dir: f.Dir, folder: f}
}

// findParticipants reads only manifests, as most of these plugins are not needed.
func findParticipants(roots []string) map[string]participant {
	available := map[string]participant{}
	dirs, _, _ := loader.Scan(roots, nil) // what cannot be searched shows as a missing dependency
	for _, dir := range dirs {
		m, err := manifest.Read(dir)
		if err != nil || !m.Enabled {
			continue
		}
		if rival, ok := available[m.Name]; !ok || m.Version.Compare(rival.manifest.Version) > 0 {
			available[m.Name] = participant{releaseSpec: releaseSpec{manifest: m}, dir: dir}
		}
	}
	return available
}

// membersOf picks a plugin and all that it depends on. Since it could act through
// those, the guards and the required plugins come with them.
func membersOf(name string, available map[string]participant, required []string) map[string]participant {
	members := map[string]participant{}
	var add func(name string, optional bool)
	add = func(name string, optional bool) {
		c, ok := available[name]
		if _, added := members[name]; added || !ok || optional && c.code != nil {
			return
		}
		members[name] = c
		for _, need := range c.manifest.Needs {
			add(need.Name, need.Optional)
		}
	}
	if add(name, false); len(members) > 1 {
		for other, c := range available {
			if slices.Contains(required, other) || !c.uninstalled && c.manifest.HasGuard() {
				add(other, false)
			}
		}
	}
	return members
}

// runTrial stores the versions of a trial's members, and keeps them while try runs.
func (r *Reconciler) runTrial(ctx context.Context, name string, available map[string]participant, settings Settings, try func(context.Context, *Trial) error) error {
	members := membersOf(name, available, settings.Required)
	for _, each := range slices.Sorted(maps.Keys(members)) {
		c := members[each]
		if c.code != nil {
			return fmt.Errorf(`its example calls need %q, which is registered in code and so cannot run in a second host: remove "test_on_reload"`, each)
		}
		if c.digest == "" {
			if c = participantOf(loader.ReadFolder(c.dir, nil)); c.folder.Err != nil {
				return c.folder.Err
			}
		}
		defer r.store.Versions.Hold(c.digest)()
		if c.folder != nil {
			if err := r.loader.Capture(ctx, c.folder); err != nil {
				return fmt.Errorf("%s: %w", c.dir, err)
			}
		}
		members[each] = c
	}

	subject := members[name]
	required := slices.DeleteFunc(slices.Clone(settings.Required), func(name string) bool { return members[name].manifest == nil })
	return try(ctx, &Trial{Manifest: subject.manifest, Dir: subject.dir, Required: required, parent: r, start: r.start, settings: settings, members: members})
}

// withExamples has a trial make the example calls of its version. Without them it only loads.
func (r *Reconciler) withExamples(try func(context.Context, *Trial) error) func(context.Context, *Trial) error {
	return func(ctx context.Context, t *Trial) error {
		files, err := r.store.Versions.Files(t.members[t.Manifest.Name].digest)
		if err != nil {
			return err
		}
		if t.Examples, err = examples.Read(files, t.Dir); err != nil {
			return err
		}
		return try(ctx, t)
	}
}

// Reconciler returns one that runs the trial's plugins and no others. They start
// from the same stored versions and in the same sandbox as they would for real,
// but their records and data are those of a throwaway folder.
func (t *Trial) Reconciler(table *registry.Registry) (*Reconciler, error) {
	stateDir, err := t.parent.store.Dir.Scratch()
	if err != nil {
		return nil, err
	}
	r, err := New(table, Options{StateDir: stateDir, Settings: Settings{ManualScan: true, Sandbox: t.settings.Sandbox, BuildTimeout: t.settings.BuildTimeout}})
	if err != nil {
		return nil, err
	}
	r.temporary, r.loader, r.start, r.subject = true, t.parent.loader, t.start, t.Manifest.Name
	for name, c := range t.members {
		r.memory.Set(name, &source.Claim{Folder: &loader.Folder{Dir: c.dir, Manifest: c.manifest, Config: c.configText, Digest: c.digest}})
	}
	return r, nil
}
