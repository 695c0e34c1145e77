package manifest

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// Alias returns the name by which models and MCP clients know a plugin's tool or
// skill: "plugin__name". If that is ambiguous, is over 64 bytes, or has other than
// ASCII letters, digits, "_" and "-", it is made to fit, and ends in a hash.
func Alias(plugin, name string) string {
	const longest, hashBytes = 64, 4
	plain := plugin + "__" + name
	legal := strings.Map(func(c rune) rune {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' {
			return c
		}
		return '_'
	}, plain)
	if legal == plain && len(plain) <= longest && strings.Index(plain, "__") == len(plugin) {
		return plain
	}
	hash := sha256.Sum256([]byte(plugin + "/" + name))
	suffix := fmt.Sprintf("_%x", hash[:hashBytes])
	return legal[:min(len(legal), longest-len(suffix))] + suffix
}
