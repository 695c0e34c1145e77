package e2e

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// spellInPython prints a secret in the ways of Python, URLs and shells, and returns how many.
const spellInPython = `
import base64, html, json, os, shlex, subprocess, sys, urllib.parse
def spellings(secret):
    def shell(script):
        done = subprocess.run(["bash", "-c", script, "-", secret], capture_output=True, text=True, env={"LC_ALL": "C"})
        return (done.stdout + done.stderr).strip()
    return [
        secret, repr(secret), ascii(secret), repr(secret.encode()), repr(ValueError(repr(secret))),
        json.dumps(secret), json.dumps(secret, ensure_ascii=False), json.dumps(json.dumps({"key": secret})),
        urllib.parse.quote(secret), urllib.parse.urlencode({"key": secret}), html.escape(secret),
        shlex.quote(secret), shell('printf %q "$1"'), shell('set -x; : "$1"'),
        "Basic " + base64.b64encode(("me:" + secret).encode()).decode(),
    ]
def spell(ctx, args):
    lines = spellings(ctx.config[args["key"]])
    for line in lines:
        print("spelt", line, file=sys.stderr, flush=True)
    return len(lines)
def blurt(ctx, args):
    print("blurted", ctx.config["long"][:20] + "...", repr(ctx.config["pem"]), os.environ["API_KEY"], os.environ["HTTPS_PROXY"], flush=True)
    print("x" * 290 + ctx.config["key"], flush=True)  # where a crash report cuts its lines
    raise KeyError(ctx.config["key"])
def die(ctx, args):
    print("dying with", repr(ctx.config["key"]), file=sys.stderr, flush=True)
    os._exit(3)
`

func TestSecretsAreRedactedHoweverTheyAreQuoted(t *testing.T) {
	t.Parallel()
	rig.Need(t, "bash")
	rig.Need(t, "node")
	config, err := json.Marshal(rig.M{
		"key": `Xk'9"LEAKME77`, "long": "sk-LEAKME9fQ2xLm7Rt4Vb8Nc1Zw5", "mode": "live",
		"pem": "-----BEGIN KEY-----\nLEAKME in the first line of a long key\nLEAKME in the second line of a long key\n-----END KEY-----\n",
	})
	must(t, err)
	hidden := rig.M{"type": "string", "writeOnly": true}
	schema := rig.M{"properties": rig.M{
		"key": hidden, "long": hidden, "pem": hidden, "preset": hidden,
		"default": rig.M{"writeOnly": true, "default": `LEAKME ü😀 \n <&> 100%41+`},
	}}
	h := rig.New(t, rig.Plugin{
		Name: "python", Config: string(config), Code: spellInPython,
		Tools: []rig.M{{"name": "spell"}, {"name": "blurt"}, {"name": "die"}},
		Manifest: rig.M{
			"config_schema": schema, "env": rig.M{"API_KEY": "LEAKME-in-the-manifest"},
			"presets": []rig.M{{"when": rig.M{"mode": "live"}, "then": rig.M{"preset": "`LEAKME'\t\"$x"}}},
		},
	})
	h.Env = append(h.Env, "HTTPS_PROXY=http://me:LEAKME-proxy@127.0.0.1:1")
	manifest, err := json.Marshal(rig.M{"name": "node", "version": "1.0.0", "entry": "plugin.mjs", "tools": []rig.M{{"name": "spell"}}, "config_schema": schema})
	must(t, err)
	h.Write("plugins/node/manifest.json", string(manifest))
	h.Write("plugins/node/config.json", string(config))
	h.Write("plugins/node/plugin.mjs", `export function spell(ctx) {
	console.error(ctx.config, encodeURIComponent(ctx.config.key), new URLSearchParams(ctx.config).toString(), JSON.stringify(ctx.config));
	console.error("spelt it all");
}`)
	h.Start()

	lines := 0
	for _, key := range []string{"key", "default", "preset"} {
		var count int
		h.Call("python/spell", rig.M{"key": key}).Result(&count)
		lines += count
	}
	h.Call("node/spell", nil).OK()
	shown := h.Call("python/blurt", nil).Fails("plugin_fault", "[redacted]").Message
	shown += h.Call("python/die", nil).Fails("plugin_fault", "dying with '[redacted]'").Message
	h.Until("the crash is in the status", func() bool { return strings.Contains(h.CLI("show", "python"), "dying with '[redacted]'") })
	h.Until("Node's lines are logged", func() bool { return strings.Contains(h.CLI("logs", "node"), "spelt it all") })

	h.Until("the host has logged the crash", func() bool { return strings.Contains(h.Log(), "dying with") })
	redacted := len(regexp.MustCompile(`"text":"spelt .*\[redacted]`).FindAllString(h.Log(), -1))
	rig.Equal(t, "spellings that are redacted", redacted, lines)
	shown += h.CLI("show", "python") + h.CLI("logs", "python") + h.CLI("logs", "node") + h.CLI("journal") + h.Log()
	if strings.Contains(shown, "LEAK") {
		t.Errorf("a secret is shown in:\n%s", shown)
	}
}

func TestReplacedSecretStaysRedactedWhileItsProcessRuns(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{
		Name: "a", Live: true, Config: `{"key": "secret-start"}`, Tools: []rig.M{{"name": "remember"}, {"name": "recall"}},
		Manifest: rig.M{"config_schema": rig.M{"properties": rig.M{"key": rig.M{"writeOnly": true}}}},
		Code: `
seen = []
def remember(ctx, args): seen.append(ctx.config["key"])
def recall(ctx, args): raise ValueError(seen)
`})
	pid := h.Serving("a", "1.0.0").PID
	for _, letter := range "abcdefghijklmnopqrstuvwxyz0123456789" { // more than are kept for an idle plugin
		h.Call("a/remember", nil).OK()
		h.Do("PUT", "/v1/plugins/a/config", rig.M{"key": "secret-" + string(letter) + "!"}).OK()
	}
	rig.Equal(t, "the process", h.Status("a").PID, pid)
	message := h.Call("a/recall", nil).Fails("plugin_fault", "[redacted]").Message
	rig.Equal(t, "a secret is in "+message, strings.Contains(message, "secret-"), false)
}
