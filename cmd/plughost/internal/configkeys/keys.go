// Package configkeys turns the KEY=VALUE of a command line into a JSON Patch.
package configkeys

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/reference"
)

// keyPart matches one part of a key, as errors spell it: .name, [0] or ["any name"].
// An empty [] is the end of a list.
var keyPart = regexp.MustCompile(`^(?:\.((?:[^.\[=:]|:[^.\[=])+)|\[(\d*)\]|\[("(?:[^"\\]|\\.)*")\])`)

// cutKey returns the key that text begins with, and the rest.
func cutKey(text string) (path jsondoc.Path, rest string) {
	if rest = text; !strings.HasPrefix(text, "[") {
		rest = "." + text
	}
	for {
		found := keyPart.FindStringSubmatch(rest)
		if found == nil {
			return path, rest
		}
		name := cmp.Or(found[1], found[2], "-")
		if found[3] != "" && json.Unmarshal([]byte(found[3]), &name) != nil {
			return path, rest
		}
		path, rest = append(path, name), rest[len(found[0]):]
	}
}

// ParseKey reads a key such as db.port or servers[0].name.
func ParseKey(key string) (jsondoc.Path, error) {
	path, rest := cutKey(key)
	if path == nil || rest != "" {
		return nil, errors.New(`want a key such as ttl, db.port, servers[0].name or headers["x.id"], and no value`)
	}
	return path, nil
}

type Assignment struct {
	Key, Text string
	Path      jsondoc.Path
	// IsJSON says that Text is JSON whatever the schema wants, and Secret that it
	// is a string unless the schema wants something else.
	IsJSON, Secret bool
}

// ParseAssignment reads KEY=VALUE or KEY:=JSON. Its errors do not quote it.
func ParseAssignment(argument string) (Assignment, error) {
	path, rest := cutKey(argument)
	text, assigns := strings.CutPrefix(strings.TrimPrefix(rest, ":"), "=")
	if path == nil || !assigns {
		return Assignment{}, errors.New("want KEY=VALUE, such as ttl=600 or db.port=5432")
	}
	return Assignment{Key: strings.TrimSuffix(argument, rest), Path: path, Text: text, IsJSON: rest[0] == ':'}, nil
}

type Operation struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value,omitempty"`
}

// Patch returns the operations that set and unset keys. Indexes are those of a list as it was.
func (c Config) Patch(set []Assignment, unset []jsondoc.Path) (patch []Operation, err error) {
	for _, a := range set {
		value, err := c.value(a)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", a.Key, err)
		}
		patch = append(patch, Operation{Op: c.setOp(a.Path), Path: a.Path.Pointer(), Value: value})
	}
	// Remove the highest index first, so that the others stay valid.
	unset = slices.SortedFunc(slices.Values(unset), func(a, b jsondoc.Path) int {
		return slices.CompareFunc(b, a, func(x, y string) int { return cmp.Or(len(x)-len(y), cmp.Compare(x, y)) })
	})
	for _, path := range slices.CompactFunc(unset, slices.Equal) {
		patch = append(patch, Operation{Op: "remove", Path: path.Pointer()})
	}
	return patch, nil
}

// setOp returns "replace" for an item of a list, where "add" would insert one.
func (c Config) setOp(path jsondoc.Path) string {
	parent := path[:len(path)-1]
	if _, err := strconv.Atoi(path[len(parent)]); err != nil {
		return "add"
	}
	shown, _ := jsondoc.Lookup(c.Shown, parent)
	if jsondoc.IsList(shown) || !jsondoc.IsObject(shown) && !c.types(parent)["object"] {
		return "replace"
	}
	return "add"
}

// value reads the text of an assignment as the type that its key should have.
func (c Config) value(a Assignment) (json.RawMessage, error) {
	if !utf8.ValidString(a.Text) {
		return nil, errors.New("the value is not UTF-8 text; give it in base64, if the plugin takes that")
	}
	types := c.types(a.Path)
	node, faults := jsondoc.Parse([]byte(a.Text))
	// A bare value has no comment: 5//2 and /*x*/ are text.
	isJSON := node != nil && faults == nil && (len(node.Children) > 0 || json.Valid([]byte(a.Text)))
	takesText := types["string"] || len(types) == 0
	switch {
	case a.IsJSON && isJSON:
		return node.JSON(), nil
	case a.IsJSON:
		return nil, errors.New(`what follows := must be JSON, such as '"text"', 5, null or '[1, 2]'`)
	case a.Secret && takesText:
		return jsondoc.Encode(reference.Escape(a.Text)), nil // a secret is never a reference to a variable
	case isJSON && typeOf(node.Value) != "string" && (types[typeOf(node.Value)] || len(types) == 0):
		return node.JSON(), nil
	case !takesText:
		return nil, fmt.Errorf("want %s; %s:=JSON sets a value of any type", describeTypes(types), a.Key)
	}
	return jsondoc.Encode(a.Text), nil
}

func describeTypes(types map[string]bool) string {
	var wanted []string
	for _, kind := range [][2]string{
		{"number", "a number"}, {"boolean", "true or false"}, {"array", "a list in JSON"}, {"object", "an object in JSON"}, {"null", "null"},
	} {
		if types[kind[0]] {
			wanted = append(wanted, kind[1])
		}
	}
	return strings.Join(wanted, ", or ")
}
