package loader

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/wire"
)

// ErrConfigChanged says that config.json no longer holds what an edit was made from.
var ErrConfigChanged = errors.New("config.json was changed meanwhile")

// ReadConfig returns a folder's config.json, or nil if there is none.
func ReadConfig(dir string) ([]byte, error) {
	return readSettingsFile(filepath.Join(dir, manifest.ConfigFileName))
}

// WriteConfig is ReplaceConfig of whatever the file holds.
func WriteConfig(dir string, source []byte) error {
	old, err := ReadConfig(dir)
	if err != nil {
		return err
	}
	return ReplaceConfig(dir, old, source)
}

// ReplaceConfig replaces a folder's config.json atomically, if it still holds old.
// A nil source removes it. It writes through a link, and keeps the file's mode and,
// if it may, its owner. A new file is private, as it may hold secrets.
func ReplaceConfig(dir string, old, source []byte) error {
	path := filepath.Join(dir, manifest.ConfigFileName)
	if hops := linkHops(path); len(hops) > 0 {
		path = hops[len(hops)-1]
	}
	unchanged := func() error {
		now, err := ReadConfig(dir)
		if err != nil {
			return wire.Errorf(wire.Conflict, "%v", err)
		} else if !bytes.Equal(now, old) {
			return ErrConfigChanged
		}
		return nil
	}
	err := unchanged()
	if err == nil && source == nil {
		err = os.Remove(path)
	} else if err == nil {
		err = replaceFile(path, source, unchanged)
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.EBUSY) {
		return wire.Errorf(wire.Conflict, "%s is read-only for the host; make it and its folder writable, or change it where it comes from", path)
	} else if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

// replaceFile asks unchanged again after the slow part, which leaves another
// writer only the moment of the rename.
func replaceFile(path string, source []byte, unchanged func() error) error {
	const writable = 2 // W_OK
	info, err := os.Stat(path)
	if err == nil && (info.Mode()&0o222 == 0 || syscall.Access(path, writable) != nil) {
		return fs.ErrPermission // a rename would get round it
	}
	// The name of the temporary file is litter.
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o600), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer file.Cleanup()
	if info != nil {
		owner := info.Sys().(*syscall.Stat_t)
		_ = file.Chown(-1, int(owner.Gid)) // each is refused to a host that may not give it
		_ = file.Chown(int(owner.Uid), -1)
	}
	_, err = file.Write(source)
	if err := errors.Join(err, file.Sync(), unchanged()); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
