package loader

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/store"
	"github.com/plughost/plughost/internal/wire"
)

// WriteConfig replaces a folder's config.json atomically. It writes through a
// link and keeps the file's mode. A new file is private, as it may hold secrets.
func WriteConfig(dir string, source []byte) error {
	path := filepath.Join(dir, manifest.ConfigFileName)
	if manifest.Marker(dir) == manifest.AgentPluginFileName {
		return wire.Errorf(wire.Conflict, "%s is an Agent Plugins folder, which has no config: edit its mcp.json", dir)
	}
	if hops := linkHops(path); len(hops) > 0 {
		path = hops[len(hops)-1]
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("write %s: %w", path, store.ErrNotRegular)
	}
	// WriteFile keeps the mode of a file that exists, and the name of its temporary file is litter.
	if err := renameio.WriteFile(path, source, 0o600, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}
