package manifest_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/manifest"
)

// everyField is a valid manifest with each field but "command" and "mcp".
const everyField = `{"name": "p", "version": "1.0.0", "entry": "plugin.py", "description": "d", "category": "c",
	"enabled": true, "lazy": true, "test_on_reload": true, "reload": "overlap", "priority": 1, "timeout": "1s", "on_failure": "skip",
	"dependencies": {"a": "^1"}, "optional_dependencies": ["b"], "context": {"writes": ["w"], "reads": ["r"]},
	"events": [{"name": "e", "priority": 1, "timeout": "1s", "on_failure": "fail", "tools": ["*"], "guard": true}, "f"],
	"tools": [{"name": "t", "description": "d", "parameters": {}, "timeout": "1s", "risk": "low", "confirm": true, "concurrent": true, "internal": true}],
	"models": [{"id": "m", "description": "d", "limits": {"n": 1}, "abilities": ["a"], "timeout": "1s"}],
	"skills": [{"name": "s", "description": "d", "category": "c", "keywords": ["k"], "parameters": {}, "tools": {"r": ["t"]}, "expects": ["e"], "timeout": "1s"}],
	"slots": ["session"], "env": {"A": "a"}, "ignore": ["*.log"], "limits": {"memory": "1GB"},
	"permissions": {"network": true, "read": ["r"], "write": ["w"]},
	"config_schema": {}, "shared_config": ["k"], "presets": [{"when": {}, "then": {}}],
	"$schema": "s", "author": "a", "license": "l", "homepage": "h", "repository": "r", "keywords": []}`

func decode(t *testing.T, source string) any {
	t.Helper()
	root, faults := jsondoc.Parse([]byte(source))
	expect(t, faults, "[]")
	return root.Value
}

func TestSchemaHasTheReadersFields(t *testing.T) {
	const unknown = `{"zzzzzzzz": 1}`
	schema := decode(t, string(manifest.Schema()))
	for pointer, fields := range map[string]string{
		"":                        `"zzzzzzzz": 1`,
		"/properties/mcp":         `"mcp": ` + unknown,
		"/properties/context":     `"context": ` + unknown,
		"/properties/permissions": `"permissions": ` + unknown,
		"/properties/limits":      `"limits": ` + unknown,
		"/definitions/event":      `"events": [` + unknown + `]`,
		"/definitions/tool":       `"tools": [` + unknown + `]`,
		"/definitions/model":      `"models": [` + unknown + `]`,
		"/definitions/skill":      `"skills": [` + unknown + `]`,
		"/definitions/preset":     `"presets": [` + unknown + `]`,
	} {
		_, err := read(t, withFields(fields))
		_, known, _ := strings.Cut(err.Error(), "the fields here are ")
		known, _, _ = strings.Cut(known, "\n")
		found, _ := jsondoc.Lookup(schema, jsondoc.ParsePointer(pointer+"/properties"))
		properties := found.(map[string]any)
		expect(t, strings.Join(slices.Sorted(maps.Keys(properties)), ", "), known)
		for name, property := range properties {
			if _, ok := jsondoc.Lookup(property, jsondoc.Path{"description"}); !ok {
				t.Errorf("%s: %s has no description", pointer, name)
			}
			if !strings.Contains(manual(t), "`"+name+"`") && !strings.Contains(manual(t), `"`+name+`"`) {
				t.Errorf("%s: %s is not in the manual", pointer, name)
			}
		}
	}
}

func TestSchemaAgreesWithTheReader(t *testing.T) {
	var validator manifest.Tool
	check(t, validator.SetParameters(manifest.Schema()))
	dir := folder(t, nil)
	compare := func(label string, value any) (valid bool) {
		source := jsondoc.Encode(value)
		write(t, dir+"/"+manifest.FileName, string(source))
		_, readErr := manifest.ReadAs(dir, "")
		if schemaErr := validator.CheckArgs(source); (readErr == nil) != (schemaErr == nil) {
			t.Errorf("%s: the reader says %v, and the schema %v", label, readErr, schemaErr)
		}
		return readErr == nil
	}

	// Each value of a full manifest is replaced by one of each type.
	for _, source := range []string{
		everyField, `{"name": "p", "version": "1", "command": ["a"]}`,
		withServer(`{"command": "a", "args": ["b"]}`), withServer(`{"url": "http://localhost", "headers": {"A": "b"}}`),
	} {
		whole := decode(t, source)
		if !compare(source, whole) {
			t.Fatalf("not valid: %s", source)
		}
		jsondoc.Walk(whole, func(place jsondoc.Path, _ any) {
			for _, other := range []any{nil, true, json.Number("0.5"), "?/?/ ", []any{}, map[string]any{}} {
				if other == "?/?/ " && place.Pointer() == "/dependencies/a" {
					continue // the schema does not know the syntax of ranges
				}
				compare(place.Pointer()+" as "+string(jsondoc.Encode(other)), jsondoc.Rewrite(whole, func(path jsondoc.Path, _ any) (any, bool) {
					return other, slices.Equal(path, place)
				}))
			}
		})
	}

	for fields, valid := range map[string]bool{
		`"x-mine": 1`: true, `"mine": 1`: false, `"command": ["a"]`: false, `"mcp": {"command": "a"}`: false,
		`"timeout": "1m30.5s"`: true, `"timeout": "30"`: false, `"priority": 1e10`: false,
		`"events": ["a:b"]`: true, `"events": ["a", "a"]`: false, `"events": ["on_load"]`: false,
		`"events": [{"name": "e", "guard": true, "on_failure": "skip"}]`: false,
		`"tools": [{"name": "a:b"}]`:                                     false, `"models": [{"id": "a/b:c"}]`: true, `"slots": ["session", "session"]`: false,
		`"limits": {"memory": "1 GiB"}`: true, `"limits": {"memory": "0MB"}`: false,
		`"context": {"reads": ["*"]}`: true, `"context": {"writes": ["*"]}`: false,
		`"env": {"1": ""}`: false, `"env": {"PLUGHOST_TOKEN": ""}`: false, `"ignore": ["!a"]`: false,
	} {
		if compare(fields, decode(t, withFields(fields))) != valid {
			t.Errorf("%s: valid is not %v", fields, valid)
		}
	}
}
