package mcpclient

import (
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestARefusalSaysWhoAndWhy(t *testing.T) {
	t.Parallel()
	h := rig.New(t, rig.Plugin{Name: "a"}, rig.Plugin{
		Name: "myguard",
		Manifest: M{"events": []M{
			{"name": "pre_tool_call", "guard": true, "kinds": []string{"prompt", "resource"}},
			{"name": "on_tool_done", "kinds": []string{"tool", "prompt"}},
		}},
		Code: `
import plughost
def pre_tool_call(ctx, event): raise plughost.Deny("no")
def on_tool_done(ctx, event): ctx.log.info("heard " + event["tool"] + " " + event["outcome"])`,
	})
	putServer(h, "q", quirky(t), nil)
	h.Start()
	ask := func(method string, params M, more ...string) string {
		body, headers := stateless(method, params)
		return post(t, h, body, append(headers, more...)...).body
	}
	rig.Contains(t, ask("prompts/get", M{"name": "q__greet", "arguments": M{"who": "me"}}), "denied by myguard: no")
	rig.Contains(t, ask("resources/read", M{"uri": "note://7"}, "Mcp-Name", "note://7"), "denied by myguard: no")
	rig.Contains(t, ask("prompts/get", M{"name": "q__greet", "arguments": M{"who": 5}}), "-32602", `\"who\"`, "must be a string")
	rig.Contains(t, ask("tools/call", tool("info", nil)), "-32602", "ambiguous", "a__info", "myguard__info")
	rig.Contains(t, h.CLI("logs", "myguard"), "heard q/greet invalid", "heard info conflict")

	h.Write("in", hello+"\n"+message("prompts/get", M{"name": "q__greet", "arguments": M{"who": 5}})+"\n")
	rig.Contains(t, h.Exec("sh", "-c", "plughost mcp <in").Stdout, "must be a string")
}
