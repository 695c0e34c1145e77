package check

import (
	"os"
	"path/filepath"
	"strings"
)

// noteBundles names the bundles that were dropped where plugins are looked for.
func (r *Report) noteBundles(groups []string) {
	for _, dir := range groups {
		entries, _ := os.ReadDir(dir) // the scan reports that
		for _, entry := range entries {
			if !entry.IsDir() && isBundle(entry.Name()) {
				r.Warnings = append(r.Warnings, notUnpacked(filepath.Join(dir, entry.Name())))
			}
		}
	}
}

func isBundle(file string) bool {
	extension := strings.ToLower(filepath.Ext(file))
	return extension == ".mcpb" || extension == ".dxt"
}

func notUnpacked(file string) string {
	return file + ": is an MCP bundle, which a host passes over; `plughost add` makes a plugin of it"
}
