package loader

import (
	"context"
	"errors"
	"fmt"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader/internal/archive"
	"github.com/plughost/plughost/loader/internal/snapshot"
	"github.com/plughost/plughost/manifest"
)

// Unpack checks the archive of an [Upload], which anybody may have made, and stores it
// as the version digest. It is quick if that is stored already. Hold the digest first.
// An error that is wire.Invalid or a manifest.Problems is the upload's fault. It touches the disk.
func (l *Loader) Unpack(ctx context.Context, name, digest string, packed []byte) (*manifest.Manifest, error) {
	if err := statedir.CheckDigest(digest); err != nil {
		return nil, refuseUpload(name, err)
	}
	if dir, err := l.Versions.Files(digest); err == nil {
		return l.uploadedManifest(name, dir)
	}
	dir, err := l.Dir.Scratch()
	if err != nil {
		return nil, err
	}
	defer disk.RemoveTree(dir)
	if err := archive.Extract(ctx, packed, dir); errors.As(err, new(archive.Invalid)) {
		return nil, refuseUpload(name, err)
	} else if err != nil {
		return nil, err
	}
	m, err := l.uploadedManifest(name, dir)
	if err != nil {
		return nil, err
	}
	sources, err := snapshot.TakeSources(dir, ignoreRules{manifest: m}.ignores)
	if err != nil {
		return nil, err
	}
	if found := sources.Tree.Digest; found != digest {
		return nil, refuseUpload(name, fmt.Errorf("its files have the digest %.12s, and not %.12s", found, digest))
	}
	return m, l.Versions.Put(ctx, sources.Tree, func() error { return nil })
}

func (l *Loader) uploadedManifest(name, dir string) (*manifest.Manifest, error) {
	m, err := manifest.ReadStored(dir, l.deployed.Dir(name), name)
	if err == nil && m.Name != name {
		return nil, refuseUpload(name, fmt.Errorf("it holds the plugin %q", m.Name))
	}
	return m, err
}

func refuseUpload(name string, why error) error {
	return wire.Errorf(wire.Invalid, "the upload of %q is refused: %v", name, why)
}

// LayOut returns a Folder for a stored version of a deployed plugin. Its Dir is in the state
// folder, stays the same for all versions, and shows this one's files. What is there has no part in
// the result, which [ReadFolder] returns unchanged. Hold the digest first. It touches the disk.
func (l *Loader) LayOut(name, digest string, config, resolved []byte) *Folder {
	f := &Folder{Dir: l.deployed.Dir(name), Config: config, Resolved: resolved, stored: true}
	tree, err := l.Versions.Tree(digest)
	if f.Err = err; err != nil {
		return f
	}
	f.tree, f.Digest, f.Files = tree, digest, snapshot.Files(tree)
	if f.Manifest, f.Err = l.uploadedManifest(name, tree.Source); f.Err != nil {
		return f
	}
	f.Err = f.readPackages()
	// The version runs from the store, so a full disk need not hold back a rollback.
	if err := l.deployed.Show(name, tree); err != nil {
		f.Warning = fmt.Sprintf("%s does not show all of this version's files: %v", f.Dir, err)
	}
	return f
}

// DeployedDir returns the Dir of a Folder from [Loader.LayOut].
func (l *Loader) DeployedDir(name string) string { return l.deployed.Dir(name) }

// ClearAway deletes the folder of a plugin that is no longer deployed, but for what
// the plugin has written there. It touches the disk.
func (l *Loader) ClearAway(name string) error { return l.deployed.Clear(name) }

// Resolved describes the packages that were installed for a version, for [Spec.Resolved] on
// another host. It is nil if there are none. It touches the disk.
func (l *Loader) Resolved(digest string) ([]byte, error) {
	_, err := l.Versions.Attached(digest)
	return nil, err
}
