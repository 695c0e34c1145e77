package loader

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/plughost/plughost/loader/internal/archive"
	"github.com/plughost/plughost/loader/internal/snapshot"
	"github.com/plughost/plughost/loader/internal/travel"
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

// Pack makes an Upload of a folder, without litter and package folders. Equal files give an
// equal result. It refuses a folder that plainly cannot run on another machine, and fails
// with [ErrChanged] if the folder does not keep still. It reads no variables. It touches the disk.
func Pack(dir string) (upload Upload, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return Upload{}, err
	}
	const tries, pause = 4, 100 * time.Millisecond
	for try := range tries {
		time.Sleep(time.Duration(try) * pause)
		if upload, err = packOnce(dir); !errors.Is(err, ErrChanged) {
			return upload, err
		}
	}
	return Upload{}, fmt.Errorf(`%s: %w: wait for what writes to it, or list those files under "ignore" in the manifest`, dir, err)
}

func packOnce(dir string) (Upload, error) {
	before, err := readSources(dir, nil)
	if err != nil {
		return Upload{}, err
	}
	packed, err := archive.Write(before.tree)
	if errors.Is(err, ErrChanged) {
		return Upload{}, err
	} else if err != nil {
		return Upload{}, fmt.Errorf("%s: %w", dir, err)
	}
	// Only now is it known that manifest, files and config are those of one moment.
	f, err := readSources(dir, before.snapshot)
	if err != nil {
		return Upload{}, err
	} else if f.tree.Digest != before.tree.Digest || !bytes.Equal(f.Config, before.Config) {
		return Upload{}, ErrChanged
	}
	return Upload{Name: f.Manifest.Name, Digest: f.tree.Digest, Config: f.Config, Archive: packed}, nil
}

// readSources is ReadFolder for the part of a folder that goes to other machines.
func readSources(dir string, previous *snapshot.Snapshot) (f *Folder, err error) {
	f = &Folder{Dir: dir}
	if f.Manifest, err = manifest.Read(dir); err != nil {
		return nil, err
	}
	if f.snapshot, err = snapshot.TakeSources(dir, ignoreRules{manifest: f.Manifest}.ignores, previous); err != nil {
		return nil, err
	}
	f.tree = f.snapshot.Tree
	if config := filepath.Join(dir, manifest.ConfigFileName); f.Manifest.Configurable() {
		if f.Config, err = readSettingsFile(config); len(f.Config) > manifest.MaxFileSize {
			_, err = f.Manifest.ParseConfig(config, f.Config, nil)
		}
	}
	if err := cmp.Or(err, f.readPackages(), f.checkConfigName()); err != nil {
		return nil, err
	}
	return f, travel.Check(travel.Folder{Manifest: f.Manifest, Snapshot: f.snapshot, Recipes: f.recipes, HasProcess: hasProcess(f.Manifest)})
}
