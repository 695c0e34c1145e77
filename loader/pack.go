package loader

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/plughost/plughost/internal/versions"
	"github.com/plughost/plughost/loader/internal/archive"
	"github.com/plughost/plughost/loader/internal/snapshot"
	"github.com/plughost/plughost/manifest"
)

// MaxUpload bounds the Archive of an Upload, in bytes.
const MaxUpload = archive.MaxSize

// Upload is a plugin's folder on its way to hosts that share no files with it.
type Upload struct {
	Name, Digest string
	// Config is config.json, or nil. It is not in Archive.
	Config, Archive []byte
}

// Pack makes an Upload of a folder, without litter and package folders. Equal
// files give an equal result. It fails with [ErrChanged] if the folder is being
// edited. It touches the disk.
func Pack(dir string) (Upload, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Upload{}, err
	}
	f := &Folder{Dir: dir}
	if f.Manifest, err = manifest.Read(dir); err != nil {
		return Upload{}, err
	}
	sources, err := snapshot.TakeSources(dir, ignoreRules{manifest: f.Manifest}.ignores)
	if err != nil {
		return Upload{}, err
	}
	if f.tree = sources.Tree; f.Manifest.Configurable() {
		f.Config, err = readSettingsFile(filepath.Join(dir, manifest.ConfigFileName))
	}
	if err := cmp.Or(err, f.readPackages(), f.checkConfigName()); err != nil {
		return Upload{}, err
	}
	for _, entry := range f.tree.Entries {
		if entry.Kind == versions.Link && filepath.IsAbs(entry.Target) {
			return Upload{}, fmt.Errorf("%q is a link to %q, which the hosts will not have: put a copy in its place", filepath.Join(dir, entry.Path), entry.Target)
		}
	}
	packed, err := archive.Write(f.tree)
	if errors.Is(err, archive.ErrTooLarge) {
		err = fmt.Errorf("%s: %w", dir, err)
	}
	return Upload{Name: f.Manifest.Name, Digest: f.tree.Digest, Config: f.Config, Archive: packed}, err
}
