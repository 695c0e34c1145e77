package install

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/plughost/plughost/cmd/plughost/internal/importer"
	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/suggest"
)

// Find returns the folder of a plugin in the plugin directories.
func Find(ctx context.Context, name string, dirs []string) (string, error) {
	for _, dir := range dirs {
		if disk.Exists(filepath.Join(dir, oldPrefix+name)) { // a stage puts it back
			if stage, err := openStage(ctx, dir); err == nil {
				stage.close()
			}
		}
	}
	plugins := importer.PluginsIn(dirs)
	if folder := plugins[name]; folder != "" {
		return folder, nil
	}
	advice := "name its directory with --plugins"
	if nearest, ok := suggest.Nearest(name, slices.Sorted(maps.Keys(plugins)), 2); ok {
		advice = fmt.Sprintf("did you mean %q?", nearest)
	}
	return "", fmt.Errorf("no plugin is named %q in %s; %s", name, listOf(dirs, ", "), advice)
}
