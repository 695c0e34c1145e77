package dashboard_test

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func savesOnlyTheEdits(b tab) {
	t := b.T
	const path = "plugins/alpha/config.json"
	file := `// notes
{"ttl": 600, "home": "$${env:HOME}", "rate": 0.12345678901234567890123, "label": "x", "note": "y", "debug": true,
 "servers": [{"name": "one", "key": "key-of-one"}, {"name": "two", "key": "key-of-two", "id": 1234567890123456789}]}`
	h := rig.Start(t, rig.Plugin{Name: "alpha", Live: true, Config: file, Manifest: rig.M{
		"presets": json.RawMessage(`[{"when": {"debug": true}, "then": {"level": "debug"}}]`),
		"config_schema": json.RawMessage(`{"$defs": {"mode": {"enum": ["fast", "safe"]}}, "properties": {
			"ttl": {"type": "integer"}, "retries": {"type": "integer", "default": 3}, "home": {"type": "string"}, "rate": {"type": "number"},
			"label": {"type": "string"}, "note": {"anyOf": [{"type": "string"}, {"type": "null"}]}, "mode": {"$ref": "#/$defs/mode"},
			"cert": {"type": "string"}, "pem": {"type": "string", "writeOnly": true}, "proxy": {"properties": {"url": {"type": "string"}}},
			"servers": {"type": "array", "items": {"properties": {"key": {"writeOnly": true}}}}}}`),
	}})
	b.signIn(h)
	b.visit("#/plugins/alpha/config")
	// saves presses Save, and expects the file to change by these pairs of old and new text.
	saves := func(toast string, changes ...string) {
		t.Helper()
		b.eval(`document.querySelector("#toast").replaceChildren(), document.querySelector("form[data-island]").requestSubmit()`)
		b.shows("#toast", toast)
		file = strings.NewReplacer(changes...).Replace(file)
		rig.Equal(t, "the file", h.Read(path), file)
		b.count(`form[data-island]:not([data-island=""], [data-edited])`, 1)
	}
	choose := func(label, option string) {
		t.Helper()
		b.eval(fmt.Sprintf(`(s => { s.value = %q; s.dispatchEvent(new Event("input", {bubbles: true})) })(
			[...document.querySelectorAll("label")].find(l => l.checkVisibility() && l.textContent.startsWith(%q)).control)`, option, label))
	}

	b.fill("[name=ttl]", "700")
	b.visit("#/plugins/alpha/log")
	b.visit("#/plugins/alpha/config")
	saves("in force", "600", "700")

	b.fill("[name=label]", "")
	choose("Left empty, label", "an empty text")
	b.fill("[name=note]", "")
	choose("Left empty, note", "null")
	choose("mode", `"fast"`)
	choose("proxy is", "set")
	const pem = "-----BEGIN-----\nabcd\n-----END-----\n"
	b.paste("[name=cert]", pem)
	b.paste("[name=pem]", pem+"secret")
	b.fill("[name=rate]", "0.98765432109876543210987")
	saves("in force", `"x"`, `""`, `"y"`, `null`, "0.12345678901234567890123", "0.98765432109876543210987",
		"}]}", fmt.Sprintf("}],\n \"mode\": \"fast\",\n \"cert\": %q,\n \"pem\": %q,\n \"proxy\": {}}", pem, pem+"secret"))

	b.paste("[name=servers]", `[{"name": "two"`)
	b.press("Save")
	b.shows("[role=alert]", "not saved", "servers must be JSON")
	b.paste("[name=servers]", `[{"name": "two", "key": "[redacted]", "id": 1234567890123456789}]`)
	saves("in force", `{"name": "one", "key": "key-of-one"}, `, "")

	b.fill("[name=ttl]", "800")
	h.SetKey("alpha", "ttl", 900).OK()
	b.eval(`void document.querySelector("#toast").appendChild(document.createElement("p")).append("An earlier save is in force.")`)
	b.press("Save")
	b.shows("[role=alert]", "not saved", "Someone else", "ttl is now 900")
	b.count("#toast p", 0)
	rig.Contains(t, h.Read(path), `"ttl": 900`)
	saves("in force", "700", "800")

	// An item that someone adds meanwhile stays, with its secret.
	b.paste("[name=servers]", `[{"name": "two", "key": "[redacted]", "id": 22}]`)
	h.CLI("config", "alpha", `servers[]={"name": "three", "key": "key-of-three"}`)
	file = h.Read(path)
	rig.Contains(t, file, "key-of-three")
	saves("in force", "1234567890123456789}", "22}")

	// If they also change one, overwriting could mix up the secrets, and the form offers a way on.
	b.paste("[name=servers]", `[{"name": "two", "key": "[redacted]", "id": 23}, {"name": "three", "key": "[redacted]"}]`)
	h.CLI("config", "alpha", "servers[0].id=24", `servers[]={"name": "four", "key": "key-of-four"}`)
	file = h.Read(path)
	b.press("Save")
	b.shows("[role=alert]", "Someone else")
	b.press("Save")
	b.shows("[role=alert]", "ambiguous", "discard your edits")
	b.press("Discard edits")
	b.count(`form[data-island]:not([data-island=""], [data-edited])`, 1)

	// The host gets each save, and its answer is lost.
	b.eval(`window.direct = fetch, window.fetch = async r => { const answer = await direct(r); if (r.method === "PATCH") throw new TypeError(); return answer }`)
	b.fill("[name=ttl]", "810")
	saves("The answer was lost, but", "800", "810")
	b.fill("[name=pem]", "another\r")
	b.shows("[role=alert]", "may be saved", "unknown")
	b.eval(`window.fetch = direct`)

	h.CLI("disable", "alpha")
	b.shows("h1", "disabled")
	saves("not in force", fmt.Sprintf("%q", pem+"secret"), `"another"`)
	b.shows(".notice", "Saved, but not in force", "disabled")
}
