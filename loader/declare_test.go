package loader_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/manifest"
	"github.com/plughost/plughost/sdk/plugin"
)

func TestToolsAddedInOnLoadAreDeclared(t *testing.T) {
	h := newHarness(t)
	inFolder, err := h.prepare(h.putPython("p", `def on_load(ctx, state): ctx.add_tool(state, lambda ctx, args: 42, risk="high")`))
	noError(t, err)
	inCode := loader.Spec{Config: inFolder.Config, Code: &plugin.Plugin{
		OnLoad: func(_ context.Context, c plugin.Call, state json.RawMessage) error {
			tool := plugin.Tool{Risk: "high"}
			noError(t, json.Unmarshal(state, &tool.Name))
			return c.AddTool(tool, func(context.Context, plugin.Call, json.RawMessage) (json.RawMessage, error) {
				return json.RawMessage("42"), nil
			})
		},
	}}
	inCode.Manifest, err = manifest.Parse([]byte(`{"name": "p", "version": "1.0.0"}`))
	noError(t, err)

	for _, spec := range []loader.Spec{inFolder, inCode} {
		var declared loader.Declared
		spec.Declare = func(d loader.Declared) { declared = d }
		p, err := h.Start(t.Context(), spec)
		noError(t, err)
		defer p.Close()
		for _, name := range []string{"first", "second"} {
			_, err = invoke(p.Handlers[wire.OnLoad], wire.OnLoad, name)
			noError(t, err)
			if tools := declared.Tools; len(tools) != 1 || tools[0].Name != name || tools[0].Risk != manifest.RiskHigh {
				t.Fatalf("declared %+v, want only %s, with a high risk", tools, name)
			}
			if got, err := invoke(declared.Handlers["tool/"+name], "tool/"+name, object{}); got != "42" {
				t.Errorf("the added tool gives %s, %v; want 42", got, err)
			}
		}
		_, err = invoke(p.Handlers[wire.OnLoad], wire.OnLoad, "not a name")
		wantFailure(t, err, "a tool that on_load added", "not a name")
	}
}

func TestOffersNeedHandlers(t *testing.T) {
	needProgram(t, "python3")
	h := newHarness(t)
	fields := object{
		"entry": "plugin.py", "events": []string{"before_run"}, "slots": []string{"session"},
		"models": []object{{"id": "a/b"}}, "skills": []object{{"name": "plan", "description": "Plans"}},
	}
	h.refuses(h.put("p", fields, layout{"plugin.py": ""}, "t"),
		`the tool "t"`, `the event "before_run"`, `the model "a/b"`, `the skill "plan"`, `the slot "session"`)

	p := h.start(h.put("p", fields, layout{"plugin.py": "t = handle = chat = plan = session = can_handle = lambda ctx, args: 1"}, "t"))
	for _, name := range []string{"model/a/b", "skill/plan", "can_handle/plan", "slot/session"} {
		if p.Handlers[name] == nil {
			t.Errorf("no handler %s", name)
		}
	}
}
