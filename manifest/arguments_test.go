package manifest_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/manifest"
)

func TestZeroValuesAndNilArguments(t *testing.T) {
	var m manifest.Manifest
	config, err := m.ParseConfig("", nil, nil)
	check(t, err)
	expect(t, fmt.Sprintf("%s %s %s", config.JSON, config.Redacted, config.Shared), "{} {} {}")
	for _, config := range []*manifest.Config{nil, {}, {JSON: []byte("{"), Redacted: []byte("${data_dir}")}} {
		_, err = m.Expand(config, nil, "")
		check(t, err)
		_, err = mustRead(t, `"env": {"A": "${config.a}"}`).Expand(config, nil, "")
		expect(t, err, `manifest.json:1: env.A: the config has no "a"; set it in config.json, or give it a default`)
	}
	completed, err := m.CompleteConfig(nil)
	check(t, err)
	tools, err := m.ParseTools(nil)
	check(t, err)
	expect(t, []any{completed, tools, m.EnvNames(nil), m.SecretPaths(nil), m.HasSecrets(), m.Ignores(""), m.Node().Version},
		"[<nil> [] [] [] false false 0.0.0]")

	var tool manifest.Tool
	check(t, tool.CheckArgs(nil))
	check(t, new(manifest.Offer).CheckArgs(nil))
	expect(t, []any{tool.RedactArgs(nil), manifest.Event{}.AppliesTo("", ""), manifest.Problems(nil).Err()}, "[[] true <nil>]")
	_, err = manifest.Parse(nil)
	expect(t, err, `manifest.json: the file is empty, want an object with at least "name" and "version"`)
}

func TestRedactArgsOfAnyText(t *testing.T) {
	var tool manifest.Tool
	check(t, tool.SetParameters([]byte(`{"properties": {"key": {"writeOnly": true, "items": {"writeOnly": true}}, "all": {"items": {"$ref": "#"}}}}`)))
	expect(t, string(tool.RedactArgs([]byte(` {"n": {"key": "]"}, "all": [{}, {"k\u0065y" : ["a", "b"] }], "key": 1}`))),
		` {"n": {"key": "]"}, "all": [{}, {"k\u0065y" : "[redacted]" }], "key": "[redacted]"}`)
	for _, args := range []string{``, `{"key": "hunter2`, `{"all": [{"KEY": "hunter2", "key": 1}], "n": 1}`, strings.Repeat("[", 1<<20)} {
		expect(t, string(tool.RedactArgs([]byte(args))), `"[redacted]"`)
	}
}

func TestDecodedConfigs(t *testing.T) {
	m := mustRead(t, `"presets": [{"when": {"n": 1}, "then": {"level": "debug"}}],
		"config_schema": {"properties": {"ttl": {"default": 5}, "db": {"additionalProperties": {"writeOnly": true}}}}`)
	config := map[string]any{"n": json.Number("1.0"), "db": map[string]any{"b": 1, "a/": 2}}
	completed, err := m.CompleteConfig(config)
	check(t, err)
	expect(t, completed, "map[db:map[a/:2 b:1] level:debug n:1.0 ttl:5]")
	expect(t, []any{len(config), m.HasSecrets(), m.SecretPaths(config)}, "[2 true [/db/a~1 /db/b]]")

	// No decoder makes these.
	presetOnly := mustRead(t, `"presets": [{"when": {"n": 1}, "then": {"level": "debug"}}]`)
	for _, odd := range []any{json.Number(""), json.Number("x"), json.Number("1e999999999"), []string{"1"}} {
		completed, err := presetOnly.CompleteConfig(map[string]any{"n": odd})
		check(t, err)
		expect(t, completed, fmt.Sprintf("map[n:%v]", odd))
	}
	config["db"] = config
	_, err = m.CompleteConfig(config)
	expect(t, err, jsondoc.TooDeep())
}

func TestErrLeavesTheProblemsAlone(t *testing.T) {
	problems := manifest.Problems{{Message: "b"}, {Message: "a"}, {Message: "b"}}
	expect(t, problems.Err(), "a", "b")
	expect(t, problems, "b", "a", "b")
}

func TestMaxFileSizeIsTheParsersLimit(t *testing.T) {
	expect(t, manifest.MaxFileSize, fmt.Sprint(jsondoc.MaxSize))
}
