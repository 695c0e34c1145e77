package e2e

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

const configFile = "plugins/a/config.json"

// configurable is a live probe with secrets, defaults and a preset.
func configurable(config string) rig.Plugin {
	return rig.Plugin{Name: "a", Live: true, Config: config, Manifest: rig.M{
		"presets": json.RawMessage(`[{"when": {"debug": true}, "then": {"level": "debug"}}]`),
		"config_schema": json.RawMessage(`{"type": "object", "properties": {
			"ttl": {"type": "integer", "minimum": 60, "default": 300}, "key": {"type": "string", "writeOnly": true},
			"mode": {"type": "string", "default": "safe"}, "port": {"type": "integer"},
			"db": {"default": {"host": "local", "port": 1}, "properties": {"port": {"type": "integer"}}},
			"servers": {"items": {"properties": {"name": {"type": "string"}, "key": {"type": "string", "writeOnly": true}}}}}}`),
	}}
}

func putConfig(t *testing.T, h *rig.Host, text string) rig.Reply {
	reply, _ := h.ConfigRequest(t.Context(), "PUT", "a", text, "")
	return reply
}

func TestConfigEditChangesOnlyThatValue(t *testing.T) {
	t.Parallel()
	file := "\uFEFF" + strings.ReplaceAll(`// The operator's notes.
{
	"ttl": 600, // seconds
	"home": "$${env:HOME}",
	"key": "${env:WEATHER_KEY}",

	/* as the bank gave it */
	"rate": 0.12345678901234567890123,
	"debug": true,
}
`, "\n", "\r\n")
	h := rig.New(t, configurable(file))
	h.Env = append(h.Env, "WEATHER_KEY=correct-horse")
	h.Start()
	changes := func(old, replacement string) {
		t.Helper()
		file = strings.Replace(file, old, replacement, 1)
		rig.Equal(t, "the file", h.Read(configFile), file)
	}

	h.SetKey("a", "ttl", 700).OK()
	changes("600", "700")
	shown := h.Do("GET", "/v1/plugins/a/config", nil).Body
	putConfig(t, h, strings.Replace(shown, "700", "800", 1)).OK()
	changes("700", "800")
	h.SetKey("a", "db/port", 2).OK()
	changes("true,\r\n", "true,\r\n\t\"db\": {\r\n\t\t\"host\": \"local\",\r\n\t\t\"port\": 2\r\n\t},\r\n")
	config := h.Info("a").Config
	rig.Equal(t, "what the plugin has", fmt.Sprintln(config["ttl"], config["home"], config["key"], config["db"]),
		"800 ${env:HOME} correct-horse map[host:local port:2]\n")

	h.Remove(configFile)
	h.SetKey("a", "ttl", 900).OK()
	rig.Equal(t, "a new file", h.Read(configFile), "{\n  \"ttl\": 900\n}\n")

	h.Write("elsewhere/a.json", `{"ttl": 100}`)
	h.Remove(configFile)
	must(t, os.Symlink(h.Path("elsewhere/a.json"), h.Path(configFile)))
	h.SetKey("a", "ttl", 110).OK()
	rig.Equal(t, "a linked file", h.Read("elsewhere/a.json"), `{"ttl": 110}`)

	must(t, os.Chmod(h.Path("elsewhere/a.json"), 0o444))
	h.SetKey("a", "ttl", 120).Fails("conflict", "a.json", "read-only")
	rig.Equal(t, "a read-only file", h.Read(configFile), `{"ttl": 110}`)
}

func TestConfigEditsOfOthersSurvive(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, configurable(`{"key": "1234"}`))
	shown, header := h.ConfigRequest(t.Context(), "GET", "a", "", "")
	tag := header.Get("ETag")
	for _, guess := range []string{`{"key": "1234"}`, strings.Replace(strings.TrimSpace(shown.Body), "[redacted]", "1234", 1)} {
		if strings.Contains(fmt.Sprintf("%x", sha256.Sum256([]byte(guess))), strings.Trim(tag, `"`)) {
			t.Errorf("the ETag %s confirms a guess at the secret", tag)
		}
	}
	first, header := h.ConfigRequest(t.Context(), "PUT", "a", strings.Replace(shown.Body, "300", "600", 1), tag)
	first.OK()
	second, _ := h.ConfigRequest(t.Context(), "PUT", "a", strings.Replace(shown.Body, "safe", "fast", 1), tag)
	second.Fails("conflict", "has changed")
	second, _ = h.ConfigRequest(t.Context(), "PATCH", "a", `[{"op": "replace", "path": "/mode", "value": "fast"}]`, tag+", "+header.Get("ETag"))
	second.OK()
	rig.Equal(t, "the file", h.Read(configFile), `{"key": "1234", "ttl": 600, "mode": "fast"}`)

	for _, hand := range []struct{ file, reason string }{
		{`{"key": "1234", "ttl": 10}`, "ttl"},
		{`{"key": "1234", "ttl": 600, "refuse": true}`, "will not do"},
		{`{"key": "a-new-key" "ttl": 600}`, "comma"},
	} {
		h.Write(configFile, hand.file)
		h.Refused("a", hand.reason)
		h.SetKey("a", "port", 1).Fails("conflict", hand.reason)
		putConfig(t, h, `{"key": "[redacted]", "ttl": 600, "mode": "fast", "port": 1}`).Fails("conflict", hand.reason)
		rig.Equal(t, "the file", h.Read(configFile), hand.file)
	}

	h.Write(configFile, `{"ttl": 10, "port": 1}`)
	h.SetKey("a", "ttl", 100).OK() // it mends the edit, whether or not the host has seen that yet
	rig.Equal(t, "port", h.Info("a").Config["port"], 1.0)
}

