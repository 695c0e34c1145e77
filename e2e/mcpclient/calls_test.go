package mcpclient

import (
	"fmt"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/testdata/peers"
)

// TestCalls has one client of each kind go through all that a call can do.
func TestCalls(t *testing.T) {
	t.Parallel()
	for _, w := range []way{{oldRevision, false, true}, {newRevision, false, true}, {oldRevision, true, true}, {newRevision, true, true}} {
		t.Run(fmt.Sprintf("%s stdio=%t", w.revision, w.stdio), func(t *testing.T) {
			t.Parallel()
			h := rig.Start(t, kit)
			c := connect(t, h, w)
			expectResults(t, c)
			expectProgress(t, h, c)
			expectCancellation(t, h, c)
			expectConfirmation(t, h, c)
		})
	}
}

func expectResults(t *testing.T, c *client) {
	rig.Equal(t, "a string", c.call("kit__say", M{"text": "<hi>"}).Content[0].Text, "<hi> from mcp")
	rig.Equal(t, "an object", c.call("kit__info", nil).StructuredContent["version"], "1.0.0")
	rig.Contains(t, c.call("info", nil).Content[0].Text, `"version"`)
	rig.Equal(t, "a skill", jsonOf(c.call("kit__plan", M{"goal": "rest"}).StructuredContent), `{"steps":["rest"]}`)
	rig.Equal(t, "listed", c.tools("kit__p"), []string{"kit__plan"})
	rig.Equal(t, "a skill beside the tool of its name", len(c.tools("kit__skill_whose_")), 1)

	c.fails("kit__say", M{"text": 1}, "invalid: ", "text")
	c.fails("kit__sad", nil, "no such city")
	c.fails("kit__forbidden", nil, "denied by kit: not today")
	c.fails("kit__private", nil, "internal")
	rig.Contains(t, c.begin("callTool", tool("private", nil))().Error, `unknown tool "private"`)
	rig.Contains(t, c.begin("callTool", tool("changed", nil))().Error, `unknown tool "changed"`)
}

func expectProgress(t *testing.T, h *rig.Host, c *client) {
	wait := c.begin("followTool", tool("kit__count", M{"gate": "end"}))
	h.Until("progress arrives ahead of the result", func() bool { return len(c.seen().Progress) == 2 })
	rig.Equal(t, "progress", fmt.Sprint(c.seen().Progress), "[{1 0 one} {2 3 two}]")
	h.Open("end")
	rig.Equal(t, "error", wait().Error, "")
}

func expectCancellation(t *testing.T, h *rig.Host, c *client) {
	wait := c.begin("callTool", tool("kit__linger", M{"for": "nothing"}))
	h.Noted("lingers")
	c.do("cancel", nil, nil)
	rig.Contains(t, wait().Error, "abort")
	h.Noted("cancelled")
	rig.Equal(t, "state", h.Status("kit").State, "active")
}

func expectConfirmation(t *testing.T, h *rig.Host, c *client) {
	for _, verdict := range []string{"decline", "cancel"} {
		c.do("decide", verdict, nil)
		c.fails("kit__wipe", M{"disk": "a\u202eb"}, "not approved")
	}
	rig.Contains(t, c.seen().Questions[0], "kit/wipe", "high risk", `{"disk":"a\u202eb"}`)
	rig.Equal(t, "runs", len(h.Notes("wiped")), 0)

	c.do("decide", "accept", nil)
	c.call("kit__wipe", nil)
	c.call("kit__relay", M{"tool": "kit/wipe"})
	rig.Contains(t, c.seen().Questions[3], "The plugin kit makes this call")
	rig.Equal(t, "runs", len(h.Notes("wiped")), 2)
	rig.Equal(t, "hook runs, one for each call", len(h.Notes("saw kit/wipe")), 4)
}

func TestConfirmationWithoutElicitationIsRefused(t *testing.T) {
	eachRevision(t, func(t *testing.T, revision string) {
		h := rig.Start(t, kit)
		connect(t, h, way{revision: revision}).fails("kit__wipe", nil, "confirmation required", "no elicitation", `"confirm": false`)
		rig.Equal(t, "runs", len(h.Notes("wiped")), 0)
	})
}

func TestOpenQuestionDoesNotHoldUpTheHost(t *testing.T) {
	eachRevision(t, func(t *testing.T, revision string) {
		h := rig.Start(t, kit)
		c := connect(t, h, way{revision: revision, elicits: true})
		c.do("decide", "ponder", nil)
		c.begin("callTool", tool("kit__wipe", nil))
		h.Until("the user is asked", func() bool { return len(c.seen().Questions) == 1 })
		h.Upgrade(kit, "2.0.0")
		h.Stop()
		rig.Equal(t, "runs", len(h.Notes("wiped")), 0)
	})
}

// TestRealServer calls only those tools of server-everything that stay on the machine.
func TestRealServer(t *testing.T) {
	eachRevision(t, func(t *testing.T, revision string) {
		h := rig.New(t)
		putServer(h, "all", []string{"node", peers.Server(t, "everything")}, nil)
		h.Launch() // the first list waits for the plugins
		c := connect(t, h, way{revision: revision})

		rig.Contains(t, c.do("listTools", nil, nil), `"all__echo"`, `"outputSchema"`, `"readOnlyHint"`)
		rig.Equal(t, "echo", c.call("all__echo", M{"message": "hi"}).Content[0].Text, "Echo: hi")
		rig.Equal(t, "image", c.call("all__get-tiny-image", nil).Content[1].Type, "image")
		rig.Contains(t, jsonOf(c.call("all__get-structured-content", M{"location": "Chicago"}).StructuredContent), "humidity")
		c.do("followTool", tool("all__trigger-long-running-operation", M{"duration": 0.6, "steps": 3}), nil)
		rig.Equal(t, "first report", fmt.Sprint(c.seen().Progress[0]), "{1 3 }")

		rig.Contains(t, c.do("listPrompts", nil, nil), `"all__args-prompt"`)
		rig.Contains(t, c.do("getPrompt", M{"name": "all__args-prompt", "arguments": M{"city": "Oslo"}}, nil), "Oslo")
		rig.Contains(t, c.do("getPrompt", M{"name": "all__simple-prompt"}, nil), `"messages"`)
		var resources struct{ Resources []struct{ URI string } }
		c.do("listResources", nil, &resources)
		rig.Contains(t, c.do("readResource", M{"uri": resources.Resources[0].URI}, nil), `"contents"`)
		const template = "demo://resource/dynamic/text/{resourceId}"
		rig.Contains(t, c.do("listResourceTemplates", nil, nil), template)
		rig.Contains(t, c.do("readResource", M{"uri": strings.Replace(template, "{resourceId}", "7", 1)}, nil), "Resource 7")
		rig.Contains(t, c.begin("readResource", M{"uri": "demo://nothing"})().Error, "not found")
	})
}
