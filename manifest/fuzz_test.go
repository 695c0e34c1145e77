package manifest_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plughost/plughost/manifest"
)

const fuzzSchema = `{"type": "object", "$defs": {"n": {"type": "integer", "minimum": 1, "default": 3}},
	"properties": {"n": {"$ref": "#/$defs/n"}, "key": {"writeOnly": true, "minLength": 2}, "self": {"$ref": "#"},
		"list": {"prefixItems": [{"enum": [1, "a"]}], "items": {"anyOf": [{"format": "uri"}, {"multipleOf": 0.5}]}, "uniqueItems": true}},
	"patternProperties": {"^x": {"writeOnly": true}}, "dependentRequired": {"list": ["n"]}, "additionalProperties": false}`

func expectProblems(t *testing.T, err error) {
	t.Helper()
	problems, ok := errors.AsType[manifest.Problems](err)
	if !ok || len(problems) == 0 || strings.Count(err.Error(), "\n") != len(problems)-1 {
		t.Fatalf("not one problem a line: %q", err)
	}
}

func FuzzManifest(f *testing.F) {
	f.Add(`{"name": "p", "version": "1", "entry": "plugin.py", "config_schema": ` + fuzzSchema + `}`)
	f.Add(`{"name": "p", "version": "v1.2-rc.1", "command": ["a"], "dependencies": {"a": "^1 || >2"}, "ignore": ["{a,b}/**"], // c
		"env": {"A": "${env:KEY}${config.n}"}, "context": {"reads": ["*"]}, "timeout": "1s", "priority": 1,
		"events": ["e", {"name": "g", "tools": ["a/[b-c]*"], "guard": true}],
		"tools": [{"name": "t", "parameters": {"$dynamicAnchor": "a", "items": {"$dynamicRef": "#a"}, "if": false}}]}`)
	for _, example := range examples(f) {
		f.Add(example)
	}
	f.Add(withServer(`{"url": "http://${config.n}", "headers": {"A": "${env:KEY}"}}, "shared_config": ["n"],
		"permissions": {"read": ["a"]}, "limits": {"memory": "1GB"}, "presets": [{"when": {"n": 0}, "then": {"self": {"n": 1}}}]`))
	dir := folder(f, nil)
	f.Fuzz(func(t *testing.T, source string) {
		write(t, filepath.Join(dir, manifest.FileName), source)
		m, err := manifest.ReadAs(dir, "")
		if err != nil {
			expectProblems(t, err)
			return
		}
		if m.Name == "" || m.Name[0] == '.' || strings.ContainsAny(m.Name, "/\\\x00") {
			t.Fatalf("unsafe name %q", m.Name)
		}
		m.Ignores("a/b/c")
		config, err := m.ParseConfig("c", []byte(`{"n": 0, "list": [1, 1, {}], "self": {"key": ""}}`), lookup)
		errs := []error{err}
		m.EnvNames(nil)
		if config != nil && bytes.Contains(config.Shared, []byte("hunter2")) && !strings.Contains(source, "hunter2") {
			t.Fatalf("a secret is shared: %s", config.Shared)
		}
		_, err = m.Expand(config, lookup, "")
		for _, tool := range m.Tools {
			errs = append(errs, tool.CheckArgs([]byte(`[[1], {"a": "b"}]`)))
		}
		for _, err := range append(errs, err) {
			if err != nil {
				expectProblems(t, err)
			}
		}
	})
}

func FuzzConfig(f *testing.F) {
	f.Add(`{"n": 6e2, /* c */ "key": "a${env:KEY}", "x/~": [1], "self": {"list": ["a", 1.5, "${env:KEY}"],}}`)
	f.Add(`{"n": "${env:KEY}", "list": ["${env:KEY}"]}`)
	f.Add("\xff\xfe{\x00}\x00")
	m := mustRead(f, `"config_schema": `+fuzzSchema)
	const secret = "\u2603secret\u2603"
	lookup := func(string) (string, bool) { return secret, true }
	f.Fuzz(func(t *testing.T, source string) {
		config, err := m.ParseConfig("c", []byte(source), lookup)
		if err != nil {
			expectProblems(t, err)
			if strings.Contains(err.Error(), secret) {
				t.Fatalf("the error shows a secret: %v", err)
			}
			return
		}
		if !json.Valid(config.JSON) || bytes.Contains(config.Redacted, []byte(secret)) {
			t.Fatalf("got %s, shown as %s", config.JSON, config.Redacted)
		}
	})
}