func TestConcurrentConfigEditsGetTheirOwnVerdicts(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, configurable(`{}`).With(`
def on_reload(ctx):
    if ctx.config.get("refuse") == "slowly":
        wait("verdict" + str(ctx.config["ttl"]))
    take_config(ctx)`))
	replies := make([]rig.Reply, 8)
	var editors sync.WaitGroup
	for i := range replies {
		editors.Go(func() { replies[i] = h.SetKey("a", []string{"refuse", fmt.Sprint("k", i)}[i%2], true) })
	}
	editors.Wait()
	config := h.Info("a").Config
	for i, reply := range replies {
		if i%2 == 0 {
			reply.Fails("invalid", "refused the config", "will not do")
		} else if reply.OK(); config[fmt.Sprint("k", i)] != true {
			t.Errorf("edit %d is lost: %v", i, config)
		}
	}

	// The caller hangs up before the verdict, and then someone edits the file before it.
	for ttl, byHand := range map[int]string{100: "", 200: `/* mine */ "port": 1, `} {
		before := fmt.Sprintf(`{"ttl": %d}`, ttl)
		h.Write(configFile, before)
		h.Configured("a", "ttl", ttl)
		ctx, hangUp := context.WithCancel(t.Context())
		editors.Go(func() {
			h.ConfigRequest(ctx, "PATCH", "a", `[{"op": "add", "path": "/refuse", "value": "slowly"}]`, "")
		})
		h.Reached(fmt.Sprint("verdict", ttl))
		hangUp()
		editors.Wait()
		h.Edit(configFile, `"ttl"`, byHand+`"ttl"`)
		h.Open(fmt.Sprint("verdict", ttl))
		h.Until("the edit is taken back", func() bool { return h.Read(configFile) == "{"+byHand+before[1:] })
		h.Serving("a", "1.0.0")
	}
}

func TestConfigEditWhilePinnedKeepsTheNewerSettings(t *testing.T) {
	t.Parallel()
	v1 := rig.Plugin{Name: "a", Live: true, Config: `{"ttl": 100}`}
	h := rig.Start(t, v1)
	h.Upgrade(configurable(`{"ttl": 200, "key": "secret-of-v2", "mode": "new"} // v2`), "2.0.0")
	h.CLI("rollback", "a")
	runsWith := func(want rig.M) {
		t.Helper()
		info := h.Info("a")
		rig.Equal(t, "version", info.Version, "1.0.0")
		rig.Equal(t, "config", info.Config, want)
	}

	h.SetKey("a", "port", 1).OK()
	runsWith(rig.M{"ttl": 100.0, "port": 1.0})
	h.SetKey("a", "refuse", true).Fails("invalid", "refused the config")
	putConfig(t, h, `{"ttl": 200, "port": 1}`).OK() // which the file has already
	rig.Equal(t, "the file", h.Read(configFile), `{"ttl": 200, "key": "secret-of-v2", "mode": "new", "port": 1} // v2`)
	h.Restart()
	runsWith(rig.M{"ttl": 200.0, "port": 1.0})

	h.Edit(configFile, "secret-of-v2", "rotated-by-hand")
	h.Configured("a", "key", "rotated-by-hand")
	rig.Equal(t, "what is shown", h.Do("GET", "/v1/plugins/a/config", nil).Body, `{"key":"[redacted]","port":1,"ttl":200}`+"\n")
	h.CLI("reload", "a")
	rig.Equal(t, "the newer version's setting", h.Info("a").Config["mode"], "new")
}

