package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestConfigCommand(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{Name: "a", Live: true, Config: `{"tags": ["x", "y", "z"] /* kept */}`, Manifest: rig.M{
		"config_schema": json.RawMessage(`{"$defs": {"mode": {"enum": ["1", "fast"]}}, "properties": {
			"ttl": {"type": "integer", "minimum": 60, "default": 300}, "zip": {"type": "string"}, "mode": {"$ref": "#/$defs/mode"},
			"note": {"anyOf": [{"type": "string"}, {"type": "null"}]}, "key": {"type": "string", "writeOnly": true},
			"tags": {"items": {"type": "string"}}, "db": {"properties": {"tls": {"type": "boolean"}}}}}`),
	}})
	sets := func(file string, args ...string) {
		t.Helper()
		rig.Equal(t, "the answer", h.CLI(append([]string{"config", "a"}, args...)...), "The config of a is saved and in force.\n")
		rig.Equal(t, "the file", h.Read(configFile), file)
	}
	sets(`{"tags": ["x", "y", "z"], "ttl": 600, "zip": "1234", "mode": "1", "note": null, "db": {"tls": true, "a.b": 0.12345678901234567890123} /* kept */}`,
		"ttl=600", "zip=1234", "mode=1", "note=null", "db.tls=true", `db["a.b"]=0.12345678901234567890123`)
	sets(`{"tags": ["3", "a=b"], "zip": "", "note": "null" /* kept */}`, "tags[2]=3", "tags[]=a=b", "zip=", `note:="null"`,
		"--unset", "tags.0", "--unset", "tags.1", "--unset", "ttl", "--unset", "mode", "--unset", "db")

	for _, secret := range [][2]string{{"12345\r\n", "12345"}, {"a${env:B}", "a${env:B}"}, {"-----BEGIN-----\nabcd\n-----END-----\n", "-----BEGIN-----\nabcd\n-----END-----\n"}} {
		h.Write("secret.txt", secret[0])
		rig.Equal(t, "the command", h.Exec("sh", "-c", "plughost config a --secret key < secret.txt").Exit, 0)
		rig.Equal(t, "the secret", h.Info("a").Config["key"], any(secret[1]))
	}
	rig.Contains(t, h.CLI("config", "a"), `"key": "[redacted]"`, `"ttl": 300`)

	file := h.Read(configFile)
	rig.Contains(t, h.CLIFails("config", "a", "ttl=5", "zip=1"), "invalid", "ttl", "60")
	rig.Contains(t, h.CLIFails("config", "a", "ttl=soon"), "ttl: want a number")
	rig.Contains(t, h.CLIFails("config", "a", "--secret", "key"), "nothing was given")
	if wrong := h.Exec(rig.Program(t), "config", "a", "hunter2"); wrong.Exit != 2 || strings.Contains(wrong.Text(), "hunter2") {
		t.Errorf("a value without a key: %+v", wrong)
	}
	rig.Equal(t, "the file", h.Read(configFile), file)

	rig.Contains(t, h.CLI("__complete", "config", "a", ""), "db.\n", "ttl=\n")
	rig.Contains(t, h.CLI("__complete", "config", "a", "mode="), "mode=fast\n")

	h.CLI("disable", "a")
	rig.Contains(t, h.CLI("config", "a", "ttl=700"), "saved, but is not in force", "disabled")

	target, err := url.Parse(h.URL)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(r *http.Response) error {
		if r.Request.Method == http.MethodPatch {
			panic(http.ErrAbortHandler)
		}
		return nil
	}
	lossy := httptest.NewServer(proxy)
	defer lossy.Close()
	h.Write(".plughost/address", lossy.Listener.Addr().String())
	rig.Contains(t, h.CLIFails("config", "a", "ttl=800"), "the outcome is unknown", "plughost config a")
	rig.Contains(t, h.Read(configFile), "800")
}

// The page begins with a schema, a config.json and a console session.
func TestConfigManual(t *testing.T) {
	t.Parallel()
	blocks := regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllStringSubmatch(readPage(t, "docs/config.md"), 3)
	h := rig.Start(t, rig.Plugin{Name: "weather", Live: true, Config: blocks[1][1], Manifest: rig.M{"config_schema": json.RawMessage(blocks[0][1])}})
	for _, step := range regexp.MustCompile(`(?m)^\$ `).Split(blocks[2][1], -1)[1:] {
		command, want, _ := strings.Cut(step, "\n")
		rig.Equal(t, command, h.Exec("sh", "-c", command).Text(), want)
	}
}
