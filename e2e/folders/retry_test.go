package folders

import (
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestServerThatWasAwayJoinsThePartsThatServe(t *testing.T) {
	h := newKit(t, nil, nil)
	late := M{"type": "stdio", "command": "python3", "args": []string{h.Path("late.py")}}
	h.Write("plugins/kit/mcp.json", mcpJSON(M{"a": python(), "late": late}))
	h.Start()
	before := h.Refused("kit", `the server "late"`)

	h.Write("late.py", serverCode(t))
	rig.Equal(t, "the process of the part that served", h.Serving("kit", "1.0.0").PID, before.PID)
	h.Call("kit/late_about", nil).OK()
	h.Call("kit/a_about", nil).OK()
}
