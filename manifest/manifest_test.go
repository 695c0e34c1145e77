package manifest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/plughost/plughost/manifest"
)

func TestDefaults(t *testing.T) {
	m, err := manifest.Parse([]byte(`{"name": "a.b", "version": "v1.2", "events": ["e"], "tools": [{"name": "t"}]}`))
	check(t, err)
	expect(t, []any{m.Version, m.Enabled, m.Lazy, m.Timeout, m.Reads, m.Writes, m.Events}, "[1.2.0 true false 30s [a_b] [a_b] [{e 0 [] [] 30s 0 false false}]]")
	tool := m.Tools[0]
	expect(t, []any{tool.Timeout, tool.Risk, tool.Confirm, tool.Concurrent, tool.Internal}, "[30s low <nil> true false]")
}

func TestEveryField(t *testing.T) {
	m, err := read(t, `{"name": "p", "version": "1", "command": ["sh", ""], "description": "d", "category": "c",
		"enabled": false, "lazy": true, "reload": "overlap", "priority": 5, "timeout": "2s", "on_failure": "skip",
		"dependencies": {"z": "^1"}, "optional_dependencies": ["a"], "context": {"writes": ["w"], "reads": ["*"]},
		"events": ["a:b", {"name": "g", "guard": true, "priority": -1e3, "timeout": "1m", "tools": ["*"]}],
		"tools": [{"name": "t", "risk": "high", "confirm": false, "concurrent": false, "internal": true,
			"parameters": {"type": "object", /* kept in order */ "description": "a<b",}}],
		"$schema": "s", "author": {}, "license": "MIT", "homepage": "", "repository": "", "keywords": [], "x-a": 1}`)
	check(t, err)
	expect(t, []any{m.Command, m.Description, m.Category, m.Enabled, m.Lazy, m.Reload, m.Reads, m.Writes}, "[[sh ] d c false true overlap [* w] [w]]")
	expect(t, m.Node(), "{p 1.0.0 [{a * true} {z ^1 false}]}")
	expect(t, m.Events, "[{a:b 5 [] [] 2s 0 true false} {g -1000 [*] [] 1m0s 0 false true}]")
	tool := m.Tools[0]
	expect(t, []any{tool.Timeout, tool.Risk, *tool.Confirm, tool.Concurrent, tool.Internal, string(tool.Parameters)},
		`[2s high false false true {"type":"object","description":"a<b"}]`)
}

func TestAllProblemsComeAtOnce(t *testing.T) {
	_, err := manifest.ReadAs(folder(t, map[string]string{manifest.FileName: `{
		"name": "..",
		"verison": "1.0.0",
		"entry": "main.py",
		"tools": [{"name": "t"},
			{"name": "t", "risk": "severe"}],
		"name": "again"
	}`}), "plugins/p")
	expect(t, err,
		`plugins/p/manifest.json:1: version: is required, as in "version": "1.0.0"`,
		`plugins/p/manifest.json:2: name: found "..", want a name of 1 to 100 ASCII letters, digits and "_", with any of "-." after the first`,
		`plugins/p/manifest.json:3: verison: unknown field; did you mean "version"?`,
		`plugins/p/manifest.json:4: entry: cannot use "main.py": no such file or directory`,
		`plugins/p/manifest.json:6: tools[1]: "t" is already listed on line 5; keep one of the two`,
		`plugins/p/manifest.json:6: tools[1].risk: found "severe", want "low", "medium" or "high"`,
		`plugins/p/manifest.json:7: name: already set on line 2; keep one of the two`)
}