func TestConfigEditKeepsEachSecretWithItsItem(t *testing.T) {
	t.Parallel()
	const file = `{"servers": [{"name": "one", "key": "key-of-one"}, {"name": "two", "key": "key-of-two"}]}`
	h := rig.Start(t, configurable(file))
	for _, refused := range []struct{ method, body, code, reason string }{
		{"PUT", `{"servers": [{"name": "three", "key": "[redacted]"}]}`, "invalid", "ambiguous"},
		{"PATCH", `[{"op": "copy", "from": "/servers/0/key", "path": "/mode"}]`, "invalid", "place that is shown"},
		{"PATCH", `[{"op": "move", "from": "/servers/0/key", "path": "/port"}]`, "invalid", "place that is shown"},
		{"PATCH", `[{"op": "test", "path": "/servers/0/key", "value": "key-of-one"}]`, "conflict", "test"},
		{"PATCH", `[{"op": "add", "path": "/key", "value": "[redacted]"}]`, "invalid", "no earlier value"},
		{"PATCH", `[{"op": "add", "path": "/key", "value": ["key-of-three"]}]`, "invalid", "want a string"},
		{"PATCH", `[{"op": "add", "path": "/key", "value": key-of-three}]`, "invalid", "double quotes"},
	} {
		reply, _ := h.ConfigRequest(t.Context(), refused.method, "a", refused.body, "")
		if reply.Fails(refused.code, refused.reason); strings.Contains(reply.Body, "key-of") {
			t.Errorf("the error shows a secret: %v", reply)
		}
	}
	rig.Equal(t, "the file", h.Read(configFile), file)
	putConfig(t, h, `{"servers": [{"name": "two", "key": "[redacted]"}]}`).OK()
	rig.Equal(t, "the file", h.Read(configFile), `{"servers": [{"name": "two", "key": "key-of-two"}]}`)
}

func TestConfigEditSaysWhetherItIsInForce(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a", Code: `
def on_load(ctx, state):
    assert ctx.config["ttl"] != 666, "not that number"`}
	h := rig.Start(t, a,
		rig.Plugin{Name: "idle", Manifest: rig.M{"lazy": true}},
		rig.Plugin{Name: "blocked", Needs: rig.M{"absent": "*"}},
		rig.Plugin{Name: "disabled", Manifest: rig.M{"enabled": false}},
		rig.Plugin{Name: "unusable", Config: `{"ttl": 1, "token": "kept"}`, Manifest: rig.M{"lazy": true}})
	type verdict struct {
		InForce bool `json:"in_force"`
		Failed  bool
		Reason  string
	}
	set := func(name string, ttl int) (v verdict) {
		t.Helper()
		h.SetKey(name, "ttl", ttl).Decode(&v)
		rig.Contains(t, h.Read("plugins/"+name+"/config.json"), fmt.Sprint(ttl))
		return v
	}
	for name, reason := range map[string]string{"idle": "first call", "blocked": "absent", "disabled": "disabled", "unusable": "first call"} {
		v := set(name, 600)
		rig.Equal(t, "the verdict on "+name, v, verdict{Reason: v.Reason})
		rig.Contains(t, v.Reason, reason)
	}
	rig.Equal(t, "the mended file", h.Read("plugins/unusable/config.json"), `{"ttl": 600, "token": "kept"}`)
	_, header := h.ConfigRequest(t.Context(), "PUT", "disabled", `{"ttl": 700}`, "")
	rig.Equal(t, "the verdict of a PUT", header.Get("Plughost-In-Force"), "false")

	h.SetKey("a", "ttl", 666).Fails("invalid", "did not start", "not that number")
	if _, err := os.Lstat(h.Path(configFile)); err == nil {
		t.Error("a refused edit left a file where there was none")
	}
	rig.Equal(t, "the verdict", set("a", 600), verdict{InForce: true})

	for ttl, file := range []string{"plugin.py", "manifest.json"} {
		h.Write("plugins/a/"+file, "broken(")
		v := set("a", 700+ttl)
		rig.Equal(t, "the verdict beside a broken "+file, v, verdict{Failed: true, Reason: v.Reason})
		rig.Contains(t, v.Reason, "serves on", "folder", file)
	}
	putConfig(t, h, `{"ttl": 800}`).Fails("conflict", "saved, but is not in force")
	rig.Equal(t, "ttl", h.Info("a").Config["ttl"], 600.0)
	for file, text := range h.Files(a) {
		h.Write("plugins/a/"+file, text)
	}
	h.Configured("a", "ttl", 800)
}

func TestConfigEditOfAPluginThatHoldsALock(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{Name: "a", Config: `{"ttl": 100}`, Manifest: rig.M{"reload": "restart"}, Code: `
import fcntl
held = open(STAGE / "lock", "w")
def on_load(ctx, state):
    fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
    assert ctx.config["ttl"] != 666, "not that number"`})
	h.SetKey("a", "ttl", 200).OK()
	h.SetKey("a", "ttl", 666).Fails("invalid", "did not start", "not that number")
	rig.Equal(t, "the file", h.Read(configFile), `{"ttl": 200}`)
	rig.Equal(t, "ttl", h.Info("a").Config["ttl"], 200.0)
}

// A pin of this state folder has the sum of the rejected config.json, but not its text.
func TestConfigEditUnderAPinOfFormat1(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3")
	h := rig.New(t)
	fixture := filepath.Join(rig.Root(), "testdata", "state-v1")
	must(t, os.CopyFS(h.Path(".plughost"), os.DirFS(fixture+"/state")))
	must(t, os.CopyFS(h.Path("plugins"), os.DirFS(fixture+"/plugins")))
	h.Start()
	h.Edit("plugins/counter/config.json", `"label"`, `"added": 1, "label"`)
	h.Until("the edit is in force", func() bool { return strings.Contains(h.CLI("config", "counter"), "added") })
	rig.Contains(t, h.CLI("config", "counter"), "größe 3.0.0")
}
