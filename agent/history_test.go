package agent_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/sdk/plugin"
	"github.com/plughost/plughost/testdata/modelserver"
)

func TestALongTurnIsShortenedAndTheHistoryStays(t *testing.T) {
	long, ok := strings.Repeat("é", 550_000), modelserver.Say("ok")
	image := M{"type": "image_url", "image_url": M{"url": "data:image/png;base64," + long}}
	for name, test := range map[string]struct {
		input any
		steps []modelserver.Step
		want  string
	}{
		"result":       {"two", []modelserver.Step{modelserver.Call(`kit__read {"size": 1100000}`), ok}, "xxx\\n[shortened]"},
		"many results": {"two", []modelserver.Step{modelserver.Call(slices.Repeat([]string{`kit__read {"size": 40000}`}, 30)...), ok}, "xxx\\n[shortened]"},
		"arguments":    {"two", []modelserver.Step{modelserver.Call(`kit__read {"size": 1, "text": "` + long + `"}`), ok}, `{\"shortened\":`},
		"question":     {long, []modelserver.Step{ok}, "éé\\n[shortened]"},
		"answer":       {"two", []modelserver.Step{modelserver.Say(long)}, "éé\\n[shortened]"},
		"image":        {[]M{{"type": "text", "text": "two"}, image}, []modelserver.Step{ok}, "an attachment was left out"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// Three long turns, so that the earlier ones must give way too.
			w := newWorld(t, slices.Concat([]modelserver.Step{ok}, slices.Repeat(test.steps, 3), []modelserver.Step{ok})...)
			w.add("kit", `"tools": [{"name": "read"}]`, plugin.Plugin{Tools: funcs{"read": handler(func(args M) (any, error) {
				return strings.Repeat("x", int(args["size"].(float64))), nil
			})}})
			for _, input := range []any{"one", test.input, test.input, test.input, "last"} {
				w.run(agent.Request{Input: input, Session: "a"})
			}

			request := w.lastRequest()
			w.equal(fmt.Sprint(request.Contents("user")[0], len(request.Contents("user"))), "one5")
			sent, err := json.Marshal(request.Messages)
			w.must(err)
			if text := string(sent); len(text) > 1<<20+1000 || !strings.Contains(text, test.want) || strings.ContainsRune(text, utf8.RuneError) {
				t.Errorf("the history has %d bytes, and should have %s", len(text), test.want)
			}
		})
	}
}

func TestAFailedLoadSavesNothing(t *testing.T) {
	w := newWorld(t, modelserver.Repeat)
	loads := 0
	w.fill("session", func(args M) (any, error) {
		w.note(args["action"].(string))
		if loads++; loads == 2 {
			return nil, plugin.ToolError("the disk is away")
		}
		return nil, nil
	})
	w.hook("rescue", "on_error", returns(nil, plugin.Answer("sorry")))
	w.equal(w.run(agent.Request{Session: "a"}), "sorry")
	w.equal(w.noted(), "load load")
}
