package e2e

import (
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// locking is a probe that cannot start while another process of its name runs.
func locking(name string, manifest rig.M) rig.Plugin {
	return rig.Plugin{Name: name, Stateful: true, Manifest: manifest, Code: `
import fcntl
held = (STAGE / f"{NAME}.lock").open("w")
fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)`}
}

func TestRestartModeLosesNoCallAndNoState(t *testing.T) {
	t.Parallel()
	a := locking("a", rig.M{"reload": "restart"})
	h := rig.New(t, a)
	h.Set("plugins.required", []string{"a"})
	h.Start()
	traffic := h.Traffic(3, "a/hold", nil)

	h.Upgrade(a, "2.0.0")
	h.Do("PUT", "/v1/plugins/a/config", rig.M{"ttl": 600}).OK()
	pid := h.Serving("a", "2.0.0").PID

	h.Put(a.At("3.0.0").With(syntaxError))
	refused := h.Refused("a", "SyntaxError")
	rig.Equal(t, "the process, after a mistake that a check finds", refused.PID, pid)

	for code, reason := range map[string]string{loadThrows: "no database", `raise SystemExit("no licence")`: "no licence"} {
		h.Put(a.At("4.0.0").With(code))
		rig.Equal(t, "the version that is started again", h.Refused("a", reason).Version, "2.0.0")
		traffic.Flow()
	}
	h.CLI("rollback", "a")

	calls := traffic.Stop()
	got := h.Info("a")
	rig.Equal(t, "version", got.Version, "1.0.0")
	rig.Equal(t, "calls counted by all processes", got.Count, calls+1)
	rig.Equal(t, "crashes", supervision(h, "a").Counts.Crashes, 0)
}

func TestRestartModeInAJointUpgrade(t *testing.T) {
	t.Parallel()
	base, user := locking("base", rig.M{"reload": "restart"}), rig.Plugin{Name: "user", Stateful: true, Needs: rig.M{"base": "^1"}}
	h := rig.Start(t, base, user)
	pid := h.Status("user").PID
	traffic := h.Traffic(2, "user/relay", rig.M{"tool": "base/info"})

	h.Put(base.At("2.0.0"))
	h.Refused("base", "user")
	user.Needs = rig.M{"base": "^2"}
	h.Put(user.At("2.0.0").With(loadThrows))
	rig.Equal(t, "the dependent's process", h.Refused("user", "no database").PID, pid)
	traffic.Flow()
	rig.Equal(t, "the dependency", h.Status("base").Version, "1.0.0")

	h.Upgrade(user, "2.0.1")
	h.Serving("base", "2.0.0")
	calls := traffic.Stop()
	rig.Equal(t, "calls counted by all processes", h.Info("base").Count, calls+1)
}

func TestExamplesOfAPluginThatRunsAloneWaitForTheOldProcess(t *testing.T) {
	t.Parallel()
	a := locking("a", rig.M{"reload": "restart", "test_on_reload": true})
	h := rig.New(t)
	putTested(t, h, a, `[{"tool": "info", "result": {"version": "1.0.0"}}]`)
	h.Start()
	putTested(t, h, a.At("2.0.0"), `[{"tool": "info", "result": {"version": "2.0.0"}}]`)
	h.Serving("a", "2.0.0")
}

func TestConfigOfAPluginThatHoldsALock(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, locking("a", nil))
	edit := func(config string) {
		h.Write("plugins/a/config.json", config)
		h.Refused("a", "BlockingIOError", `"reload": "restart"`, "--force")
	}

	edit(`{"ttl": 600}`)
	h.CLI("reload", "a", "--force")
	rig.Equal(t, "ttl after --force", h.Info("a").Config["ttl"], 600.0)

	edit(`{"ttl": 700}`)
	rig.Equal(t, "marked as refused", strings.Contains(h.Read(".plughost/records/a.json"), "refused_config"), false)
	h.CLI("disable", "a")
	h.CLI("enable", "a")
	rig.Equal(t, "ttl after disable and enable", h.Info("a").Config["ttl"], 700.0)

	edit(`{"ttl": 800}`)
	h.Restart()
	got := h.Info("a")
	rig.Equal(t, "ttl at the next start", got.Config["ttl"], 800.0)
	rig.Equal(t, "count", got.Count, 3)
}

// diaryCode is for a plugin that reads a file beside itself once, as it starts.
const diaryCode = `
DIARY = Path(__file__).with_name("diary")
written = DIARY.read_text() if DIARY.exists() else ""
def relay(ctx, args): return written`

func TestFirstWriteDuringAChangeReachesTheNewVersion(t *testing.T) {
	t.Parallel()
	h := rig.Start(t,
		rig.Plugin{Name: "unloads", Code: diaryCode + "\ndef on_unload(ctx): DIARY.write_text('kept')"},
		rig.Plugin{Name: "drains", Code: diaryCode + "\ndef hold(ctx, args):\n    wait('write')\n    DIARY.write_text('kept')"})
	diary := func(name string) (text string) {
		h.Call(name+"/relay", nil).Result(&text)
		return text
	}

	h.Upgrade(rig.Plugin{Name: "unloads", Code: diaryCode}, "2.0.0")
	rig.Equal(t, "what on_unload wrote", diary("unloads"), "kept")

	call := h.Hold("drains", "write")
	h.Upgrade(rig.Plugin{Name: "drains", Code: diaryCode}, "2.0.0")
	h.Open("write")
	call.Wait().OK()
	h.Until("the new version has what the last call wrote", func() bool { return diary("drains") == "kept" })
	rig.Equal(t, "stack", h.Status("drains").Stack(), []string{"1.0.0"})
}

// savingServer is an MCP server that counts its calls, and saves the count only as it exits.
const savingServer = `
import json, pathlib, signal, sys
signal.signal(signal.SIGTERM, signal.SIG_IGN)
file = pathlib.Path("count")
count = int(file.read_text()) if file.exists() else 0
for line in sys.stdin:
    request = json.loads(line)
    count += request["method"] == "tools/call"
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}},
        "tools/list": {"tools": [{"name": "count", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": f"call {count}"}]},
    }
    if "id" in request:
        result = results.get(request["method"])
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
file.write_text(str(count))
`

func TestServerThatFirstWritesAsItExitsKeepsItsData(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3")
	h := rig.New(t)
	h.Write("plugins/s/server.py", savingServer)
	h.Write("plugins/s/manifest.json", `{"name": "s", "version": "1.0.0", "mcp": {"command": "python3", "args": ["server.py"]}}`)
	h.Start()
	for _, want := range []string{"call 1", "call 2", "call 3"} {
		rig.Contains(t, h.Call("s/count", nil).Body, want)
		h.CLI("reload", "s")
	}
}
