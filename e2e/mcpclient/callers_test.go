package mcpclient

import (
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestACallersListCoversPromptsAndResources(t *testing.T) {
	eachRevision(t, func(t *testing.T, revision string) {
		h := rig.New(t)
		putServer(h, "notes", append(quirky(t, M{"name": "change", "inputSchema": M{"type": "object"}}), "subscribable"), nil)
		allow := func(tools ...string) { h.Set("callers.default", M{"tools": tools}) }
		allow("notes/answer")
		h.Start()
		c := connect(t, h, way{revision: revision})
		rig.Equal(t, "the tools", c.tools(""), []string{"notes__answer"})
		for _, list := range []string{"listPrompts", "listResources", "listResourceTemplates"} {
			rig.Lacks(t, c.do(list, nil, nil), "note:", "greet")
		}
		c.call("notes__answer", M{"content": []M{{"type": "resource_link", "uri": "linked://a", "name": "a"}}})
		requests := []struct {
			method string
			params M
		}{
			{"getPrompt", M{"name": "notes__greet", "arguments": M{"who": "Ann"}}}, {"getPrompt", M{"name": "greet", "arguments": M{"who": "Ann"}}},
			{"readResource", M{"uri": "note://a/b"}}, {"readResource", M{"uri": "note://7"}}, {"readResource", M{"uri": "linked://a"}},
			{"complete", M{"ref": M{"type": "ref/prompt", "name": "notes__greet"}, "argument": M{"name": "who", "value": ""}}},
		}
		for _, r := range requests {
			if o := c.begin(r.method, r.params)(); o.Error == "" {
				t.Errorf("%s %v: got %s", r.method, r.params, o.Result)
			}
		}

		allow("notes/answer", "notes/greet", "notes/resource")
		h.Until("the client hears of both", func() bool { return c.seen().Changes.Prompts > 0 && c.seen().Changes.Resources > 0 })
		rig.Equal(t, "changes of the tools", c.seen().Changes.Tools, 0)
		for _, r := range requests {
			c.do(r.method, r.params, nil)
		}

		// A subscription is silent while the list does not cover it.
		c.do("subscribe", "note://a/b", nil)
		for _, list := range [][]string{{"notes/answer"}, {"notes/*"}} {
			allow(list...)
			h.Until("the list applies", func() bool {
				return strings.Contains(c.do("listResources", nil, nil), "note:") == (list[0] == "notes/*")
			})
			h.Call("notes/change", nil).OK()
		}
		h.Until("the client hears of a change", func() bool { return len(c.seen().Updates) > 0 })
		rig.Equal(t, "the changes that it heard of", len(c.seen().Updates), 1)
	})
}
