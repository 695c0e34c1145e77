package agent_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/testdata/modelserver"
)

func TestGuardSearchAndAuditWrapARun(t *testing.T) {
	h, model := withModel(t, modelserver.Repeat)
	install(t, h, "permission-guard", M{"token": "open-sesame"})
	// The example has no use for after_run, so it gets a hook there that only passes.
	h.Edit("plugins/permission-guard/manifest.json", `"events": [`, `"events": ["after_run",`)
	h.Edit("plugins/permission-guard/main.go", `"before_run": `, `"after_run": plugin.Typed(func(context.Context, plugin.Call, any) (*any, error) { return nil, nil }), "before_run": `)
	install(t, h, "audit-log", M{"file": h.Path("audit.jsonl")})
	h.Put(rig.Plugin{Name: "search", Manifest: M{"priority": 50, "events": []string{"before_run", "after_run"}}, Code: `
def before_run(ctx, event):
    note("searched")
    return {**event, "input": event["input"] + " (found: 3 pages)"}
def after_run(ctx, event): pass`})
	h.Start()

	refusal := h.Do("POST", "/v1/run", M{"input": "tides"}).Fails("denied")
	rig.Equal(t, "who refused", refusal.Plugin, "permission-guard")
	rig.Equal(t, "searches and model calls", len(h.Notes("searched"))+len(model.Requests()), 0)
	rig.Contains(t, h.Read("audit.jsonl"), `"event":"on_error"`, `"outcome":"denied","plugin":"permission-guard","stage":"before_run"`)

	a := run(h, M{"input": "tides", "headers": M{"Authorization": "Bearer open-sesame"}})
	rig.Equal(t, "output", a.Output, "tides (found: 3 pages)")
	// A guard is asked again at the end, since search changed what it had passed.
	rig.Equal(t, "before", a.hooks("before_run"), "permission-guard:passed search:changed audit-log:passed permission-guard:passed")
	rig.Equal(t, "after", a.hooks("after_run"), "audit-log:passed search:passed permission-guard:passed")
	rig.Contains(t, h.CLI("run", "tides", "--header", "authorization=open-sesame"), "found")
}

func TestFivePluginsWrapOneWeatherCall(t *testing.T) {
	h, _ := withModel(t, modelserver.CallThenRepeat(`weather__forecast {"city": "Oslo"}`), modelserver.Repeat,
		modelserver.CallThenRepeat(`weather__forecast {"city": "Oslo"}`), modelserver.Repeat,
		modelserver.CallThenRepeat(`weather__forecast {"city": "Atlantis"}`))
	install(t, h, "permission-guard", M{"deny": []M{{"tool": "weather/*", "matches": "Atlantis", "reason": "it sank"}}})
	install(t, h, "audit-log", M{"file": h.Path("usage.jsonl")})
	install(t, h, "cache", M{"tools": []string{"weather/*"}})
	install(t, h, "retry", M{"rules": []M{{"tool": "weather/forecast", "fallback": "backup/forecast"}}})
	forecast := []M{{"name": "forecast"}}
	h.Put(
		rig.Plugin{Name: "weather", Tools: forecast, Code: "import plughost\ndef forecast(ctx, args):\n    note('asked')\n    raise plughost.ToolError('down')"},
		rig.Plugin{Name: "backup", Tools: forecast, Code: "def forecast(ctx, args):\n    note('asked')\n    return {'celsius': 4}"},
		rig.Plugin{Name: "formatter", Manifest: M{"events": []string{"post_tool_call"}}, Code: `
def post_tool_call(ctx, event):
    return {"result": f"{event['args']['city']}: {event['result']['celsius']} °C"}`},
	)
	h.Start()

	first, second := run(h, M{"input": "weather?"}), run(h, M{"input": "again?"})
	rig.Equal(t, "outputs", []any{first.Output, second.Output}, []any{"Oslo: 4 °C", "Oslo: 4 °C"})
	rig.Equal(t, "sources asked", h.Notes("asked"), []string{"weather 1.0.0 asked", "backup 1.0.0 asked"})
	rig.Equal(t, "first failure", first.hooks("on_tool_error"), "retry:retry")
	rig.Equal(t, "second call", second.hooks("pre_tool_call post_tool_call"), "permission-guard:passed cache:answered cache:passed formatter:changed")
	rig.Contains(t, run(h, M{"input": "and there?"}).Output.(string), "denied", "it sank")
	rig.Contains(t, h.Read("usage.jsonl"), `"outcome":"ok","plugin":"backup"`, `"outcome":"ok","plugin":"cache"`, `"outcome":"denied"`)
}

func TestAToolIsUpgradedBetweenTwoSteps(t *testing.T) {
	thinking, upgraded := make(chan struct{}), make(chan struct{})
	h, model := withModel(t, modelserver.Call(`a__info {}`), func(w http.ResponseWriter, r modelserver.Request) {
		close(thinking)
		select {
		case <-upgraded:
		case <-t.Context().Done():
		}
		modelserver.Call(`a__info {}`)(w, r)
	}, modelserver.Say("done"))
	h.Put(rig.Plugin{Name: "a"})
	h.Start()
	task := rig.Go(func() rig.Reply { return h.Do("POST", "/v1/run", M{"input": "go"}) })
	<-thinking
	h.Upgrade(rig.Plugin{Name: "a", Tools: []M{{"name": "extra"}}, Code: "extra = info"}, "2.0.0")
	close(upgraded)

	rig.Equal(t, "output", read(t, task.Wait()).Output, "done")
	last := model.Requests()[2]
	rig.Contains(t, last.Contents("tool")[0], `"1.0.0"`)
	rig.Contains(t, last.Contents("tool")[1], `"2.0.0"`)
	rig.Contains(t, last.Offered(), "a__extra")
}

