package mcpclient

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestClientIsToldOfChangesAndOnlyOfThose(t *testing.T) {
	eachRevision(t, func(t *testing.T, revision string) {
		probe := rig.Plugin{Name: "a", Stateful: true}
		h := rig.New(t, probe)
		h.Set("reload.probation", "0s")
		putServer(h, "q", quirky(t), nil)
		h.Start()
		c := connect(t, h, way{revision: revision})

		h.Upgrade(probe, "2.0.0")
		h.CLI("rollback", "a")
		h.CLI("reload", "q")
		c.fails("q__exit", nil, "plugin fault")
		c.call("q__about", nil)
		rig.Equal(t, "changes of tools", c.toolChanges(h), 0)

		c.call("q__list_tools", M{"tools": []M{{"name": "fresh"}}})
		h.Until("the client hears of the new tool", func() bool { return c.seen().Changes.Tools == 1 })
		rig.Equal(t, "new tools", c.tools("q__fres"), []string{"q__fresh"})
		c.call("q__fresh", nil)
		rig.Equal(t, "changes of prompts", c.seen().Changes.Prompts, 1) // that of toolChanges
		rig.Equal(t, "changes of resources", c.seen().Changes.Resources, 0)

		// From here on the client's list is stale.
		c.call("q__list_tools", M{"tools": []M{}})
		h.Until("the client hears of its removal", func() bool { return c.seen().Changes.Tools == 2 })
		c.fails("q__fresh", nil, `unknown tool "q/fresh"`, "list them again")
		h.CLI("disable", "q")
		c.fails("q__about", nil, `plugin "q" is disabled`)
		c.call("a__info", nil)
		h.Until("the client hears of all lists", func() bool { return c.seen().Changes.Prompts > 1 && c.seen().Changes.Resources > 0 })
		rig.Equal(t, "streams opened", c.seen().Streams, 1)
	})
}

func TestOddToolsAreListedAndCallable(t *testing.T) {
	eachRevision(t, func(t *testing.T, revision string) {
		long := strings.Repeat("x", 69)
		odd := []M{
			{"name": "a_b", "inputSchema": M{}},
			{"name": "a.b", "inputSchema": M{"properties": []M{}, "required": nil}, "title": nil},
			{"name": "a:b", "inputSchema": M{"properties": M{"any": true, "none": false}}},
			{"name": long + "1", "outputSchema": M{"type": "array"}}, {"name": long + "2"},
			{"name": "search", "inputSchema": M{"type": "object", "properties": M{"in": M{"type": "object", "x-mcp-header": "not legal"}}}},
		}
		h := rig.New(t)
		putServer(h, "one", quirky(t, odd...), nil)
		putServer(h, "two", quirky(t, M{"name": "search"}), nil)
		h.Start()
		c := connect(t, h, way{revision: revision})

		names := c.tools("")
		var reached []string
		for _, name := range names {
			rig.Equal(t, name+" is legal", regexp.MustCompile(`^[\w-]{1,64}$`).MatchString(name), true)
			if regexp.MustCompile(`__(a_b|xxx|search)`).MatchString(name) {
				reached = append(reached, c.call(name, nil).StructuredContent["tool"].(string))
			}
		}
		slices.Sort(reached)
		rig.Equal(t, "tools reached", reached, []string{"a.b", "a:b", "a_b", "search", "search", long + "1", long + "2"})
		c.do("callTool", tool("one__answer", M{"content": []M{}, "structuredContent": []int{1}}), nil)

		slices.Reverse(odd)
		putServer(h, "one", quirky(t, odd...), M{"version": "2.0.0"})
		h.Serving("one", "2.0.0")
		rig.Equal(t, "names after a reload", c.tools(""), names)
		rig.Equal(t, "changes", c.toolChanges(h), 0)
	})
}
