package e2e

import (
	"os"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestCheckShowsSyntaxErrorsAndRunsNothing(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3")
	h := rig.New(t)
	putScript(h, "snake", "plugin.py", "open('"+h.Path("stage/ran")+"', 'w')\ndef go(:\n", "")
	h.Write("plugins/snake/.venv/bin/python", "#!/bin/sh\n: > "+h.Path("stage/ran"))
	must(t, os.Chmod(h.Path("plugins/snake/.venv/bin/python"), 0o755))
	putScript(h, "typed", "plugin.ts", "\n\nexport const go = (: number) => 1", "")
	rig.Contains(t, h.CLIFails("check"), "plugins/snake/plugin.py:2: SyntaxError", "plugins/typed/plugin.ts:3: SyntaxError")
	rig.Equal(t, "something of the plugin's ran", h.Exec("test", "-e", "stage/ran").Exit == 0, false)

	h.Env = append(h.Env, "PATH="+t.TempDir())
	rig.Contains(t, h.CLI("check", "plugins/snake"), "its syntax was not checked: python3 is not on PATH")
	rig.Contains(t, h.CLIFails("check", "plugins/typed"), "plugin.ts:3")
}
