package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/testdata/modelserver"
)

// sentry guards vault/enter. It denies every call, unless a gate makes it do worse.
var sentry = rig.Plugin{
	Name: "sentry", Stateful: true,
	Manifest: rig.M{"events": []rig.M{{"name": "pre_tool_call", "tools": []string{"vault/enter"}, "guard": true, "timeout": "2s"}}},
	Code: `
import plughost
def pre_tool_call(ctx, event):
    if (STAGE / "hang.open").exists(): wait("wake")
    if (STAGE / "crash.open").exists(): os._exit(3)
    raise plughost.Deny(f"stopped by {VERSION}")`,
}

// A door calls vault/enter, and returns all that its caller gets to see.
type door func() string

// eachDoor runs a scenario with a host of its own for each way to call a tool.
func eachDoor(t *testing.T, scenario func(*testing.T, *rig.Host, door)) {
	t.Parallel()
	served := func(knock func(*rig.Host) string) func(*testing.T, *rig.Host) door {
		return func(t *testing.T, h *rig.Host) door {
			h.Set("models.scripted", rig.M{"base_url": modelserver.Start(t, modelserver.CallThenRepeat("vault__enter {}")).URL})
			h.Start()
			return func() string { return knock(h) }
		}
	}
	for name, open := range map[string]func(*testing.T, *rig.Host) door{
		"HTTP":   served(func(h *rig.Host) string { return h.Call("vault/enter", nil).Body }),
		"plugin": served(func(h *rig.Host) string { return h.Call("vault/relay", rig.M{"tool": "vault/enter"}).Body }),
		"agent":  served(func(h *rig.Host) string { return h.Do("POST", "/v1/run", rig.M{"input": "go in"}).Body }),
		"MCP":    served(enterOverMCP),
		"Go":     embed,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			vault := rig.Plugin{Name: "vault", Tools: []rig.M{{"name": "enter"}}, Code: `def enter(ctx, args): note("was entered")`}
			h := rig.New(t, sentry, vault.Noting("pre_tool_call", "vault/enter"))
			scenario(t, h, open(t, h))
			rig.Equal(t, "runs of the tool", len(h.Notes("was entered")), 0)
		})
	}
}

func embed(t *testing.T, h *rig.Host) door {
	embedded, err := host.New(host.Options{Settings: host.Settings{Dirs: []string{h.Path("plugins")}}})
	must(t, err)
	t.Cleanup(func() {
		h.Open("all")
		must(t, embedded.Close(context.Background()))
	})
	return func() string {
		_, err := embedded.CallTool(t.Context(), "vault/enter", nil)
		return fmt.Sprint(err)
	}
}

func enterOverMCP(h *rig.Host) string {
	const revision = "2026-07-28"
	body, _ := json.Marshal(rig.M{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": rig.M{"name": "vault__enter", "_meta": rig.M{
		"io.modelcontextprotocol/protocolVersion": revision, "io.modelcontextprotocol/clientCapabilities": rig.M{},
	}}})
	request, _ := http.NewRequest("POST", h.URL+"/mcp", strings.NewReader(string(body)))
	request.Close, request.Header = true, http.Header{
		"Authorization": {"Bearer " + h.Token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {revision}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {"vault__enter"},
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return string(text)
}

func TestNoDoorPassesATroubledGuard(t *testing.T) {
	eachDoor(t, func(t *testing.T, h *rig.Host, knock door) {
		rig.Contains(t, knock(), "stopped by 1.0.0")

		h.Open("hang")
		rig.Contains(t, knock(), "sentry", "failed in pre_tool_call")
		h.Remove("stage/hang.open")
		h.Open("wake")

		h.Open("crash")
		rig.Contains(t, knock(), "sentry", "exit status 3")
		h.Remove("stage/crash.open")
		rig.Contains(t, knock(), "stopped by 1.0.0") // it waits for the restart

		h.Put(sentry.At("2.0.0").With(`
def on_load(ctx, state):
    wait("load")
    if (STAGE / "crash.open").exists(): os._exit(3)`))
		h.Reached("load")
		earlier := len(h.Notes("sees"))
		waiting := rig.Go(func() rig.Reply { return rig.Reply{Body: knock()} })
		h.Until("the call is on its way to the guard", func() bool { return len(h.Notes("sees")) > earlier })
		h.Open("load")
		rig.Contains(t, waiting.Wait().Body, "stopped by 2.0.0")

		h.Open("crash")
		h.Until("the failed guard refuses calls", func() bool { return strings.Contains(knock(), "guards this call, but is failed") })
	})
}

func TestSandboxThatTightensDuringALoadApplies(t *testing.T) {
	t.Parallel()
	h := rig.New(t, rig.Plugin{Name: "witness", Manifest: rig.M{"env": rig.M{"WHERE": "${env:PATH}"}}})
	h.Start()
	h.Put(rig.Plugin{Name: "a", Manifest: rig.M{"env": rig.M{"WHERE": "${env:PATH}"}}, Code: `
def on_load(ctx, state):
    wait("load")`})
	h.Reached("load")
	h.Set("sandbox.require", true)
	h.InState("witness", "blocked")
	h.Open("load")
	h.Await("a", "has been loaded and blocked", func(s rig.Status) bool {
		return s.State == "blocked" && strings.Contains(h.States("a"), "active")
	})
}
