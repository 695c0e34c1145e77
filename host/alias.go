package host

import "github.com/plughost/plughost/manifest"

// Alias returns the name by which models and MCP clients know a plugin's tool or
// skill: "plugin__name", of at most 64 letters, digits, "_" and "-". A name that
// had to be altered or cut, or that another pair could also spell, ends in a hash.
// So aliases are distinct, and depend on nothing else that is loaded.
func Alias(plugin, name string) string { return manifest.Alias(plugin, name) }
