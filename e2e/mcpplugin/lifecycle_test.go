package mcpplugin

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/host"
)

func (s *stage) configure(config string) error {
	return s.SetConfig(s.t.Context(), "s", []byte(config))
}

// underLoad runs changes while a tool is being called, and expects no call to fail.
func (s *stage) underLoad(tool string, changes func()) {
	var callers sync.WaitGroup
	var stop atomic.Bool
	defer callers.Wait()
	defer stop.Store(true)
	for range 2 {
		callers.Go(func() {
			for !stop.Load() {
				if err := s.try(tool, nil); err != nil {
					s.t.Errorf("a call failed: %v", err)
					return
				}
			}
		})
	}
	changes()
}

func TestReconfigureUpgradeAndRollBackUnderLoad(t *testing.T) {
	t.Parallel()
	settings := M{"env": M{"KEY": "${config.key}"}, "config_schema": M{"properties": M{"root": M{"default": "/a"}, "key": M{"default": "one"}}}}
	s := start(t, quirky(t, "root=${config.root}"), settings)
	first := s.status("s").PID
	s.underLoad("s/waiting", func() {
		must(t, s.configure(`{"root": "/b"}`))
		rig.Contains(t, s.call("s/about", nil), "root=/b", `"KEY": "one"`)
		must(t, s.configure(`{"root": "/b", "key": "two"}`))
		rig.Contains(t, s.call("s/about", nil), "root=/b", `"KEY": "two"`)

		must(t, s.load("s", quirky(t, `tool={"name": "new"}`), M{"version": "2.0.0"}))
		s.call("s/new", nil)
		must(t, s.Rollback(t.Context(), "s", host.RollbackOptions{}))
		rig.Contains(t, s.call("s/about", nil), "root=/b", `"KEY": "two"`)
		fails(t, s.try("s/new", nil), host.NotFound)
	})
	s.until("the first process has ended", func() bool { return !rig.Alive(first) })
}

func TestAServerThatCannotStartLeavesTheOldOneServing(t *testing.T) {
	t.Parallel()
	s := start(t, quirky(t))
	pid := s.status("s").PID
	command := func(words ...string) M { return M{"mcp": M{"command": words[0], "args": words[1:]}} }
	refused(t, s.load("s", command("no-such-mcp-server")), "no-such-mcp-server")
	refused(t, s.load("s", command("sh", "-c", "echo no licence >&2; exit 3")), "exit status 3", "no licence")
	refused(t, s.load("s", quirky(t, "mute"), M{"timeout": "300ms"}), "did not answer within 300ms")
	refused(t, s.load("s", quirky(t), M{"events": []string{"pre_tool_call"}}), `no handler for the event "pre_tool_call"`)
	s.call("s/about", nil)
	rig.Equal(t, "the process", s.status("s").PID, pid)
}

func TestACrashedServerIsRestarted(t *testing.T) {
	t.Parallel()
	s := start(t, quirky(t))
	fails(t, s.try("s/exit", nil), host.PluginFault, "exit status 1", "out of luck")
	rig.Equal(t, "its tools stay listed", s.lists("s/about"), true)
	s.call("s/about", nil)
}

func TestForceCancelsRunningCalls(t *testing.T) {
	t.Parallel()
	s := start(t, quirky(t))
	ended := s.begin(t.Context(), "s/wait")
	s.untilWaiting(1)
	must(t, s.Reload(t.Context(), "s", host.ReloadOptions{Force: true}))
	fails(t, <-ended, host.Unavailable, "by force")
}

func TestOutputIsLoggedWithoutSecrets(t *testing.T) {
	t.Setenv("MCP_TEST_KEY", "from-the-environment")
	t.Setenv("MCP_TEST_ARG", "also-from-there")
	s := newStage(t, host.Settings{})
	s.write("s", "config.json", `{"token": "from-the-config"}`)
	must(t, s.load("s", quirky(t, "chatty", "${config.token}", "${env:MCP_TEST_ARG}"),
		M{"env": M{"KEY": "${env:MCP_TEST_KEY}"}, "config_schema": M{"properties": M{"token": M{"writeOnly": true}}}}))
	s.logged("s", "info banner: chatty [redacted] [redacted] [redacted]\n")
	s.logged("s", "a JSON log")
	s.logged("s", "warn a log notice")
	shown := fmt.Sprint(s.try("s/refuse", M{"code": 1}), s.try("s/exit", nil), s.status("s"), s.logs("s"))
	rig.Contains(t, shown, "chatty [redacted] [redacted] plugin", "its last output")
	rig.Equal(t, "a secret is in "+shown, strings.Contains(shown, "from-the"), false)

	s.write("gossip", "plugin.py", `print("I heard", "also-from-there", flush=True)`)
	must(t, s.load("gossip", M{"entry": "plugin.py"}))
	s.logged("gossip", "I heard [redacted]")
}

func TestADependentReachesAnInternalTool(t *testing.T) {
	t.Parallel()
	s := start(t, quirky(t), M{"tools": []M{{"name": "about", "internal": true}}})
	s.write("user", "plugin.py", "def ask(ctx, args):\n    return ctx.call_tool('s/about', {})\n")
	must(t, s.load("user", M{"entry": "plugin.py", "dependencies": M{"s": "^1"}, "tools": []M{{"name": "ask"}}}))
	rig.Contains(t, s.call("user/ask", nil), "handshakes")
	refused(t, s.load("s", quirky(t), M{"version": "2.0.0"}), "user")
}

func TestLazy(t *testing.T) {
	t.Parallel()
	wipe := `tool={"name": "wipe", "annotations": {"destructiveHint": true}}`
	fields := M{"lazy": true, "tools": []M{{"name": "wipe", "description": "Wipes"}}}
	for tool, wantConfirmation := range map[string]bool{"wipe": true, "s/about": false} {
		s := &stage{t: t, dir: t.TempDir()}
		s.put("s", quirky(t, wipe), fields)
		s.open(host.Settings{})
		must(t, s.Settle(t.Context()))
		rig.Equal(t, "state", s.status("s").State, "idle")
		rig.Equal(t, "tools while idle", len(s.Tools()), 1)
		rig.Equal(t, "extra while idle", string(s.tool("s/wipe").Extra), "{}")

		if err := s.try(tool, nil); wantConfirmation {
			fails(t, err, host.ConfirmationRequired)
		} else {
			must(t, err)
		}
		rig.Equal(t, "the other tools are listed", s.lists("s/answer"), true)
	}
}

func TestConfinement(t *testing.T) {
	t.Parallel()
	open, closed := filepath.Join(t.TempDir(), "file"), filepath.Join(t.TempDir(), "file")
	for _, file := range []string{open, closed} {
		must(t, os.WriteFile(file, []byte("hello"), 0o644))
	}
	s := start(t, quirky(t), M{"permissions": M{"read": []string{open}}})
	if status := s.status("s").Confinement; strings.Contains(status, "not enforced") && (runtime.GOOS != "linux" || os.Getenv("CI") != "true") {
		t.Skip(status)
	}
	rig.Contains(t, s.call("s/read", M{"path": open}), "hello")
	fails(t, s.try("s/read", M{"path": closed}), host.ToolError, "Permission denied")
}
