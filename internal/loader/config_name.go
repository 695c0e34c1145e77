package loader

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/plughost/plughost/internal/loader/internal/snapshot"
	"github.com/plughost/plughost/internal/manifest"
	"github.com/plughost/plughost/internal/suggest"
)

var otherConfigName = regexp.MustCompile(`^config\.(json[c5]?|josn|ya?ml|txt)(\.txt|\.json)?$`)

// checkConfigName looks, in a folder without config.json, for a file that was
// probably meant to be it. For a guard that is an error, as it would run without its rules.
func (f *Folder) checkConfigName() error {
	m := f.Manifest
	if f.Config != nil || m == nil || !m.Configurable() || !m.HasGuard() && m.ConfigSchema == nil {
		return nil
	}
	entries, _ := os.ReadDir(f.Dir) // the snapshot reports a folder that cannot be read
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
