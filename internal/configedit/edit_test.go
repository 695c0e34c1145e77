package configedit_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/plughost/plughost/internal/configedit"
	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/manifest"
)

const editSchema = `"presets": [{"when": {"debug": true}, "then": {"level": "debug"}}], "config_schema": {"properties": {
	"ttl": {"default": 300}, "key": {"writeOnly": true}, "spare": {"writeOnly": true}, "keys": {"items": {"writeOnly": true}},
	"pair": {"prefixItems": [{"writeOnly": true}, true]},
	"db": {"default": {"host": "h", "port": 1}, "properties": {"pool": {"default": 4}}},
	"tags": {"default": ["a"]},
	"servers": {"items": {"properties": {"key": {"writeOnly": true}, "tls": {"default": true}}}}}}`

// edited returns file after an edit of the config in force, or else the error.
// An edit that begins with "[" is a patch.
func edited(t testing.TB, m *manifest.Manifest, inForce, file, edit string) string {
	t.Helper()
	base := configedit.Base{Manifest: m, Source: []byte(inForce)}
	if config, err := m.ParseConfig("", base.Source, lookup); err == nil {
		base.Shown = config.Redacted
	}
	parse := configedit.ParseReplacement
	if strings.HasPrefix(edit, "[") {
		parse = configedit.ParsePatch
	}
	change, err := parse([]byte(edit))
	var result []byte
	if err == nil {
		result, err = base.Apply(change, []byte(file))
	}
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return fmt.Sprintf("%s: %v", refusal.Code, err)
	} else if err != nil {
		return err.Error()
	}
	return string(result)
}

func add(path, value string) string {
	return fmt.Sprintf(`[{"op": "add", "path": %q, "value": %s}]`, path, value)
}

func remove(path string) string { return fmt.Sprintf(`[{"op": "remove", "path": %q}]`, path) }

func transfer(op, from, path string) string {
	return fmt.Sprintf(`[{"op": %q, "from": %q, "path": %q}]`, op, from, path)
}

func TestEditKeepsTheLayout(t *testing.T) {
	m := manifestWith(t, "")
	for _, test := range [][3]string{
		{``, add("/a/b", `[1, 2]`), "{\n  \"a\": {\n    \"b\": [1, 2]\n  }\n}\n"},
		{`// none`, add("/a", `1`), "// none\n{\n  \"a\": 1\n}\n"},
		{"{}\n", add("/a/-", `{"z": 1, "b": {}}`), "{\n  \"a\": [\n    {\n      \"z\": 1,\n      \"b\": {}\n    }\n  ]\n}\n"},
		{"{\n  // \"a\": 0\n}", add("/a", `1`), "{\n  \"a\": 1\n  // \"a\": 0\n}"},
		{`{"a":1}`, add("/b", `2`), `{"a":1,"b":2}`},
		{`{ "a": 1 }`, add("/b", `{"c": "<é>"}`), `{ "a": 1, "b": {"c": "<é>"} }`},
		{"{\n\t\"a\": 1 // one\n}", add("/b", `{"c": 2}`), "{\n\t\"a\": 1, // one\n\t\"b\": {\n\t\t\"c\": 2\n\t}\n}"},
		{"{\n    \"a\": 1,\n}", add("/b", `2`), "{\n    \"a\": 1,\n    \"b\": 2,\n}"},
		{`{"\u0061" /* x */ : /* y */ 1 /* z */, "b": 1.0}`, add("/a", `2`), `{"\u0061" /* x */ : /* y */ 2 /* z */, "b": 1.0}`},
		{"{ // head\n  // above\n  \"a\": 1, // one\n  \"b\": 2 // two\n}", remove("/a"), "{ // head\n  // above\n  \"b\": 2 // two\n}"},
		{"{\n  \"a\": 1, // one\n\n  // above\n  \"b\": 2 // two\n}", remove("/b"), "{\n  \"a\": 1 // one\n\n  // above\n}"},
		{"{\n  \"a\": 1\n}\n", remove("/a"), "{}\n"},
		{"{\"a\": 1, // one\n \"b\": 2}", remove("/b"), "{\"a\": 1 // one\n}"},
		{`{"a": [1, 2, 3]}`, remove("/a/0"), `{"a": [2, 3]}`},
		{`{"a": [1, 2]}`, add("/a/0", `0`), `{"a": [0, 1, 2]}`},
		{"{\"a\": [\n  // x\n  1e0, // one\n  2 // two\n]}", `{"a": [2, 1]}`, "{\"a\": [\n  2, // two\n  // x\n  1e0 // one\n]}"},
		{"{\n  \"a\": 0.10, // one\n  \"b\": 2\n}", transfer("move", "/a", "/c"), "{\n  \"b\": 2,\n  \"c\": 0.10 // one\n}"},
		{`{"a": "$${env:HOME}/x"}`, add("/a", `"${env:HOME}/y ${env:KEY}"`), `{"a": "$${env:HOME}/y ${env:KEY}"}`},
		{`{"a": ["$${env:HOME}", "${env:KEY}"]}`, `{"a": [1, "[redacted]", "${env:HOME}"]}`, `{"a": [1, "${env:KEY}", "$${env:HOME}"]}`},
	} {
		expect(t, edited(t, m, test[0], test[0], test[1]), test[2])
	}
}

