package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
	"github.com/plughost/plughost/testdata/modelserver"
)

func (w *testAgent) addSkills() {
	const query = `"parameters": {"type": "object", "properties": {"q": {"type": "string"}}, "required": ["q"]}, "expects": ["hits"]`
	w.add("s", `"skills": [
		{"name": "web", "keywords": ["look up", "天气"], "category": "online", `+query+`},
		{"name": "notes", "keywords": ["note", "look up"], `+query+`},
		{"name": "sums"}, {"name": "general"}]`, plugin.Plugin{
		Skills: funcs{
			"notes":   w.noting("notes", M{"hits": nil}, nil),
			"web":     handler(func(args M) (any, error) { return M{"hits": args["q"]}, nil }),
			"sums":    handler(func(args M) (any, error) { return args["input"], nil }),
			"general": handler(returns("general", nil)),
		},
		CanHandle: funcs{"sums": handler(func(task M) (any, error) { return task["input"] == "1+1", nil })},
	})
}

func TestKeywordsAndCanHandleNarrowTheField(t *testing.T) {
	w := newWorld(t, modelserver.Repeat)
	w.addSkills()
	for input, want := range map[string]string{
		"LOOK  UP my notes": "s__notes s__web s__general",
		"denote it":         "s__general",
		"明天天气怎么样":           "s__web s__general",
		"1+1":               "s__sums s__general",
	} {
		w.ask(input)
		w.equal(w.lastRequest().Offered(), want)
	}
	w.profile("default", agent.Profile{Tools: []string{"category:online"}})
	w.ask("look up my notes")
	w.equal(w.lastRequest().Offered(), "s__web")
}

func TestAResultThatLacksAFieldPassesTheTaskOn(t *testing.T) {
	w := newWorld(t, modelserver.Call(`s__notes {"q": "boiler"}`), modelserver.Call(`s__web {}`), modelserver.Call(`s__web {"q": "boiler"}`), modelserver.Repeat)
	w.addSkills()
	w.equal(w.ask("look up my note"), `{"hits":"boiler"}`)
	requests := w.model.Requests()
	w.equal(requests[1].Offered(), "s__web s__general")
	w.contains(requests[1].Last(), "lacks", "next skill that fits: s__web")
	w.contains(requests[2].Last(), "do not fit")
}

func TestWithNoModelKeywordsAloneSelect(t *testing.T) {
	w := newWorld(t)
	w.addSkills()
	w.equal(w.ask("look up my note"), `{"hits":"look up my note"}`)
	w.equal(w.noted(), "notes")
	w.equal(w.ask("1+1"), "1+1")
	w.fails(agent.Request{Input: "my note"}, host.ToolError, `lacks "hits"`)
	w.fails(agent.Request{}, host.Unavailable, "three lines", "\nmodels:\n")
}

func callRole(ctx context.Context, c plugin.Call, _ json.RawMessage) (json.RawMessage, error) {
	return c.CallTool(ctx, "search", M{})
}

func TestARoleFallsBackAndADegradedToolGoesLastUntilItHeals(t *testing.T) {
	w := newWorld(t)
	failure := errors.New("broken")
	w.add("index", `"tools": [{"name": "find"}]`, plugin.Plugin{Tools: funcs{
		"find": handler(func(M) (any, error) { w.note("index"); return "found", failure }),
	}})
	w.add("s", `"dependencies": ["index"], "tools": [{"name": "grep"}],
		"skills": [{"name": "find", "keywords": ["find"], "tools": {"search": ["index/find", "grep"]}}]`,
		plugin.Plugin{Tools: funcs{"grep": w.noting("grep", "grepped", nil)}, Skills: funcs{"find": callRole}})
	await := func(state host.State) {
		for range w.host.Journal(t.Context(), host.FeedOptions{Plugin: "index", Follow: true}) {
			if status, _ := w.host.Plugin("index"); status.State == state {
				return
			}
		}
	}
	for range 3 {
		w.equal(w.ask("find it"), "grepped")
		w.equal(w.noted(), "index grep")
	}
	await("degraded")
	failure = nil
	w.equal(w.ask("find it"), "grepped")
	w.agent.AgeCooldown(time.Minute)
	w.equal(w.ask("find it"), "found")
	await("active")
	w.equal(w.ask("find it"), "found")
	w.equal(w.noted(), "grep index index")

	failure = plugin.Deny("private")
	w.fails(agent.Request{Input: "find it"}, host.Denied, "private")
	w.equal(w.noted(), "index")
}

func TestSkillsChainThroughDeclaredDependencies(t *testing.T) {
	w := newWorld(t)
	w.addSkills()
	chain := func(next string) plugin.Plugin {
		return plugin.Plugin{Skills: funcs{"chain": func(ctx context.Context, c plugin.Call, _ json.RawMessage) (json.RawMessage, error) {
			return c.CallSkill(ctx, next, M{"q": "inner"})
		}}}
	}
	const skills = `"skills": [{"name": "chain", "keywords": ["hello"]}]`
	w.add("outer", skills, chain("web"))
	w.fails(agent.Request{}, host.Denied, `add "s" to the dependencies`)
	w.add("outer", skills+`, "dependencies": ["s"]`, chain("s/web"))
	w.equal(w.ask("hello"), `{"hits":"inner"}`)
	w.add("outer", skills, chain("chain"))
	w.fails(agent.Request{}, host.Conflict, "nested 16 deep")
}

func TestASkillGetsTheTextThatHooksRead(t *testing.T) {
	w := newWorld(t)
	w.add("kit", `"skills": [{"name": "echo", "keywords": ["say"]}]`,
		plugin.Plugin{Skills: funcs{"echo": handler(func(in M) (any, error) { return in["input"], nil })}})
	w.equal(w.run(agent.Request{Input: json.RawMessage(`[{"type": "text", "text": "say hi", "TEXT": "say more"}]`)}), "say hi")
}

func TestASkillGoesByItsFullNameOrABareOneThatIsUnique(t *testing.T) {
	w := newWorld(t)
	says := func(text string) plugin.Func { return handler(returns(text, nil)) }
	w.add("a", `"skills": [{"name": "plan"}, {"name": "sum"}]`, plugin.Plugin{Skills: funcs{"plan": says("a/plan"), "sum": says("a/sum")}})
	w.add("b", `"skills": [{"name": "plan"}]`, plugin.Plugin{Skills: funcs{"plan": says("b/plan")}})
	task := w.host.NewTask(host.TaskOptions{})
	for name, want := range map[string]string{"sum": `"a/sum"`, "b/plan": `"b/plan"`} {
		result, err := w.agent.CallSkill(t.Context(), task, name, nil)
		w.must(err)
		w.equal(string(result), want)
	}
	_, err := w.agent.CallSkill(t.Context(), task, "plan", nil)
	w.equal(err, &host.Error{Code: host.Conflict, Message: `skill name "plan" is ambiguous; use a/plan or b/plan`})
	_, err = w.agent.CallSkill(t.Context(), task, "b/sum", nil)
	w.equal(err, &host.Error{Code: host.NotFound, Message: `unknown skill "b/sum"`})
}
