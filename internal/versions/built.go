package versions

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/statedir"
)

// builtFile lists the environments that were built for a version. It is written once they all are.
const builtFile = "built.json"

// Built is an environment that the host has built.
type Built struct {
	// Key is equal for environments that were asked for in the same way.
	Key string `json:"key"`
	// Recipe is the same without the confinement that it was built under.
	Recipe string `json:"recipe"`
	// Packages has the digests of its package trees, by their paths in the plugin.
	Packages map[string]string `json:"packages"`
	// It works only on that System, and only while Runtime, if set, is what it was.
	System  string `json:"system"`
	Runtime string `json:"runtime,omitempty"`
	// Made decides between two with one key that both would do.
	Made time.Time `json:"made"`
	// SkippedScripts names the packages whose install scripts were not run.
	SkippedScripts []string `json:"skipped_scripts,omitempty"`
}

// PutBuilt stores the trees of an environment, so that FindBuilt finds it. They are held until release is called.
func (s *Store) PutBuilt(ctx context.Context, built Built, trees map[string]*Tree) (_ Built, release func(), err error) {
	built.Packages, built.Made = map[string]string{}, time.Now()
	for path, tree := range trees {
		built.Packages[path] = tree.Digest
	}
	release, err = s.holdBuilt(built), s.dir.FillReserve()
	for _, tree := range trees {
		if err == nil {
			err = s.putPackages(ctx, tree)
		}
	}
	if err != nil {
		release()
		return built, nil, s.ExplainFull(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.noteBuilt(built)
	return built, release, nil
}

// noteBuilt keeps the environments of each key in order, the latest first.
func (s *Store) noteBuilt(built Built) {
	all := s.built[built.Key]
	if i := slices.IndexFunc(all, func(other Built) bool { return maps.Equal(other.Packages, built.Packages) }); i < 0 {
		all = append(all, built)
	} else if all[i].Made.Before(built.Made) {
		all[i] = built
	}
	slices.SortStableFunc(all, func(a, b Built) int { return b.Made.Compare(a.Made) })
	s.built[built.Key] = all
}

// FindBuilt returns the stored environments with a key, the latest first, and holds them until release is called.
func (s *Store) FindBuilt(key string) (all []Built, release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	all = slices.DeleteFunc(slices.Clone(s.built[key]), func(built Built) bool { return !s.isWhole(built) })
	return all, s.holdBuilt(all...)
}

// FindAttached is FindBuilt for the environment of a version that has a recipe.
func (s *Store) FindAttached(digest, recipe string) (all []Built, release func()) {
	if digest == "" {
		return nil, func() {}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	all, _ = s.Attached(digest) // it can be built again
	all = slices.DeleteFunc(all, func(built Built) bool { return built.Recipe != recipe })
	return all, s.holdBuilt(all...)
}

func (s *Store) holdBuilt(all ...Built) (release func()) {
	var holds []func()
	for _, built := range all {
		for _, tree := range built.Packages {
			holds = append(holds, s.Hold(tree))
		}
	}
	return func() {
		for _, release := range holds {
			release()
		}
	}
}

func (s *Store) isWhole(built Built) bool {
	for _, tree := range built.Packages {
		if statedir.CheckDigest(tree) != nil || !disk.Exists(s.PackageDir(tree)) {
			return false
		}
	}
	return true
}

// PackageDir returns the folder of a stored package tree, for reading only.
func (s *Store) PackageDir(tree string) string { return s.dir.Path(statedir.Packages, tree, FilesDir) }

// Attach makes held environments a part of a version, in place of any that it had.
func (s *Store) Attach(digest string, all []Built) error {
	s.mu.Lock()
	for _, built := range all {
		s.versions[digest] = slices.AppendSeq(s.versions[digest], maps.Values(built.Packages))
	}
	s.mu.Unlock()
	return s.dir.WithReserve(func() error {
		return disk.WriteJSON(filepath.Join(s.dir.Path(statedir.Versions, digest), builtFile), s.dir.Temp(), all)
	})
}

// Attached returns a version's environments. There are none if a part is missing, so that they are built again.
func (s *Store) Attached(digest string) ([]Built, error) {
	var all []Built
	err := disk.ReadJSON(s.dir.Path(statedir.Versions, digest, builtFile), &all)
	if disk.Unreadable(err) {
		return nil, err
	}
	if err != nil || slices.ContainsFunc(all, func(built Built) bool { return !s.isWhole(built) }) {
		return nil, nil
	}
	return all, nil
}