func TestEditKeepsTheEncoding(t *testing.T) {
	const before, after = "// å\n{\n  \"a\": 1 // one\n} // end", "// å\n{\n  \"a\": 1, // one\n  \"b\": \"é\"\n} // end"
	m := manifestWith(t, "")
	forms := []func(string) string{
		func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") },
		func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
	}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		forms = append(forms, func(text string) string {
			wide, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
			check(t, err)
			return wide
		})
	}
	for _, form := range forms {
		expect(t, edited(t, m, form(before), form(before), add("/b", `"é"`)), form(after))
	}
}

func TestEditWritesOnlyTheDefaultsThatWouldBeLost(t *testing.T) {
	m := manifestWith(t, editSchema)
	const file = `{"debug": true}`
	for edit, want := range map[string]string{
		`{"debug": false, "level": "debug", "ttl": 300, "tags": ["a"], "db": {"host": "h", "port": 1, "pool": 4}}`: `{"debug": false}`,
		`{"debug": true}`:                      file,
		remove("/ttl"):                         file,
		add("/ttl", `300`):                     `{"debug": true, "ttl": 300}`,
		add("/db/port", `2`):                   `{"debug": true, "db": {"host": "h", "port": 2}}`,
		remove("/db/port"):                     `{"debug": true, "db": {"host": "h"}}`,
		add("/tags/-", `"b"`):                  `{"debug": true, "tags": ["a", "b"]}`,
		transfer("copy", "/db", "/replica"):    `{"debug": true, "replica": {"host": "h", "pool": 4, "port": 1}}`,
		add("/servers", `[{"name": "first"}]`): `{"debug": true, "servers": [{"name": "first"}]}`,
	} {
		expect(t, edited(t, m, file, file, edit), want)
	}
}

func TestItemsKeepTheirOwnSecrets(t *testing.T) {
	m := manifestWith(t, editSchema)
	const a, b = `{"name": "a", "url": "u1", "key": "A"}`, `{"name": "b", "url": "u2", "key": "${env:KEY}"}`
	const file = `{"servers": [` + a + `, ` + b + `]}`
	const ambiguous = "ambiguous"
	for items, want := range map[string]string{
		"b u2":           b,
		"b u2,a u1":      b + ", " + a,
		"b u3,c u1":      strings.Replace(b, "u2", "u3", 1) + ", " + strings.Replace(a, `"a"`, `"c"`, 1),
		"a u2,b u1":      ambiguous,
		"c u1":           ambiguous,
		"a u1,c u3":      ambiguous,
		"a u1,a u1":      ambiguous,
		"a u1,b u2,c u1": ambiguous,
	} {
		var list []string
		for item := range strings.SplitSeq(items, ",") {
			name, url, _ := strings.Cut(item, " ")
			list = append(list, fmt.Sprintf(`{"key": "[redacted]", "name": %q, "tls": true, "url": %q}`, name, url))
		}
		got := edited(t, m, file, file, add("/servers", "["+strings.Join(list, ",")+"]"))
		if got != `{"servers": [`+want+`]}` && !(want == ambiguous && strings.HasPrefix(got, "invalid: ") && strings.Contains(got, ambiguous)) {
			t.Errorf("%s: got %s, want %s", items, got, want)
		}
	}
}

