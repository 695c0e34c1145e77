package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// putTested replaces a probe's folder in one step, with examples.
func putTested(t *testing.T, h *rig.Host, p rig.Plugin, examples string) {
	t.Helper()
	draft := "plugins/_draft/"
	must(t, os.Mkdir(h.Path(draft), 0o755))
	for name, text := range h.Files(p) {
		h.Write(draft+name, text)
	}
	h.Write(draft+"examples.json", examples)
	h.Remove("plugins/" + p.Name)
	must(t, os.Rename(h.Path(draft), h.Path("plugins/"+p.Name)))
}

func tested(name string) rig.Plugin {
	return rig.Plugin{Name: name, Manifest: rig.M{"test_on_reload": true}}
}

// diary is a probe whose tool adds a mark to a file in its data_dir, and returns them all.
func diary(name string) rig.Plugin {
	return rig.Plugin{Name: name, Tools: []rig.M{{"name": "mark"}, {"name": "wipe", "risk": "high"}}, Code: `
def mark(ctx, args):
    with Path(ctx.data_dir, "marks").open("a") as marks:
        marks.write("x")
    return Path(ctx.data_dir, "marks").read_text()
wipe = info
`}
}

func TestFailingExamplesRefuseAReload(t *testing.T) {
	t.Parallel()
	const examples = `[{"name": "it answers", "tool": "info", "result": {"count": 1}}]`
	h, a := rig.New(t), tested("a")
	putTested(t, h, a, examples)
	h.Start()
	first := h.Serving("a", "1.0.0")
	rig.Equal(t, "loads, one of them for the test", len(h.Notes("on_load")), 2)

	putTested(t, h, a.At("2.0.0").With("def info(ctx, args):\n    ctx.log('off by one')\n    return {'count': 2}"), examples)
	refused := h.Refused("a", "version 2.0.0 failed 1 of its 1 example calls", `"it answers"`, "plugins/a/examples.json:1", "want 1", "got  2")
	rig.Equal(t, "the process", refused.PID, first.PID)
	var next struct {
		At string `json:"retry_at"`
	}
	h.Do("GET", "/v1/plugins/a", nil).Decode(&next)
	rig.Equal(t, "the next try, which would repeat the calls", next.At, "")
	rig.Contains(t, h.CLI("logs", "a"), "in its example calls: off by one")
	rig.Contains(t, h.CLIFails("reload", "a"), "was not reloaded", "example calls")

	putTested(t, h, a.At("3.0.0").With(loadThrows), examples)
	h.Refused("a", "does not start", "no database")
	putTested(t, h, a.At("4.0.0"), `[{"tol": "info"}]`)
	h.Refused("a", "plugins/a/examples.json:1", `did you mean "tool"?`)

	putTested(t, h, a.At("5.0.0"), examples)
	rig.Equal(t, "the history", h.Serving("a", "5.0.0").Stack(), []string{"1.0.0"})
	rig.Equal(t, "what is left of the tests", h.Exec("find", ".plughost/tmp", "-name", "scratch-*").Stdout, "")
}

func TestOnlyNewCodeIsTested(t *testing.T) {
	t.Parallel()
	const examples = `[{"tool": "info", "result": {"config": {"ttl": 300}}}]`
	h, a := rig.New(t), tested("a")
	putTested(t, h, a, examples)
	h.Start()
	h.Write("plugins/a/config.json", `{"ttl": 60}`)
	h.Configured("a", "ttl", 60.0)
	h.CLI("reload", "a")
	h.Restart()
	h.Serving("a", "1.0.0")

	h.Edit("plugins/a/manifest.json", "1.0.0", "2.0.0")
	h.Refused("a", "result.config.ttl", "got  60")
	h.Write("plugins/a/config.json", `{}`)
	h.Serving("a", "2.0.0")
	h.CLI("rollback", "a")
	rig.Equal[any](t, "the restored config", h.Info("a").Config["ttl"], 60.0)
}

func TestAnEditEndsTheTestOfTheLastOne(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{Name: "a"})
	putTested(t, h, tested("a").At("2.0.0"), `[{"tool": "hold", "args": {"gate": "never"}}]`)
	h.Reached("never")
	rig.Equal(t, "the progress", h.Status("a").Progress, "running its example calls")
	rig.Equal(t, "the version that serves", h.Info("a").Version, "1.0.0")
	putTested(t, h, tested("a").At("3.0.0"), `[{"tool": "info"}]`)
	h.Serving("a", "3.0.0")
}

