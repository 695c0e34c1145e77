package manifest_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestManifestLimits(t *testing.T) {
	doubling := `"d0": {}`
	for i := 1; i <= 40; i++ {
		doubling += fmt.Sprintf(`, "d%d": {"allOf": [{"$ref": "#/$defs/d%d"}, {"$ref": "#/$defs/d%[2]d"}]}`, i, i-1)
	}
	const tooLarge = ":1: config_schema: the schema is too large: "
	for _, test := range [][2]string{
		{`"config_schema": {"$ref": "#/$defs/d40", "$defs": {` + doubling + `}}`, tooLarge + "with each $ref written out it is past the limit of 50000 parts"},
		{`"config_schema": {"allOf": [` + strings.Repeat("{},", 5000) + `]}`, tooLarge + "it is past the limit of 5000 parts"},
		{`"config_schema": {"pattern": "` + strings.Repeat("a{1000}", 60) + `"}`, tooLarge + "it is past the limit of 5000 parts"},
		{`"tools": [` + strings.Repeat("{},", 30_000) + `]`, ": the manifest and its schemas are past the limit of 30000 parts"},
		{`"keywords": [` + strings.Repeat("1,", 100_000) + `]`, ":1: the file is past the limit of 100000 values"},
		{`"presets": [` + strings.Repeat(`{"when": {}, "then": {}},`, 101) + `]`, ":1: presets: found 101 presets, want at most 100"},
	} {
		_, err := read(t, withFields(test[0]))
		expect(t, err, "manifest.json"+test[1])
	}
}

func TestValueLimits(t *testing.T) {
	const costly = "checking this takes too many steps; simplify the schema, or make the value smaller"
	list := func(item string, length int) string { return "[" + strings.Repeat(item+",", length-1) + item + "]" }
	long := strings.Repeat("k", 4097)
	for _, test := range [][3]string{
		{`{"items": {"allOf": ` + list("{}", 300) + `}}`, list("1", 1000), costly},
		{`{"items": {"enum": [1, ` + list("2", 4000)[1:] + `}}`, list("1", 1000), costly},
		{`{"items": {"if": false, "then": {"allOf": ` + list("{}", 300) + `}}}`, list("1", 1000), ""},
		{`{}`, `{"` + long + `": [1]}`, "the names that lead to an object or a list are past the limit of 4096 bytes"},
		{`{}`, `{"` + long + `": 1}`, ""},
	} {
		m := mustRead(t, `"config_schema": `+test[0]+`, "tools": [{"name": "t", "parameters": `+test[0]+`}]`)
		_, err := m.ParseConfig("", []byte(test[1]), nil)
		for _, err := range []error{err, m.Tools[0].CheckArgs([]byte(test[1]))} {
			if (err == nil) != (test[2] == "") || err != nil && !strings.HasSuffix(err.Error(), test[2]) {
				t.Errorf("%.40s: got %v, want %q", test[0], err, test[2])
			}
		}
	}
	_, err := parseConfig(t, `{"items": {"type": "integer"}}`, list("1e999", 1100))
	expect(t, err, "config.json:1: defaults and written-out integers add more than the limit of 1 MiB")
}

func TestSecretsHoldWhenTheSearchRunsOut(t *testing.T) {
	branches := strings.Repeat("{},", 300) + `{"properties": {"key": {"writeOnly": true}}}`
	config, err := parseConfig(t, `{"items": {"if": {"type": "object"}, "then": {"allOf": [`+branches+`]}}}`, "["+strings.Repeat("1,", 1000)+`{"key": "hunter2"}]`)
	check(t, err)
	expect(t, string(config.Redacted), `"[redacted]"`)
}
