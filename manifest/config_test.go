package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/manifest"
)

func parseConfig(t *testing.T, schema, source string) (*manifest.Config, error) {
	t.Helper()
	if schema != "" {
		schema = `"config_schema": ` + schema
	}
	return mustRead(t, schema).ParseConfig("config.json", []byte(source), lookup)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const source = "// [{ \"\n{\"z\": \"å // ]\\\"\", /* { */\n\"a\": [1,],} // end"
	forms := []string{source, "\uFEFF" + source, strings.ReplaceAll(source, "\n", "\r\n"), strings.ReplaceAll(source, "\n", "\r")}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		wide, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(source)
		check(t, err)
		forms = append(forms, wide)
	}
	for _, form := range forms {
		config, err := parseConfig(t, "", form)
		check(t, err)
		expect(t, string(config.JSON), `{"a":[1],"z":"å // ]\""}`)
	}
	expect(t, []bool{jsondoc.Blank(nil), jsondoc.Blank([]byte("\xff\xfe \x00")), jsondoc.Blank([]byte("// a"))}, "[true true false]")
}

func TestUnreadableConfigs(t *testing.T) {
	for source, want := range map[string]string{
		"{\"a\": 1\n\"b\": 2}":  `:2: invalid JSON at column 1: want "," or "}"; is a comma missing before this?`,
		`{"a": hunter2}`:        `:1: invalid JSON at column 7: names and strings need double quotes; other values are numbers, true, false and null`,
		`{"a": "C:\hunter2"}`:   `:1: invalid JSON at column 7: a string must end on the line where it starts, with \\ for a backslash and \t for a tab`,
		"{\n\"a\": \"hunter2":   `:2: invalid JSON: the file ends before a string, comment or bracket is closed`,
		"```json\n{}\n```":      `:1: invalid JSON at column 1: found a backtick; remove the Markdown fence around the JSON`,
		"{\n# note\n}":          `:2: invalid JSON at column 1: start a comment with //, not with #`,
		`{“a”: 1}`:              `:1: invalid JSON at column 2: found “, want a straight double quote (")`,
		`{"a": 'hunter2'}`:      `:1: invalid JSON at column 7: found ', want a straight double quote (")`,
		"{\"a\":\u00a01}":       `:1: invalid JSON at column 6: found the invisible character U+00A0; remove it`,
		`{}}`:                   `:1: invalid JSON at column 3: text follows the end of the document; check the brackets`,
		"{\n\"a\": \"\xe5\"}":   `:2: this is not UTF-8 text; save the file as UTF-8`,
		`{"a": 1, "\u0061": 2}`: `:1: a: already set on line 1; keep one of the two`,
		`["hunter2"]`:           `:1: want an object, such as {"key": "value"}`,
		`{"a": 1e-1001}`:        `:1: a: the number is past the limit of 1000 digits and exponents from -1000 to 1000`,
		strings.Repeat("[", manifest.MaxFileSize):    `:1: nested deeper than the limit of 100 levels`,
		strings.Repeat(" ", manifest.MaxFileSize+1):  `: the file is larger than the limit of 1 MiB`,
		`{"a": "${env:UNSET}"}`:                      `:1: a: the environment variable UNSET is not set; set it where plughost starts`,
		`{"a": ["x${env:PLUGHOST_CALL_TOKEN}"]}`:     `:1: a[0]: PLUGHOST_CALL_TOKEN belongs to the host, and no plugin may have it`,
		`{"a": "${env:OTEL_EXPORTER_OTLP_HEADERS}"}`: `:1: a: OTEL_EXPORTER_OTLP_HEADERS has the host's key for its collector; give the plugin a variable of its own`,
		`{"a": "${env:KEY:-hunter2}"}`:               `:1: a: want a variable name of letters, digits and "_" that does not start with a digit`,
		`{"a": "${env:KEY"}`:                         `:1: a: "${env:" has no closing "}"; write "$${env:" for the text itself`,
		`{"a": "${env:LARGE}"}`:                      `:1: a: the references in this file bring in more than the limit of 1 MiB`,
	} {
		_, err := parseConfig(t, "", source)
		expect(t, err, "config.json"+want)
	}
}