func TestExamplesGetServingVersionsButNotTheirData(t *testing.T) {
	t.Parallel()
	h, a := rig.Start(t, diary("base")), tested("a")
	h.Upgrade(diary("base"), "1.1.0")
	h.CLI("rollback", "base")
	h.CLI("call", "base/mark")
	examples := func(version string) string {
		return `[{"tool": "relay", "args": {"tool": "base/mark"}, "result": "x"},
			{"tool": "base/info", "result": {"version": "` + version + `"}},
			{"tool": "base/wipe", "error": "confirmation_required"}]`
	}

	a.Needs = rig.M{"base": "^1"}
	putTested(t, h, a, examples("1.0.0"))
	h.Serving("a", "1.0.0")
	rig.Contains(t, h.CLIFails("test", "plugins/a"), `got  "1.1.0"`, "2 of 3 passed") // it takes the folder's
	rig.Equal(t, "the real marks", h.CLI("call", "base/mark"), "\"xx\"\n")

	a.Needs = rig.M{"base": "^2"}
	putTested(t, h, a.At("2.0.0"), examples("2.0.0"))
	h.Put(diary("base").At("2.0.0"))
	h.Serving("a", "2.0.0")
}

func TestExamplesCannotGetRoundAGuard(t *testing.T) {
	t.Parallel()
	guard := rig.Plugin{Name: "guard", Manifest: rig.M{"events": []rig.M{{"name": "pre_tool_call", "tools": []string{"base/*"}, "guard": true}}}}
	h, a := rig.Start(t, diary("base"), guard.With("import plughost\ndef pre_tool_call(ctx, event):\n    raise plughost.Deny('no')")), tested("a")
	a.Needs = rig.M{"base": "*"}
	putTested(t, h, a, `[{"tool": "base/mark", "error": "denied"}]`)
	h.Serving("a", "1.0.0")
	h.CLI("test", "plugins/a")
}

func TestExamplesAreConfined(t *testing.T) {
	t.Parallel()
	h := startConfining(t)
	p := nosy("a", rig.M{"permissions": rig.M{}, "test_on_reload": true})
	putTested(t, h, p, `[{"tool": "peek", "args": {"at": "`+h.Path(".plughost/token")+`"}, "error": {"code": "tool_error", "message": "Permission denied"}}]`)
	h.Serving("a", "1.0.0")
	h.CLI("test", "plugins/a")
}

func TestTestCommand(t *testing.T) {
	t.Parallel()
	h := rig.New(t, diary("base"))
	temp := t.TempDir()
	h.Env = append(h.Env, "TMPDIR="+temp, "KEY=hunter2-hunter2")
	a := diary("a")
	a.Needs, a.Manifest, a.Config = rig.M{"base": "^1"}, rig.M{"lazy": true, "enabled": false}, `{"key": "${env:KEY}"}`
	putTested(t, h, a, `[{"tool": "wipe"}, {"tool": "base/mark", "result": "x"}, {"tool": "base/mark", "result": "xx"}]`)
	rig.Contains(t, h.CLI("test", "plugins/a", "--json"), `"ok": true`)
	rig.Contains(t, h.CLIFails("test", "a"), "did you mean plugins/a?")
	rig.Contains(t, h.CLIFails("test", "plugins/base"), "plugins/base/examples.json: the file is missing")

	must(t, os.Rename(h.Path("plugins/a"), h.Path("stage/a")))
	h.CLI("test", "stage/a")
	rig.Contains(t, h.CLIFails("test", "stage/a", "--plugins", "nowhere"), "does not start", `"base"`, "missing")

	h.Write("stage/a/examples.json", `[{"tool": "info", "result": 1}, {"event": "typo"}, {"tool": "crash"}]`)
	report := h.CLIFails("test", "stage/a")
	rig.Contains(t, report, `"key":"[redacted]"`, `no hook listens to "typo"`, "plugin_fault", "0 of 3 passed")
	rig.Equal(t, "the secret is shown", strings.Contains(report, "hunter2"), false)
	rig.Equal(t, "what is left behind", h.Exec("find", temp, ".plughost", "-mindepth", "1").Stdout, "")
}
