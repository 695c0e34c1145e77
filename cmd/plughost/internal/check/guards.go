package check

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/suggest"
)

// warnOfUnmatchedGuards finds globs that name no plugin, since a guard with a typo there guards nothing.
func warnOfUnmatchedGuards(checked, siblings map[string]*Plugin) {
	names := slices.Concat(slices.Sorted(maps.Keys(checked)), slices.Sorted(maps.Keys(siblings)))
	for _, p := range checked {
		for _, event := range p.manifest.Events {
			for _, glob := range event.Tools {
				if warning := unmatchedGlobWarning(glob, names); event.Guard && warning != "" && !slices.Contains(p.Warnings, warning) {
					p.Warnings = append(p.Warnings, warning)
				}
			}
		}
	}
}

// unmatchedGlobWarning returns a warning if a glob's plugin is none of names, and otherwise "".
func unmatchedGlobWarning(glob string, names []string) string {
	plugin, _, qualified := strings.Cut(glob, "/")
	matches := func(name string) bool {
		matched, _ := path.Match(plugin, name) // the manifest's reader has checked the glob
		return matched
	}
	if !qualified || slices.ContainsFunc(names, matches) {
		return ""
	}
	warning := fmt.Sprintf("the guard on %q matches no plugin here", glob)
	if nearest, ok := suggest.Nearest(plugin, names, 2); ok {
		warning += fmt.Sprintf("; did you mean %q?", nearest)
	}
	return warning
}