func TestMismatches(t *testing.T) {
	for _, test := range [][3]string{
		{`{"type": "integer", "minimum": 60, "maximum": 3600}`, `10`, `a: found 10, want an integer from 60 to 3600`},
		{`{"type": "integer", "minimum": 60, "maximum": 1e6}`, `"600"`, `a: found "600", want an integer from 60 to 1000000`},
		{`{"exclusiveMinimum": 0, "maximum": 0.5}`, `0`, `a: found 0, want a number above 0 and of at most 0.5`},
		{`{"maximum": 9007199254740992}`, `9007199254740993`, `a: found 9007199254740993, want a number of at most 9007199254740992`},
		{`{"enum": [1, "50%"]}`, `2`, `a: found 2, want one of 1, "50%"`},
		{`{"enum": []}`, `2`, `a: the schema allows nothing here`},
		{`{"minLength": 2, "maxLength": 4}`, `"å"`, `a: found 1 character, want 2 to 4 characters`},
		{`{"format": "duration"}`, `"soon"`, `a: found "soon", want a string in the format "duration"`},
		{`{"anyOf": [{"type": "null"}, {"const": 1}]}`, `2`, `a: found 2, want null, or 1`},
		{`{"oneOf": [{"type": "null"}, {"required": ["b"]}]}`, `{}`, `a.b: is required (in the closest of the schema's alternatives)`},
		{`{"dependentRequired": {"b": ["c"]}}`, `{"b": 1}`, `a.c: is required when "b" is set`},
		{`{"propertyNames": {"pattern": "^x"}}`, `{"é /~": 1}`, `a["é /~"]: found this name, want a string that matches ^x`},
		{`{"items": {"properties": {"b": {"type": "string", "default": 1}}}}`, `[{}]`, `a[0].b: found 1, want a string (this is the manifest's default)`},
		{`{"properties": {"": {"additionalProperties": false}}}`, `{"": {"b": 1}}`, `a[""].b: unknown field; remove it`},
		{`{"additionalProperties": {"items": {"type": "null"}}}`, `{"": [1]}`, `a[""][0]: found 1, want null`},
		{`{"properties": {"": {"writeOnly": true, "type": "null"}}}`, `{"": "hunter2"}`, `a[""]: found a secret string, want null`},
		{`{"writeOnly": true, "format": "email"}`, `"hunter2"`, `a: found a secret string, want a string in the format "email"`},
		{`{"writeOnly": true, "items": {"minLength": 9}}`, `["hunter2"]`, `a[0]: found a secret string, want at least 9 characters`},
		{`{"type": "integer"}`, `"${env:KEY}"`, `a: found a secret string, want an integer`},
		{`{"format": "uri"}`, `"${env:UNSET}"`, `a: the environment variable UNSET is not set; set it where plughost starts`},
		{`{"properties": {"b": {"$ref": "#/properties/a", "default": {}}}}`, `{}`, `the schema's defaults go past the limit of 100 levels; does one contain itself?`},
	} {
		_, err := parseConfig(t, `{"properties": {"a": `+test[0]+`}}`, `{"a": `+test[1]+`}`)
		expect(t, err, "config.json:1: "+test[2])
	}
}

func TestProblemsAreCapped(t *testing.T) {
	_, err := parseConfig(t, `{"items": false}`, "["+strings.Repeat("1,\n", 150)+"]")
	expect(t, err.(manifest.Problems)[99:], "config.json:100: [99]: the schema allows nothing here", "config.json: and at least 50 more")
}

func TestDefaultsAndSecrets(t *testing.T) {
	for _, test := range [][3]string{
		{`{"properties": {"a": {"default": null}, "b": {"default": 1}}, "required": ["a"]}`, ``, `{"a":null,"b":1} {"a":null,"b":1} []`},
		{`{"allOf": [{"properties": {"a": {"default": {}, "properties": {"b": {"default": 1}}}}}]}`, `// none`, `{"a":{"b":1}} {"a":{"b":1}} []`},
		{`{"items": {"type": "integer"}}`, `[6e2, 1.0]`, `[600,1] [600,1] []`},
		{`true`, `null`, `null null []`},
		{`{"additionalProperties": {"anyOf": [{"writeOnly": true}, true]}}`, `{"a": {"b": [4711, "xy"]}}`, `{"a":{"b":[4711,"xy"]}} {"a":"[redacted]"} [4711 xy]`},
		{`{"properties": {"a": {"default": "${env:KEY}"}}}`, `{}`, `{"a":"hunter2"} {"a":"[redacted]"} [hunter2]`},
		{`{"$schema": "http://json-schema.org/draft-07/schema#", "definitions": {"s": {}},
			"properties": {"a": {"$ref": "#/definitions/s", "writeOnly": true, "default": "xy"}}}`, `{}`, `{"a":"xy"} {"a":"[redacted]"} [xy]`},
		{``, `{"a": "<${env:KEY}${env:EMPTY}>"}`, `{"a":"<hunter2>"} {"a":"[redacted]"} [<hunter2> hunter2]`},
		{``, `{"a": "${env:NESTED}"}`, `{"a":"${env:KEY}"} {"a":"[redacted]"} [${env:KEY}]`},
		{``, `{"a": "$${env:KEY} ${HOME}"}`, `{"a":"${env:KEY} ${HOME}"} {"a":"${env:KEY} ${HOME}"} []`},
	} {
		config, err := parseConfig(t, test[0], test[1])
		check(t, err)
		expect(t, fmt.Sprintf("%s %s %s", config.JSON, config.Redacted, config.Secrets), test[2])
	}
}

func TestEnvironment(t *testing.T) {
	m := mustRead(t, `"env": {"B": "${config.db.port}/${config.name}", "A": "key=${env:KEY}", "C": "${config.c}"}`)
	config, err := m.ParseConfig("", []byte(`{"db": {"port": 5432}, "name": "$${env:PLUGHOST_TOKEN}", "c": [1]}`), lookup)
	check(t, err)
	expanded, err := m.Expand(config, lookup, "")
	check(t, err)
	expect(t, []any{expanded.Env, expanded.Secrets}, "[[A=key=hunter2 B=5432/${env:PLUGHOST_TOKEN} C=[1]] [hunter2]]")

	config, err = m.ParseConfig("", []byte(`{"name": "", "c": "\u0000"}`), nil)
	check(t, err)
	_, err = m.Expand(config, nil, "")
	expect(t, err,
		`manifest.json:1: env.A: the environment variable KEY is not set; set it where plughost starts`,
		`manifest.json:1: env.B: the config has no "db.port"; set it in config.json, or give it a default`,
		`manifest.json:1: env.C: the value has a NUL character, which no process can be given`)
}