func TestEditsOfSecrets(t *testing.T) {
	m := manifestWith(t, editSchema)
	const file = `{"key": {"user": "u"}, "keys": ["A", "B"], "pair": ["P", 1], "env": "${env:KEY}"}`
	const shown = `a secret cannot be moved or copied to a place that is shown`
	const failed = `the "test" failed, as this is not the value that is shown there`
	const none = `found "[redacted]", but there is no earlier value here to keep; write the value itself`
	for _, test := range [][3]string{
		{add("/key/pin", `1`), `"u"}`, `"u", "pin": 1}`},
		{add("/keys", `["[redacted]", "[redacted]", "C"]`), `"B"]`, `"B", "C"]`},
		{remove("/keys/0"), `"A", `, ``},
		{transfer("move", "/keys/1", "/keys/0"), `"A", "B"`, `"B", "A"`},
		{transfer("copy", "/keys/0", "/spare"), `KEY}"`, `KEY}", "spare": "A"`},
		{transfer("move", "/env", "/other"), `"env"`, `"other"`},
		{`[{"op": "test", "path": "/keys/0", "value": "[redacted]"}]`, ``, ``},
		{add("/keys", `["[redacted]"]`), file, `invalid: "/keys/0": it is ambiguous which item's secret "[redacted]" stands for; write the secret itself, or change one item at a time`},
		{add("/spare", `"[redacted]"`), file, `invalid: "/spare": ` + none},
		{add("/keys/-", `"[redacted]"`), file, `invalid: "/keys/-": ` + none},
		{add("/env", `"[redacted]2"`), file, `invalid: "/env": found "[redacted]" as part of a secret; write the whole value`},
		{transfer("copy", "/keys", "/open"), file, `invalid: "/open/0": ` + shown},
		{transfer("move", "/key", "/ttl"), file, `invalid: "/ttl/user": ` + shown},
		{add("/pair/0", `"Q"`), file, `invalid: "/pair/1": ` + shown},
		{transfer("copy", "/key/user", "/open"), file, `invalid: "/key": is a secret, so nothing in it can be tested, moved or copied`},
		{`[{"op": "test", "path": "/keys/0", "value": "A"}]`, file, `conflict: "/keys/0": ` + failed},
		{`[{"op": "test", "path": "/env", "value": "hunter2"}]`, file, `conflict: "/env": ` + failed},
	} {
		expect(t, edited(t, m, file, file, test[0]), strings.Replace(file, test[1], test[2], 1))
	}
}

func TestEditBesideAChangeThatIsNotInForce(t *testing.T) {
	m := manifestWith(t, editSchema)
	const inForce, file = `{"ttl": 1, "tags": ["x", "y"], "o": {"a": 1}}`, `{"ttl": 2, "tags": ["y"], "o": {"a": 1, "b": 2}, "kye": "K"}`
	const lost = `: config.json has a change here that is not in force, and this edit would lose it; edit the file itself`
	for _, test := range [][3]string{
		{`{"ttl": 1, "tags": ["x", "y"], "o": {"a": 3}}`, `"a": 1`, `"a": 3`},
		{add("/ttl", `1`), `"ttl": 2`, `"ttl": 1`},
		{transfer("move", "/kye", "/key"), `kye`, `key`},
		{transfer("move", "/kye", "/open"), file, `invalid: "/open": a secret cannot be moved or copied to a place that is shown`},
		{remove("/tags/0"), file, `conflict: "/tags"` + lost},
		{add("/tags", `[]`), file, `conflict: "/tags"` + lost},
		{remove("/o"), file, `conflict: "/o"` + lost},
		{add("/o", `null`), file, `conflict: "/o"` + lost},
	} {
		expect(t, edited(t, m, inForce, file, test[0]), strings.Replace(file, test[1], test[2], 1))
	}
	const unusable = `{"key": "K", "a": "${env:UNSET}"}`
	expect(t, edited(t, m, unusable, unusable, `{"a": 1}`), `{"key": "K", "a": 1}`)
}

