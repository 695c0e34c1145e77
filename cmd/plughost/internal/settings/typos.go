package settings

import (
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// A typo in the punctuation makes YAML read a value as a key, or as part of one.
// The value may be a model's api_key or a caller's token, so no error may quote it.

const (
	spaceMissing = "a space is missing after the colon"
	colonMissing = `a colon and a space must follow the name, as in "name: value"`
)

// cutTypo returns a key up to where a value may begin in it. The typo describes
// what was mistyped there, and is "" if the key is one word.
func cutTypo(key string) (name, typo string) {
	switch at := strings.IndexAny(key, ":=;\"' \t\n\u00a0\uff1a"); {
	case at < 0:
		return key, ""
	case key[at] == ':':
		return key[:at], spaceMissing
	default:
		return key[:at], colonMissing
	}
}

// shownKey is a key of a section, as errors name it.
func shownKey(key string, value *yaml.Node, section string) string {
	name, _ := cutTypo(key)
	switch {
	case value.Kind == yaml.MappingNode && section == "models":
		return key // a model's name, such as llama3:8b
	case isNull(value) && mayHoldSecret(section) && !looksLikeSetting(name):
		return "…"
	}
	return name
}

func mayHoldSecret(field string) bool {
	section, _, _ := strings.Cut(field, ".")
	last := field[strings.LastIndexByte(field, '.')+1:]
	return section == "models" || section == "database" || section == "callers" && !slices.Contains([]string{"rate", "tools", "agents", "self_approve"}, last)
}

var settingName = regexp.MustCompile(`^[a-z_]{1,12}$`)

func looksLikeSetting(word string) bool { return settingName.MatchString(word) }