func TestBadFields(t *testing.T) {
	for fields, want := range map[string]string{
		`"Lazy": true`:                    `Lazy: unknown field; did you mean "lazy"?`,
		`"lazy\u001b": true`:              `["lazy\x1b"]: unknown field; did you mean "lazy"?`,
		`"lazy": "yes"`:                   `lazy: found "yes", want true or false`,
		`"timeout": 30`:                   `timeout: found 30, want a duration from "1ms" to "24h", such as "30s"`,
		`"timeout": "-1s"`:                `timeout: found "-1s", want a duration from "1ms" to "24h", such as "30s"`,
		`"priority": 1.5`:                 `priority: found 1.5, want an integer from -1000000000 to 1000000000`,
		`"reload": "hot"`:                 `reload: found "hot", want "handover", "overlap" or "restart"`,
		`"command": ["sh"]`:               `command: "entry" is set too; keep one of the two`,
		`"ignore": ["*.py"]`:              `entry: "plugin.py" is covered by "ignore"; narrow the globs there`,
		`"ignore": ["!a"]`:                `ignore[0]: found "!a", want a glob such as "*.log" or "build/**", with no "!" in front and at most 4 "{"`,
		`"dependencies": {"a": "latest"}`: `dependencies.a: found "latest", want a version range such as "^1.2", ">=1.0 <3" or "*"`,
		`"dependencies": ["a"], "optional_dependencies": ["a"]`:          `optional_dependencies[0]: "a" is already listed on line 1; keep one of the two`,
		`"events": ["on_load"]`:                                          `events[0]: "on_load" is a lifecycle handler, which runs without being listed; remove it`,
		`"events": [{"name": "e", "guard": true, "on_failure": "skip"}]`: `events[0].on_failure: found "skip", want "fail", because a guard cannot be skipped`,
		`"events": [{"name": "e", "tools": ["fs/{a,b}"]}]`:               `events[0].tools[0]: found "fs/{a,b}", want a glob over "tool" or "plugin/tool", with *, ? and [a-z]`,
		`"context": {"publishes": []}`:                                   `context.publishes: unknown field; the fields here are reads, writes`,
		`"context": {"writes": ["a.b"]}`:                                 `context.writes[0]: found "a.b", want a name of 1 to 100 ASCII letters, digits and "_", with any of "-" after the first`,
		`"env": {"A": "${env:PLUGHOST_TOKEN}"}`:                          `env.A: PLUGHOST_TOKEN belongs to the host, and no plugin may have it`,
		`"env": {"A=B": ""}`:                                             `env["A=B"]: want a variable name of letters, digits and "_" that does not start with a digit`,
		`"config_schema": "schema.json"`:                                 `config_schema: found "schema.json", want a JSON Schema, such as {"type": "object"}`,
		`"config_schema": {"type": "int"}`:                               `config_schema.type: found "int", want one of "array", "boolean", "integer", "null", "number", "object", "string", or a list`,
		`"config_schema": {"required": true}`:                            `config_schema.required: found true, want a list`,
		`"config_schema": {"items": [{}]}`:                               `config_schema.items: found a list, want an object or true or false; use "prefixItems" for a tuple, or name an older draft in "$schema"`,
		`"config_schema": {"writeonly": true}`:                           `config_schema.writeonly: unknown keyword; did you mean "writeOnly"? (start your own keywords with "x-")`,
		`"config_schema": {"pattern": "(a"}`:                             "config_schema.pattern: found \"(a\", want a regular expression in RE2 syntax (missing closing ): `(a`)",
		`"config_schema": {"$ref": "#"}`:                                 `config_schema: the schema has a $ref that leads back to itself without end`,
		`"config_schema": {"not": {"$ref": "#/$defs/a"}}`:                `config_schema.not.$ref: the schema refers to "#/$defs/a", which does not exist`,
		`"config_schema": {"regexProperties": 1}`:                        `config_schema: this is not a valid JSON Schema; check the type of each keyword`,
		`"config_schema": {"minLength": 1e9999999}`:                      `config_schema.minLength: the number is past the limit of 1000 digits and exponents from -1000 to 1000`,
	} {
		_, err := read(t, withFields(fields))
		expect(t, err, "manifest.json:1: "+want)
	}
}

func TestBadPrograms(t *testing.T) {
	for program, want := range map[string]string{
		``:                   `entry: is required, as in "entry": "plugin.py", unless there is a "command" or an "mcp"`,
		`"entry": "../a.py"`: `entry: found "../a.py", want a path inside the plugin's folder, such as "plugin.py"`,
		`"entry": "a.mjs"`:   `entry: cannot use "a.mjs": no such file or directory`,
		`"entry": "a.sh"`:    `entry: found "a.sh", want a .py, .js, .mjs, .cjs, .ts, .mts, .cts or .go file; use "command" for any other program`,
		`"command": []`:      `command: found an empty list, want a list of a program and its arguments, such as ["sh", "plugin.sh"]`,
		`"mcp": {}`:          `mcp.command: is required, as in "command": "npx", unless there is a "url"`,
	} {
		_, err := read(t, `{"name": "p", "version": "1", `+program+`}`)
		expect(t, err, "manifest.json:1: "+want)
	}
	_, err := manifest.Parse([]byte(withFields("")))
	expect(t, err, `manifest.json:1: entry: a plugin registered in code has no "entry"; remove it`)
	_, err = read(t, "// nothing")
	expect(t, err, `manifest.json: the file is empty, want an object with at least "name" and "version"`)
}

