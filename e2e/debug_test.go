package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// A console is a program on a terminal of its own, as a user runs it.
type console struct {
	t      *testing.T
	h      *rig.Host
	cmd    *exec.Cmd
	keys   io.WriteCloser
	screen string // the file that holds what it has shown
	seen   int
}

func openConsole(t *testing.T, h *rig.Host, command ...string) *console {
	t.Helper()
	screen, err := os.CreateTemp(h.Path("stage"), "screen")
	must(t, err)
	defer screen.Close()
	const onTerminal = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))"
	c := &console{t: t, h: h, screen: screen.Name()}
	c.cmd = exec.CommandContext(t.Context(), rig.Need(t, "python3"), append([]string{"-c", onTerminal}, command...)...)
	c.cmd.Dir, c.cmd.Env, c.cmd.Stdout = h.Dir, h.Env, screen
	c.keys, err = c.cmd.StdinPipe()
	must(t, err)
	must(t, c.cmd.Start())
	t.Cleanup(func() {
		if _ = c.cmd.Wait(); t.Failed() {
			t.Log(c.text())
		}
	})
	return c
}

// text leaves out colours, which programs use or not according to the user's variables.
func (c *console) text() string {
	text, _ := os.ReadFile(c.screen)
	return regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(string(text), "")
}

// shows waits for a pattern after the last one, and returns its last group.
func (c *console) shows(pattern string) string {
	c.t.Helper()
	var at []int
	c.h.Until("the terminal shows "+pattern, func() bool {
		at = regexp.MustCompile(pattern).FindStringSubmatchIndex(c.text()[c.seen:])
		return at != nil
	})
	found := c.text()[c.seen:][at[len(at)-2]:at[len(at)-1]]
	c.seen += at[1]
	return found
}

func (c *console) types(keys string) {
	c.t.Helper()
	_, err := io.WriteString(c.keys, keys)
	must(c.t, err)
}

func (c *console) exitsWith(code int) {
	c.t.Helper()
	_ = c.cmd.Wait()
	rig.Equal(c.t, "the exit code", c.cmd.ProcessState.ExitCode(), code)
}

// debugScript debugs a plugin whose every timeout is too short to start a process in.
func debugScript(t *testing.T, h *rig.Host, entry, code, fields string) *console {
	t.Helper()
	h.Write("plugins/a/"+entry, code)
	h.Write("plugins/a/manifest.json", fmt.Sprintf(
		`{"name": "a", "version": "1.0.0", "entry": %q, "timeout": "1ms", "tools": [{"name": "go", "timeout": "1ms"}]%s}`, entry, fields))
	h.Write("plugins/a/examples.json", `[{"tool": "go", "result": 42}, {"tool": "go", "result": 42}]`)
	return openConsole(t, h, rig.Program(t), "test", "--debug", "plugins/a")
}

func TestDebugOpensPdbOnTheTerminal(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	h.Write("plugins/a/helper.py", "def add(n):\n    return n + 1\n")
	c := debugScript(t, h, "plugin.py", `import helper, os
def go(ctx, args):
    print("process", os.getpid(), "\x1b[2J")
    breakpoint()
    return helper.add(41)`, "")
	c.shows(`plugins/a/plugin.py\(\d\)go`)
	c.types("break " + h.Path("plugins/a/helper.py") + ":2\ncontinue\n")
	c.shows(`plugins/a/helper.py\(2\)add\(\)\s+-> return n`)
	c.types("p n * 3\ncontinue\n")
	c.shows(`123`)
	c.shows(`plugins/a/plugin.py\(\d\)go`)

	c.seen = 0
	pid, _ := strconv.Atoi(c.shows(`process (\d+) \\u001b`))
	c.types("\x03")
	c.shows("interrupted")
	c.exitsWith(1)
	rig.Equal(t, "the plugin runs on", rig.Alive(pid), false)
}

func TestQuittingPdbEndsTheTest(t *testing.T) {
	t.Parallel()
	c := debugScript(t, rig.New(t), "plugin.py", "def go(ctx, args):\n    breakpoint()\n    return 42", "")
	c.shows(`\(Pdb\)`)
	c.types("q\n")
	c.shows("it was quit in the debugger")
	c.exitsWith(1)
	rig.Lacks(t, c.text(), "Traceback")
}

func TestForgottenBreakpointIsPassedBy(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	putScript(h, "a", "plugin.py", "def go(ctx, args):\n    breakpoint()\n    return 42", "")
	h.Start()
	rig.Equal(t, "the result", h.CLI("call", "a/go"), "42\n")
	h.Until("the log names the line", func() bool {
		return strings.Contains(h.CLI("logs", "a"), "plugins/a/plugin.py:2: breakpoint() stops only under")
	})
}

func TestDebugWaitsForAnInspector(t *testing.T) {
	t.Parallel()
	node, h := rig.Need(t, "node"), rig.New(t)
	h.Write("plugins/a/helper.cjs", "exports.add = (n) => {\n  return n + 1;\n};")
	c := debugScript(t, h, "plugin.ts", "import { add } from './helper.cjs';\nexport const go = (): number => add(41);", "")
	inspector := openConsole(t, h, node, "inspect", c.shows("node inspect (127.0.0.1:\\d+)`"))
	inspector.shows(`(?s)break in \S*plugins/a/plugin.ts.*debug> `)
	inspector.types(fmt.Sprintf("sb(%q, 2)\n", h.Path("plugins/a/helper.cjs")))
	inspector.shows(`(?s)return n \+ 1.*debug> `)
	inspector.types("cont\n")
	inspector.shows(`(?s)break in \S*plugins/a/helper.cjs:2.*debug> `)
	inspector.types("exec n * 3\n")
	inspector.shows(`123`)
	inspector.types(".exit\n")
	c.shows("2 of 2 passed")
	c.exitsWith(0)
}

func TestDebugWaitsForTheUserToAttachToACommand(t *testing.T) {
	t.Parallel()
	rig.Need(t, "jq")
	h := rig.New(t)
	h.Install("shell")
	h.Write("plugins/shell/examples.json", `[{"tool": "shout", "args": {"text": "a"}}]`)
	c := openConsole(t, h, rig.Program(t), "test", "--debug", "plugins/shell")
	pid, _ := strconv.Atoi(c.shows(`waits as process (\d+)\.`))
	rig.Equal(t, "that process runs", rig.Alive(pid), true)
	c.types("\n")
	c.shows("1 of 1 passed")
	c.exitsWith(0)
}
