package loader

import (
	"os"
	"slices"
)

// Missing returns those of the paths that are no directory.
func Missing(dirs []string) []string {
	return slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool {
		info, err := os.Stat(dir)
		return err == nil && info.IsDir()
	})
}
