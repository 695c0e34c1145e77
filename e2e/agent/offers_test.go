package agent_test

import (
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/testdata/modelserver"
)

func TestAnInstructionSkillIsReadOnDemand(t *testing.T) {
	h, model := withModel(t, modelserver.Call(`haiku__haiku {}`), modelserver.Call(`haiku__haiku {"file": "references/seasons.md"}`), modelserver.Say("done"))
	h.Write("plugins/haiku/SKILL.md", "---\nname: haiku\ndescription: Write a haiku\n---\nCount the syllables.\n")
	h.Write("plugins/haiku/references/seasons.md", "Name a season.")
	h.Start()
	run(h, M{"input": "a poem, please"})

	requests := model.Requests()
	rig.Contains(t, requests[0].Body, "Write a haiku", `"file"`)
	rig.Equal(t, "messages before it is asked for", len(requests[0].Messages), 1)
	rig.Contains(t, requests[1].Last(), "Count the syllables.", "references/seasons.md")
	rig.Contains(t, requests[2].Last(), "Name a season.")
}

func TestAToolAddedAtLoadReadsAPresetThatAnotherPluginShares(t *testing.T) {
	h, _ := withModel(t, modelserver.CallThenRepeat(`reader__peek {}`))
	h.Put(
		rig.Plugin{Name: "owner", Config: `{"debug": true, "private": 1}`, Manifest: M{
			"shared_config": []string{"level"},
			"presets":       []M{{"when": M{"debug": true}, "then": M{"level": "loud"}}},
		}},
		rig.Plugin{Name: "reader", Needs: M{"owner": "*"}, Code: `
def on_load(ctx, state):
    ctx.add_tool("peek", lambda ctx, args: dict(ctx.shared_config("owner")))`},
	)
	h.Start()
	rig.Equal(t, "output", run(h, M{"input": "peek"}).Output, `{"level":"loud"}`)
}
