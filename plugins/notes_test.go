package plugins_test

import (
	"os"
	"strings"
	"testing"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/host"
)

func TestNotes(t *testing.T) {
	f := start(t, "notes")
	dir, outside := t.TempDir(), t.TempDir()
	write(t, dir+"/garden/Beds.MD", "\ufeffTomatoes need water\r\ndaily.\r\n\r\n\r\nThe greenhouse key is blue.\r\n")
	write(t, dir+"/house.txt", "Read the water meter.")
	write(t, dir+"/.trash/old.md", "tomato")
	write(t, dir+"/code.py", "tomato")
	write(t, outside+"/a.md", "tomato")
	must(t, os.Symlink(outside+"/a.md", dir+"/link.md"))
	f.configure("notes", object{"folder": dir})

	a, err := agent.New(f.Host, agent.Settings{})
	must(t, err)
	output, err := f.run(a, request{Input: `What do my notes say about "watering" a tomato*?`})
	must(t, err)
	same(t, output, `{"matches": [
		{"file": "garden/Beds.MD", "line": 1, "text": "Tomatoes need water\ndaily."},
		{"file": "house.txt", "line": 1, "text": "Read the water meter."}]}`)

	f.fails("notes/search", `{"query": "green"}`, host.ToolError, "no note")
	output, err = f.run(a, request{Input: "notes on green"})
	must(t, err)
	same(t, output, `{"matches": [{"file": "garden/Beds.MD", "line": 5, "text": "The greenhouse key is blue."}]}`)

	_, err = a.CallSkill(t.Context(), f.NewTask(host.TaskOptions{}), "find_notes", object{"query": "zebra"})
	mentions(t, err, "matches")

	write(t, dir+"/large.txt", strings.Repeat("x", 20<<20))
	f.fails("notes/grep", `{"query": "x"}`, host.ToolError, "over 20 MB")
	must(t, os.RemoveAll(dir))
	f.fails("notes/grep", `{"query": "x"}`, host.ToolError, "is not a folder")
}
