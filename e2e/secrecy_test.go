package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func wantHidden(t *testing.T, what, text string) {
	t.Helper()
	if strings.Contains(text, "LEAK") {
		t.Errorf("%s shows a secret:\n%s", what, text)
	}
}

func TestSlipsInTheSettingsShowNoKey(t *testing.T) {
	t.Parallel()
	h := rig.New(t, rig.Plugin{Name: "a"})
	const model = "models:\n  m: {base_url: \"http://127.0.0.1:1/v1\", "
	for text, want := range map[string]string{
		model + "api_key:sk-LEAK-1}":                              "models.m.api_key: a space is missing",
		model + "apikey:sk-LEAK-1, apikey:sk-LEAK-1}":             "already set",
		model + "api_key sk-LEAK-1}":                              "models.m.api_key: a colon and a space",
		model + "api_key=sk-LEAK-1}":                              "a colon and a space",
		model + "api_key:sk-LEAK-1 model: x}":                     "a space is missing",
		model + "api_key:, sk-LEAK-1}":                            "unknown setting",
		model + "api_key: *sk-LEAK-1}":                            "quote it",
		model + "api_key: !!int sk-LEAK-1}":                       "must be a text",
		model + "timeout: sk-LEAK-1}":                             "length of time",
		"models:\n  m:\n    api_key:sk-LEAK-1":                    "a space is missing",
		"models:\n  m:\n    timeout: 5s\n      api_key:sk-LEAK-1": "length of time",
		"models: {m: sk-LEAK-1}":                                  "must be a section",
		"models: {api_key:sk-LEAK-1}":                             "a space is missing",
		"models: {sk-LEAK-1}":                                     "must be a section",
		"{api_key:sk-LEAK-1}":                                     "a space is missing",
		"log:\n  level: info\n    api_key:sk-LEAK-1":              "must be debug",
		"plugins: {priority_overrides: {a:5}}":                    "a space is missing",
	} {
		h.Write("config.yaml", text)
		printed := h.CLIFails("check")
		rig.Contains(t, printed, want)
		wantHidden(t, text, printed)
	}
	h.Write("config.yaml", `models: {llama3:8b: {base_url: "http://127.0.0.1:1/v1", api_key: "${env:sk-LEAK-1}"}}`)
	printed := h.CLIFails("serve", "--listen", "127.0.0.1:0")
	rig.Contains(t, printed, "models.llama3:8b.api_key", "name of a variable")
	wantHidden(t, "the start", printed)
}

func TestConfirmationShowsNoKeyOrToken(t *testing.T) {
	t.Parallel()
	h := rig.New(t, rig.Plugin{Name: "a", Tools: []rig.M{{"name": "risky", "risk": "high"}}, Code: `def risky(ctx, args): pass`})
	h.Set("models.default", rig.M{"base_url": "http://127.0.0.1:1/v1", "api_key": "sk-LEAK-123456"})
	h.Start()
	callToken := strings.TrimSpace(h.Read(".plughost/call-token"))
	var asked struct{ Confirmation struct{ Args rig.M } }
	reply := h.Call("a/risky?confirm=ask", rig.M{"key": "sk-LEAK-123456", "admin": h.Token, "call": callToken, "plain": "text"})
	must(t, json.Unmarshal([]byte(reply.Body), &asked))
	rig.Equal(t, "what is shown", asked.Confirmation.Args, rig.M{"key": "[redacted]", "admin": "[redacted]", "call": "[redacted]", "plain": "text"})
}

func TestSecretOfAnyVersionStaysHidden(t *testing.T) {
	t.Parallel()
	version := func(number, secret, config string) rig.Plugin {
		mark := rig.M{"properties": rig.M{secret: rig.M{"writeOnly": true}}}
		return rig.Plugin{
			Name: "a", Version: number, Config: config,
			Code:     `def on_load(ctx, event): print("loaded with", ctx.config, file=__import__("sys").stderr)`,
			Manifest: rig.M{"config_schema": rig.M{"allOf": []rig.M{mark}, "properties": rig.M{"list": rig.M{"items": mark}}}},
		}
	}
	const list = `"list": [{"name": "x", "key": "LEAK-x"}, {"name": "y", "key": "LEAK-y"}]`
	h := rig.Start(t, version("1.0.0", "key", `{"key": "LEAK-first", `+list+`}`))
	hidden := func(parts ...string) {
		t.Helper()
		shown := h.CLI("config", "a")
		wantHidden(t, "the config", shown)
		putConfig(t, h, shown).OK()
		rig.Contains(t, h.Read(configFile), parts...)
	}

	// The schema mistypes the property, and the value has moved as well.
	h.Put(version("2.0.0", "kye", `{"token": "LEAK-first", `+list+`}`))
	h.Serving("a", "2.0.0")
	hidden("LEAK-first", "LEAK-x")
	reply, _ := h.ConfigRequest(t.Context(), "PATCH", "a", `[{"op": "move", "from": "/list/0", "path": "/list/1"}]`, "")
	reply.OK()
	reply, _ = h.ConfigRequest(t.Context(), "PATCH", "a", `[{"op": "copy", "from": "/list/0/key", "path": "/note"}]`, "")
	reply.Fails("invalid", "a place that is shown")

	h.CLI("rollback", "a")
	h.SetKey("a", "key", "LEAK-while-pinned").OK()
	h.CLI("reload", "a")
	h.Serving("a", "2.0.0")
	hidden("LEAK-while-pinned")
	h.Restart()
	hidden("LEAK-while-pinned", "LEAK-x")
	rig.Equal(t, "what the plugin has", h.Info("a").Config["key"], any("LEAK-while-pinned"))
	rig.Contains(t, h.Log(), "loaded with")
	wantHidden(t, "the log", h.Log())
}

func TestSecretBehindADynamicReferenceIsHidden(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{Name: "a", Config: `{"keys": ["LEAK-dynamic"], "plain": "text"}`, Manifest: rig.M{"config_schema": json.RawMessage(`{
		"properties": {"keys": {"$ref": "list"}},
		"$defs": {
			"secret": {"$dynamicAnchor": "item", "writeOnly": true},
			"list": {"$id": "list", "items": {"$dynamicRef": "#item"}, "$defs": {"any": {"$dynamicAnchor": "item"}}}}}`)}})
	shown := h.CLI("config", "a")
	wantHidden(t, "the config", shown)
	rig.Contains(t, shown, "text")
}
