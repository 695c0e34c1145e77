package loader

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/plughost/plughost/internal/suggest"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader/internal/realpath"
	"github.com/plughost/plughost/loader/internal/snapshot"
	"github.com/plughost/plughost/manifest"
)

// EditConfig atomically replaces a folder's config.json with what edit makes of
// it. For both, nil means that there is no file. It fails with [ErrChanged] if
// another writer came in between.
//
// It writes through a link, and keeps the file's mode and, if it may, its owner.
// A new file is private, as it may hold secrets. It touches the disk.
func EditConfig(dir string, edit func(old []byte) ([]byte, error)) error {
	path := filepath.Join(dir, manifest.ConfigFileName)
	old, err := readSettingsFile(path)
	if err != nil {
		return wire.Errorf(wire.Conflict, "%v", err)
	}
	source, err := edit(old)
	if err != nil || bytes.Equal(source, old) && (source == nil) == (old == nil) {
		return err
	}
	unchanged := func() error {
		if now, err := readSettingsFile(path); err != nil {
			return wire.Errorf(wire.Conflict, "%v", err)
		} else if !bytes.Equal(now, old) {
			return configChanged{}
		}
		return nil
	}
	target := path
	if hops := realpath.Hops(path); len(hops) > 0 {
		target = hops[len(hops)-1]
	}
	if source != nil {
		err = replaceFile(target, source, unchanged)
	} else if err = unchanged(); err == nil {
		err = os.Remove(target)
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.EBUSY) {
		return wire.Errorf(wire.Conflict, "%s is read-only for the host; make it and its folder writable, or change it where it comes from", target)
	} else if err != nil {
		return fmt.Errorf("write %s: %w", target, err)
	}
	return nil
}

// configChanged is ErrChanged, in words that fit config.json.
type configChanged struct{}

func (configChanged) Error() string { return "config.json was changed meanwhile" }
func (configChanged) Unwrap() error { return ErrChanged }

// replaceFile calls unchanged after the slow part, so that another writer can
// be missed only in the moment of the rename.
func replaceFile(path string, source []byte, unchanged func() error) error {
	const writable = 2 // W_OK
	info, err := os.Stat(path)
	if err == nil && (info.Mode()&0o222 == 0 || syscall.Access(path, writable) != nil) {
		return fs.ErrPermission // a rename would get round it
	}
	// The temporary file's name counts as litter, so it makes no new version.
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o600), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer file.Cleanup()
	if info != nil {
		owner := info.Sys().(*syscall.Stat_t)
		_ = file.Chown(-1, int(owner.Gid)) // a host without the privilege keeps its own
		_ = file.Chown(int(owner.Uid), -1)
	}
	_, err = file.Write(source)
	if err := errors.Join(err, file.Sync(), unchanged()); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

var otherConfigName = regexp.MustCompile(`^config\.(json[c5]?|josn|ya?ml|txt)(\.txt|\.json)?$`)

// checkConfigName looks, in a folder without config.json, for a file that was
// probably meant to be it. For a guard that is an error, as it would run without its rules.
func (f *Folder) checkConfigName() error {
	m := f.Manifest
	if f.Config != nil || m == nil || !m.Configurable() || !m.HasGuard() && m.ConfigSchema == nil {
		return nil
	}
	entries, _ := os.ReadDir(f.filesDir()) // the snapshot reports a folder that cannot be read
	for _, entry := range entries {
		if entry.IsDir() || !resemblesConfig(entry.Name()) {
			continue
		}
		err := fmt.Errorf("%s is not read: if it holds the plugin's config, save it as %s, and otherwise write {} in %[2]s",
			filepath.Join(f.Dir, entry.Name()), manifest.ConfigFileName)
		if m.HasGuard() {
			return err
		}
		f.Warning = err.Error()
	}
	return nil
}

func resemblesConfig(name string) bool {
	lower := strings.ToLower(name)
	_, near := suggest.Nearest(lower, []string{manifest.ConfigFileName}, 1)
	return (near || otherConfigName.MatchString(lower)) && name != manifest.ConfigFileName && !snapshot.IsLitter(name)
}