func TestRefsStayInTheFolder(t *testing.T) {
	dir := folder(t, map[string]string{
		"schemas/a b.json":  `{"$id": "a.json", "properties": {"port": {"$ref": "port.json"}}} // comment`,
		"schemas/port.json": `{"default": 5432, "writeOnly": true}`,
		"bad.json":          "{\n\"minimum\": \"1\"}", "../outside.json": "{}",
	})
	check(t, os.Symlink("../outside.json", filepath.Join(dir, "link.json")))
	check(t, syscall.Mkfifo(filepath.Join(dir, "pipe.json"), 0o600))
	withRef := func(ref string) (*manifest.Manifest, error) {
		write(t, filepath.Join(dir, manifest.FileName), withFields(fmt.Sprintf(`"config_schema": {"$ref": %q}`, ref)))
		return manifest.ReadAs(dir, "")
	}
	const refers, outside = "manifest.json:1: config_schema.$ref: the schema refers to ", ", outside the plugin's folder; copy that schema into the folder"
	for ref, want := range map[string]string{
		"../outside.json":     refers + `"../outside.json"` + outside,
		"file:///schema.json": refers + `"file:///schema.json"` + outside,
		"..%2Foutside.json":   refers + `"../outside.json": path escapes from parent`,
		"%2E/config.json":     refers + `"config.json": that file is not stored with the plugin's code; rename it, or stop ignoring it`,
		"link.json":           refers + `"link.json": path escapes from parent`,
		"pipe.json":           refers + `"pipe.json": not a regular file`,
		"bad.json":            `bad.json:2: minimum: found "1", want a number`,
	} {
		_, err := withRef(ref)
		expect(t, err, want)
	}
	m, err := withRef("schemas/a%20b.json")
	check(t, err)
	config, err := m.ParseConfig("", nil, nil)
	check(t, err)
	expect(t, fmt.Sprintf("%s %s", config.JSON, config.Redacted), `{"port":5432} {"port":"[redacted]"}`)
}

func TestCheckArgs(t *testing.T) {
	m := mustRead(t, `"tools": [{"name": "free"},
		{"name": "flat", "parameters": {"required": ["city"], "properties": {"city": {"type": "string"}, "pin": {"writeOnly": true, "maximum": 9}}}},
		{"name": "tree", "parameters": {"allOf": [{"items": {"$ref": "#"}}, {"items": {"$ref": "#"}}]}}]`)
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	var calls sync.WaitGroup
	for _, test := range []struct {
		tool       int
		args, want string
	}{
		{0, `not even JSON`, "<nil>"},
		{1, `{"city": "Oslo"}`, "<nil>"},
		{1, `{`, "the arguments are not valid JSON"},
		{1, `{"pin": 1234}`, "city: is required; want a string\npin: found a secret value, want a number of at most 9"},
		{1, `{"pin": 1e9999999}`, "the number is past the limit of 1000 digits and exponents from -1000 to 1000"},
		{2, nested(5), "<nil>"},
		{2, nested(60), "checking this takes too many steps; simplify the schema, or make the value smaller"},
		{2, nested(5000), "nested deeper than the limit of 100 levels"},
	} {
		calls.Go(func() { expect(t, m.Tools[test.tool].CheckArgs([]byte(test.args)), test.want) })
	}
	calls.Wait()
}

// A guard with a slip in its glob would guard nothing.
func TestToolGlobsWithSlashes(t *testing.T) {
	for glob, valid := range map[string]bool{
		`fs/files/read`: true, `fs/file:///etc/*`: true, `fs/\\/read`: true, `fs/dir\\/`: true,
		`fs/read/`: false, `fs//read`: false, `/fs/read`: false, `fs/`: false,
	} {
		if _, err := read(t, withFields(`"events": [{"name": "e", "tools": ["`+glob+`"]}]`)); (err == nil) != valid {
			t.Errorf("%s: got %v", glob, err)
		}
	}
}

func TestGlobs(t *testing.T) {
	m := mustRead(t, `"ignore": ["*.json", "cache/", "/top", "./docs/**/*.png"], "events": [{"name": "e", "tools": ["fs/*", "rm_*"]}, "all"]`)
	for path, want := range map[string]bool{
		"a/b.json": true, "a/cache/b/c": true, "top/a": true, "docs/a/b.png": true,
		"a/top": false, "b.png": false, "manifest.json": false, "config.json": false, ".": false,
	} {
		if m.Ignores(path) != want {
			t.Errorf("Ignores(%q) is not %v", path, want)
		}
	}
	for tool, want := range map[string]bool{"fs/read": true, "db/rm_all": true, "nfs/read": false, "rm_x/read": false} {
		if m.Events[0].Matches(tool) != want || !m.Events[1].Matches(tool) {
			t.Errorf("Matches(%q) is not %v", tool, want)
		}
	}
}

func TestRisk(t *testing.T) {
	expect(t, []bool{manifest.RiskHigh.AtLeast(manifest.RiskMedium), manifest.RiskLow.AtLeast(manifest.RiskLow),
		manifest.RiskMedium.AtLeast(manifest.RiskHigh), manifest.RiskHigh.AtLeast("never")}, "[true true false false]")
}
