package host_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

func TestASkillIsHeldToItsParametersWhoeverInvokesIt(t *testing.T) {
	s := start(t)
	s.add("kit", `"skills": [{"name": "plan", "parameters": {"type": "object", "required": ["goal"]}}]`, plugin.Plugin{Skills: funcs{"plan": s.noting("ran")}})
	_, err := s.NewTask(host.TaskOptions{}).Invoke(t.Context(), s.Offers("skill")[0], nil, host.InvokeOptions{})
	wantError(t, err, host.Invalid, "kit/plan", "goal")
	s.wantNotes()
}

func TestAPluginReachesASkillByTheRuleForTools(t *testing.T) {
	s := start(t)
	s.add("kit", `"skills": [{"name": "plan"}]`, plugin.Plugin{Skills: funcs{"plan": echo}})
	s.Provide("call_skill", func(ctx context.Context, from *host.Task, _ json.RawMessage) (json.RawMessage, error) {
		return from.Invoke(ctx, s.Offers("skill")[0], nil, host.InvokeOptions{})
	})
	code := plugin.Plugin{Tools: funcs{"run": uses(func(ctx context.Context, c plugin.Call, _ object) (any, error) {
		return c.CallSkill(ctx, "kit/plan", nil)
	})}}
	s.add("stranger", `"tools": [{"name": "run"}]`, code)
	s.add("fits", `"tools": [{"name": "run"}], "optional_dependencies": {"kit": "^1.0.0"}`, code)
	s.add("newer", `"tools": [{"name": "run"}], "optional_dependencies": {"kit": "^2.0.0"}`, code)
	s.wantFailure("stranger/run", nil, host.Denied, "may not call the skill kit/plan")
	s.wantResult("fits/run", nil, `{}`)
	s.wantFailure("newer/run", nil, host.NotFound, "version 1.0.0 is loaded")
}

func TestAPluginIsDeniedAnOfferOutsideItsDependenciesBeforeItIsLookedUp(t *testing.T) {
	s := start(t)
	s.Provide("call_skill", func(ctx context.Context, from *host.Task, _ json.RawMessage) (json.RawMessage, error) {
		return from.Invoke(ctx, host.Offer{Plugin: "kit", Kind: "skill", Name: "absent"}, nil, host.InvokeOptions{})
	})
	s.add("stranger", `"tools": [{"name": "run"}]`, plugin.Plugin{Tools: funcs{"run": uses(func(ctx context.Context, c plugin.Call, _ object) (any, error) {
		return c.CallSkill(ctx, "kit/absent", nil)
	})}})
	s.wantFailure("stranger/run", nil, host.Denied, "may not call the skill kit/absent")
}

func TestNoHookSeesASlotAndAllowDoesNotLimitIt(t *testing.T) {
	s := start(t)
	s.add("parser", `"slots": ["response_parser"]`, plugin.Plugin{Slots: funcs{"response_parser": echo}})
	const everyKind = `"kinds": ["tool", "skill", "prompt", "resource"]`
	s.hook("before", `"name": "pre_tool_call", `+everyKind, s.noting("before"))
	s.hook("done", `"name": "on_tool_done", `+everyKind, s.noting("done"))
	task := s.NewTask(host.TaskOptions{Allow: func(string) bool { return false }})
	result, err := task.Invoke(t.Context(), s.Offers("slot")[0], []int{1}, host.InvokeOptions{})
	must(t, err)
	equal(t, string(result), `[1]`)
	s.wantNotes()
}
