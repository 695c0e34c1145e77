package check

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/claudecode"
	"github.com/plughost/plughost/manifest"
)

// missingOf says which variables and keys of the config the servers of a plugin lack.
func missingOf(parts []manifest.ExpandedPart) (err error) {
	for _, part := range parts {
		err = errors.Join(err, part.Err)
	}
	return err
}

// noteClaudeCodeFiles names the files for Claude Code that a scan has passed over.
func (r *Report) noteClaudeCodeFiles(folders, groups []string) {
	for _, dir := range slices.Concat(folders, groups) {
		r.noteMarketplace(dir)
	}
	for _, dir := range groups {
		if parts := claudecode.PartsIn(dir); parts != nil {
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s: is no plugin, so these are not read: %s; to make it one, write {} in its %s",
				dir, strings.Join(parts, ", "), manifest.ClaudePluginFileName))
		}
	}
}

// noteMarketplace counts the plugins that a marketplace in dir lists, and does not hold.
func (r *Report) noteMarketplace(dir string) {
	entries, _ := claudecode.ReadMarketplace(dir) // the scan reports that
	if elsewhere := slices.DeleteFunc(entries, func(e claudecode.Entry) bool { return e.Path != "" }); len(elsewhere) > 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("%s: %d of its plugins are kept elsewhere, and are not fetched; `plughost add` takes their git URLs",
			filepath.Join(dir, claudecode.MarketplaceFile), len(elsewhere)))
	}
}