func TestFiftyTasksNeverSeeEachOthersContext(t *testing.T) {
	const tasks = 50
	var begun sync.WaitGroup
	begun.Add(tasks)
	h, _ := withModel(t, func(w http.ResponseWriter, r modelserver.Request) {
		if len(r.Messages) == 1 { // all have written before any reads
			begun.Done()
			begun.Wait()
		}
		modelserver.CallThenRepeat(`reader__whose {}`)(w, r)
	})
	h.Put(
		rig.Plugin{Name: "writer", Manifest: M{"events": []string{"before_run"}}, Code: `
def before_run(ctx, event):
    ctx.set("writer.owners", (ctx.get("writer.owners") or "") + event["input"])`},
		rig.Plugin{Name: "reader", Manifest: M{"context": M{"reads": []string{"writer"}}}, Tools: []M{{"name": "whose"}}, Code: `
def whose(ctx, args): return ctx.get("writer.owners")`},
	)
	h.Start()
	var pending []*rig.Pending
	for i := range tasks {
		pending = append(pending, rig.Go(func() rig.Reply { return h.Do("POST", "/v1/run", M{"input": fmt.Sprint("task ", i)}) }))
	}
	for i, task := range pending {
		rig.Equal[any](t, "output", read(t, task.Wait()).Output, fmt.Sprint("task ", i))
	}
}

func TestTheManualsParserIsDroppedInAndChosenLive(t *testing.T) {
	h, _ := withModel(t, modelserver.Say(`Sure: {"n": 1}`))
	h.Start()
	for _, settings := range follow(t, h, "agents.md")["yaml"] {
		h.Write("example.yaml", settings)
		h.CLI("check", "--config", "example.yaml")
	}
	h.Serving("json-answer", "1.0.0")
	rig.Equal(t, "before it is chosen", run(h, M{"input": "n?"}).Output, `Sure: {"n": 1}`)
	h.Set("slots.response_parser", "json-answer")
	h.Until("it parses", func() bool { return fmt.Sprint(run(h, M{"input": "n?"}).Output) == "map[n:1]" })

	h.CLI("disable", "json-answer")
	h.Do("POST", "/v1/run", M{"input": "n?"}).Fails("unavailable", `response_parser slot is set to the plugin "json-answer", which is disabled`)
}

func TestTheManualsSkillRunsWithNoModel(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	command, want, _ := strings.Cut(follow(t, h, "skills.md")["console"][0], "\n")
	h.Start()
	rig.Equal(t, command, h.Exec("sh", "-c", strings.TrimPrefix(command, "$ ")).Text(), want)
	rig.Contains(t, h.CLIFails("run", "hello"), "three lines", "models:", "base_url:")
	rig.Contains(t, h.DoAs("", "GET", "/v1/skills?category=knowledge", nil).Body, `"name":"glossary/define"`)
	rig.Contains(t, h.DoAs("", "GET", "/v1/skills?category=other", nil).Body, `"skills":[]`)
}

func TestExamplesGiveAnAgentNotesMemoryRedactionAndDurableSessions(t *testing.T) {
	h, model := withModel(t, modelserver.CallThenRepeat(`notes__find_notes {"query": "boiler"}`))
	h.Write("notes/house.md", "The boiler is serviced by kim@example.com.\n")
	install(t, h, "notes", M{"folder": h.Path("notes")})
	for _, name := range []string{"storage", "sessions", "memory", "redact"} {
		install(t, h, name, M{})
	}
	h.Set("slots.session", "sessions")
	h.Start()
	h.Call("memory/remember", M{"text": "The boiler is in the cellar"}).OK()

	rig.Contains(t, h.CLI("run", "--session", "house", "Search my notes for the boiler"), "serviced by [email]")
	rig.Contains(t, model.Requests()[0].Contents("system")[0], "cellar")
	h.Restart()
	h.CLI("run", "--session", "house", "Thanks")
	rig.Equal(t, "history", model.Requests()[2].Contents("user"), []string{"Search my notes for the boiler", "Thanks"})
}

func TestAPythonGeneratorIsAStreamingModel(t *testing.T) {
	t.Parallel()
	h := rig.New(t, rig.Plugin{Name: "birds", Manifest: M{"models": []M{{"id": "parrot"}}}, Code: `
def chat(ctx, request):
    yield from request["messages"][-1]["content"]`})
	h.Set("agents.default", M{"model": "parrot"})
	h.Start()
	rig.Equal(t, "the stream", h.Do("POST", "/v1/run?stream=true", M{"input": "hi"}).Body,
		`{"step":1,"text":"h"}`+"\n"+`{"step":1,"text":"i"}`+"\n"+`{"output":"hi"}`+"\n")
}