func TestBadPatches(t *testing.T) {
	m := manifestWith(t, "")
	const file = `{"a": [1], "b": 2}`
	doubling := strings.Repeat(`{"op": "copy", "from": "/a", "path": "/a/-"},`, 40)
	for patch, want := range map[string]string{
		`[{"op": "set", "path": "a"}]`: `patch:1: [0].op: want "add", "remove", "replace", "move", "copy" or "test"` + "\n" + `patch:1: [0].path: want a JSON Pointer, such as "/db/port"`,
		`[{"op": "add", "path": ""}]`:  `patch:1: [0].value: is required`,
		remove("/c"):                   `invalid: "/c": the config has no such value`,
		remove("/a/00"):                `invalid: "/a/00": the config has no such value`,
		remove(""):                     `invalid: the config: cannot be removed as a whole; replace it with {}`,
		add("/a/2", `1`):               `invalid: "/a/2": the list has no such item; its length is 1, and "-" adds one at its end`,
		add("/b/c", `1`):               `invalid: "/b": is neither an object nor a list, so nothing can be set in it`,
		transfer("move", "/a", "/a/0"): `invalid: "/a": cannot be moved into itself`,
		"[" + doubling + "]":           `invalid: "/a/-": the copies of this patch are past the limit of 1 MiB`,

		add(strings.Repeat("/a", 101), `1`):     `patch:1: [0].path: nested deeper than the limit of 100 levels`,
		"[" + strings.Repeat("{},", 1001) + "]": `patch:1: found 1001 operations, want at most 1000`,
	} {
		expect(t, edited(t, m, file, file, patch), want)
	}
}

// Sending back what is shown changes no byte, and any other config is then what the file holds.
func FuzzEdit(f *testing.F) {
	f.Add("{/* a */ \"a\": [1 , // b\r\n {\"c\": \"${env:KEY}\"},], \"d\": \"$${env:X}\" // e\n}", `{"a": [{"c": 2}, 1, []], "e": {}}`)
	f.Add("{\n // a\n \"a\": [ // b\n], \"b\": {/* c */}}", `{"b": {"a": [1]}, "a": [{}]}`)
	m := manifestWith(f, "")
	f.Fuzz(func(t *testing.T, file, other string) {
		config, err := m.ParseConfig("", []byte(file), lookup)
		if err != nil {
			return
		}
		expect(t, edited(t, m, file, file, string(config.Redacted)), file)
		if document, _ := jsondoc.Open([]byte(file)); bytes.Contains(config.JSON, []byte(":")) && !strings.HasPrefix(file, "\xff") && !strings.HasPrefix(file, "\xfe") {
			expect(t, string(document.With(document.Root)), file)
		}
		wanted, err := m.ParseConfig("", []byte(other), lookup)
		if err != nil || bytes.ContainsAny(wanted.JSON, "$") || bytes.Contains(wanted.JSON, []byte("[redacted]")) {
			return
		}
		result := edited(t, m, file, file, string(wanted.JSON))
		got, err := m.ParseConfig("", []byte(result), lookup)
		if err != nil || !jsondoc.Same(got.JSON, wanted.JSON) {
			t.Fatalf("got %q (%v), want %s", result, err, wanted.JSON)
		}
	})
}
