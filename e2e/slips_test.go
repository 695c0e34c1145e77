package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

const wardenRules = `{"deny": true}`

// warden denies every call of a/info for as long as its config says so.
var warden = rig.Plugin{
	Name: "warden", Config: wardenRules,
	Manifest: rig.M{"events": []rig.M{{"name": "pre_tool_call", "tools": []string{"a/info"}, "guard": true}}},
	Code: `
import plughost
def pre_tool_call(ctx, event):
    if ctx.config.get("deny"): raise plughost.Deny("by the rules")`,
}

func awaitAlert(h *rig.Host, part string) {
	h.Until("an alert says "+part, func() bool { return strings.Contains(h.Do("GET", "/v1/plugins", nil).Body, part) })
}

func TestEmptyBodyErasesNoConfig(t *testing.T) {
	t.Parallel()
	const file = `{"key": "hunter2", "ttl": 600}`
	h := rig.Start(t, configurable(file))
	for _, method := range []string{"PUT", "PATCH"} {
		for _, body := range []string{"", "\uFEFF \r\n", "// nothing\n/* at all */"} {
			reply, _ := h.ConfigRequest(t.Context(), method, "a", body, "")
			reply.Fails("invalid", "is empty")
		}
	}
	rig.Equal(t, "the file", h.Read(configFile), file)
	putConfig(t, h, "{}").OK()
	rig.Equal(t, "the file after {}", h.Read(configFile), "{}")
}

func TestGuardKeepsItsRulesWithoutItsConfigFile(t *testing.T) {
	t.Parallel()
	const file = "plugins/warden/config.json"
	h := rig.New(t, warden, configurable(""))
	h.Write("plugins/a/config.yaml", "ttl: 600")
	h.Start()
	rig.Contains(t, h.Log(), "config.yaml is not read")
	rig.Contains(t, h.CLI("check"), "config.yaml is not read")
	refused := func(part string) {
		t.Helper()
		h.Refused("warden", part, "{}")
		h.Call("a/info", nil).Fails("denied")
	}

	h.Write(file, "// "+wardenRules)
	refused("empty or gone")
	h.SetKey("warden", "other", 1).Fails("conflict", "empty or gone")

	h.Stop()
	h.Remove(file)
	h.Start()
	refused("empty or gone")
	h.Write("plugins/warden/config.jsonc", wardenRules)
	refused("config.jsonc is not read")
	h.Remove("plugins/warden/config.jsonc")
	for _, name := range []string{"config.json.txt", "config.yml", "confg.json"} {
		h.Write("plugins/warden/"+name, wardenRules)
		rig.Contains(t, h.CLIFails("check"), name+" is not read")
		h.Remove("plugins/warden/" + name)
	}

	h.Write(file, "{}")
	h.Serving("warden", "1.0.0")
	h.Until("the defaults are in force", func() bool { return h.Call("a/info", nil).Status == 200 })
}

func TestRestoredGuardKeepsItsRulesWithoutItsConfigFile(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, warden, rig.Plugin{Name: "a"})
	h.Upgrade(warden, "2.0.0")
	h.CLI("rollback", "warden")
	h.Write("plugins/warden/config.json", "// gone")
	h.Refused("warden", "empty or gone")
	h.Call("a/info", nil).Fails("denied")
}

func TestMissingDirectoryRemovesNoGuard(t *testing.T) {
	t.Parallel()
	h := rig.New(t, warden, rig.Plugin{Name: "a"})
	must(t, os.Mkdir(h.Path("guards"), 0o755))
	must(t, os.Rename(h.Path("plugins/warden"), h.Path("guards/warden")))
	name := func(dirs ...string) { h.Set("plugins.directories", append(dirs, "plugins")) }
	name("guards", "later")
	h.Start()

	name("gaurds")
	awaitAlert(h, "gaurds does not exist, and this change would remove warden")
	h.Call("a/info", nil).Fails("denied")
	h.Stop()
	rig.Contains(t, h.CLIFails("serve", "--listen", "127.0.0.1:0"), "gaurds does not exist", `the guard "warden"`)

	// An edit that was refused for a directory applies once that appears.
	name("guards", "later")
	h.Start()
	name("moved", "later")
	awaitAlert(h, "moved does not exist")
	must(t, os.Rename(h.Path("guards"), h.Path("moved")))
	h.Until("the guard has moved", func() bool {
		return strings.Contains(h.Do("GET", "/v1/plugins/warden", nil).Body, "moved/warden")
	})

	must(t, os.Rename(h.Path("moved"), h.Path("away")))
	h.Refused("warden", "moved is gone")
	h.Call("a/info", nil).Fails("denied")

	// A guard that was dropped on purpose is not missed.
	name("later")
	h.Until("the guard is gone", func() bool { return h.Status("warden").State == "" })
	h.Restart()
	h.Call("a/info", nil).OK()
}

func TestDefaultDirectoryMayBeMissing(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, warden)
	h.Stop()
	h.Remove("plugins")
	h.Start()
	h.Put(warden)
	h.Serving("warden", "1.0.0")
}
