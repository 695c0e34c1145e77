package loader

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader/internal/archive"
	"github.com/plughost/plughost/loader/internal/snapshot"
	"github.com/plughost/plughost/manifest"
)

// Unpack checks the archive of an [Upload], which anybody may have made, and stores it as the
// version digest. If that is stored already it writes nothing, and packed may be nil. Hold the digest
// first. An error that is wire.Invalid or a manifest.Problems is the upload's fault. It touches the disk.
func (l *Loader) Unpack(ctx context.Context, name, digest string, packed []byte) (*manifest.Manifest, error) {
	if err := statedir.CheckDigest(digest); err != nil {
		return nil, refuseUpload(name, err)
	}
	dir, missing := l.Versions.Files(digest)
	if missing == nil && packed == nil {
		return l.uploadedManifest(name, dir)
	}
	upload, err := archive.Check(ctx, packed)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), refuseUpload(name, err))
	}
	if missing != nil {
		return l.store(ctx, name, digest, upload)
	}
	// Other hosts will have nothing but the archive.
	items, err := l.Versions.Shipped(digest)
	if err != nil {
		return nil, err
	} else if !upload.Holds(items) {
		return nil, refuseDigest(name, digest)
	}
	return l.uploadedManifest(name, dir)
}

func (l *Loader) store(ctx context.Context, name, digest string, upload *archive.Checked) (*manifest.Manifest, error) {
	dir, err := l.Dir.Scratch()
	if err != nil {
		return nil, l.Versions.ExplainFull(err)
	}
	defer disk.RemoveTree(dir)
	if err := upload.Extract(ctx, dir); err != nil {
		return nil, fmt.Errorf("the upload of %q cannot be unpacked: %w", name, l.Versions.ExplainFull(err))
	}
	m, err := l.uploadedManifest(name, dir)
	if err != nil {
		return nil, err
	}
	sources, err := snapshot.TakeSources(dir, ignoreRules{manifest: m}.ignores, nil)
	if err != nil {
		return nil, err
	} else if sources.Tree.Digest != digest || !upload.Holds(sources.Tree.Items()) {
		return nil, refuseDigest(name, digest)
	}
	return m, l.Versions.Put(ctx, sources.Tree, func() error { return nil })
}

func refuseDigest(name, digest string) error {
	return refuseUpload(name, fmt.Errorf("its files are not those of the digest %.12s: send it again, with the plughost that the hosts have", digest))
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
	f := l.ReadDeployed(name, digest, config, resolved)
	if f.Manifest == nil {
		return f
	}
	// The version runs from the store, so a full disk need not hold back a rollback.
	if inTheWay, err := l.deployed.Show(name, f.tree, grantedFolders(f.Manifest)); err != nil {
		f.Warning = fmt.Sprintf("%s does not show all of this version's files: %v", f.Dir, err)
	} else if len(inTheWay) > 0 {
		f.Warning = fmt.Sprintf("%s keeps what was written there in place of the version's %q", f.Dir, inTheWay[:min(len(inTheWay), 5)])
	}
	return f
}

// ReadDeployed is [Loader.LayOut] for a version that the plugin's folder is not to show.
func (l *Loader) ReadDeployed(name, digest string, config, resolved []byte) *Folder {
	f := &Folder{Dir: l.deployed.Dir(name), Config: config, Resolved: resolved, stored: true}
	tree, err := l.Versions.Tree(digest)
	if f.Err = err; err != nil {
		return f
	}
	f.tree, f.Digest, f.Files = tree, digest, snapshot.Files(tree)
	if f.Manifest, f.Err = l.uploadedManifest(name, tree.Source); f.Err == nil {
		f.Err = cmp.Or(f.readPackages(), f.checkConfigName())
	}
	return f
}

// DeployedDir returns the Dir of a Folder from [Loader.LayOut].
func (l *Loader) DeployedDir(name string) string { return l.deployed.Dir(name) }

// grantedFolders returns those in its own that a plugin asks to write to. An upload lacks
// them if they are ignored, and what is missing cannot be granted.
func grantedFolders(m *manifest.Manifest) (folders []string) {
	if m.Permissions == nil {
		return nil
	}
	for _, written := range m.Permissions.Write {
		name := path.Clean(written)
		isFile := strings.LastIndex(path.Base(name), ".") > 0 && !strings.HasSuffix(written, "/")
		if filepath.IsLocal(name) && name != "." && name[0] != '~' && !isFile {
			folders = append(folders, name)
		}
	}
	return folders
}

// ClearAway deletes the folder of a plugin that is no longer deployed, but for what
// the plugin has written there. It touches the disk.
func (l *Loader) ClearAway(name string) error { return l.deployed.Clear(name) }
