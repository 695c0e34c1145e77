package source

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/plughost/plughost/manifest"
)

func TestGuardsOfABrokenManifest(t *testing.T) {
	const all = "pre_tool_call[] "
	for members, want := range map[string]string{
		`"events": [{"name": "pre_tool_call", "tools": ["fs/*"], "guard": true}], "oops": 1`:                           "pre_tool_call[fs/*] ",
		`"events": [{"name": "post_tool_call", "guard": true}] "lost": "comma"`:                                        "post_tool_call[] ",
		`"events": [{"name": "e", "tools": ["a/*"], "guard": true}, {"name": "e", "tools": ["b/*"], "guard": true}]`:   "e[] ",
		`"events": [{"name": "post_tool_call", "tools": "fs/*", "guard": true}]`:                                       all + "post_tool_call[] ",
		`"events": [{"name": "pre_tool_call", "tools": ["{a,b}/*"], "guard": true}]`:                                   all,
		`"events": [{"name": "pre_tool_call", "guard": "yes"}]`:                                                        all,
		`"events": [{"name": "pre_tool_call", "guard" true}]`:                                                          all,
		`"events": [{"name": "pre_tool_call", "Guard": True}]`:                                                         all,
		`"events": [{name: 'pre_tool_call', guard: true}]`:                                                             all,
		`"events": [{“name”: “pre_tool_call”, “guard”: true}]`:                                                         all,
		`"evnts": [{"name": "pre_tool_call", "guarded": true}]`:                                                        all,
		`"events": ["pre_tool_call"], "guard": true`:                                                                   all,
		`"events": [{"name": "pre_tool_call", "guard": tr`:                                                             all,
		`"events": [{"name": "pre_tool_call", "guard": false}], "oops": 1`:                                             "",
		`"description": "Guard: a guard", "dependencies": {"guard": "^1.0"}, "category": "guard" "x": 1`:               "",
		`"events": [ /* {"name": "pre_tool_call", "guard": true} */ ], "config_schema": {"guard": {}, "card": true} x`: "",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, manifest.FileName), []byte("\ufeff{\r\n"+`"name": "p", `+members+"}"), 0o600); err != nil {
			t.Fatal(err)
		}
		got := ""
		if guards := ReadGuards(dir, "folder"); guards != nil {
			for _, event := range guards.Events {
				got += fmt.Sprint(event.Name, event.Tools, " ")
			}
		}
		if got != want {
			t.Errorf("%s\ngot %q, want %q", members, got, want)
		}
	}
}
