package state

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/testdata/peers"
)

func serverCode(t *testing.T) string {
	rig.Need(t, "python3")
	code, err := os.ReadFile("testdata/server.py")
	must(t, err)
	return string(code)
}

// ask runs Python in testdata/server.py.
func ask(h *rig.Host, tool, code string) string {
	var result struct{ Content []struct{ Text string } }
	h.Call(tool, M{"code": code}).Result(&result)
	return result.Content[0].Text
}

func TestMemoryServerKeepsItsGraph(t *testing.T) {
	t.Parallel()
	const (
		scope  = "@modelcontextprotocol/"
		server = "node_modules/" + scope + "server-memory/"
	)
	h, modules := rig.New(t), peers.Modules(t)
	// The server is installed in the folder. To keep that small, what it depends on is linked.
	must(t, os.CopyFS(h.Path("plugins/memory/"+server), os.DirFS(filepath.Join(modules, scope+"server-memory"))))
	for _, dependency := range []string{scope + "sdk", "zod"} {
		must(t, os.Symlink(filepath.Join(modules, dependency), h.Path("plugins/memory/node_modules/"+dependency)))
	}
	h.Write("plugins/memory/manifest.json", encode(M{
		"name": "memory", "version": "1.0.0", "timeout": "2m", "mcp": M{"command": "node", "args": []string{server + "dist/index.js"}},
	}))
	h.Start()
	var known []string
	after := func(event string) {
		t.Helper()
		h.Serving("memory", "1.0.0")
		h.Call("memory/create_entities", M{"entities": []M{{"name": event, "entityType": "event", "observations": []string{}}}}).OK()
		known = append(known, event)
		rig.Contains(t, h.Call("memory/read_graph", nil).String(), known...)
	}
	after("the first start")
	rig.Equal(t, "what it has written", fmt.Sprint(statusOf(h, "memory").Written), "["+server+"dist/memory.jsonl]")
	h.CLI("reload", "memory")
	after("a reload")
	h.Edit("plugins/memory/"+server+"dist/index.js", "Read the entire knowledge graph", "Read it all")
	h.CLI("reload", "memory")
	after("an upgrade")
	rig.Contains(t, h.Do("GET", "/v1/tools", nil).String(), "Read it all")
	h.CLI("rollback", "memory")
	after("a rollback")
	rig.Contains(t, h.Do("GET", "/v1/tools", nil).String(), "Read the entire knowledge graph")
	h.Restart()
	after("a restart")
	h.Kill()
	h.Start()
	after("a kill")
}

func TestServerThatSavesOnlyAtItsExit(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	code := "import os\nnotes = [open('notes').read() if os.path.exists('notes') else '']\n" +
		serverCode(t) + "open('notes', 'w').write(''.join(notes))\n"
	ship(t, h, "s", files{"server.py": code, "manifest.json": encode(M{
		"name": "s", "version": "1.0.0", "mcp": M{"command": "python3", "args": []string{"server.py"}},
	})})
	h.Start()
	const notes = "import __main__; notes = __main__.notes; "
	ask(h, "s/do", notes+`notes.append("kept")`)
	h.CLI("reload", "s")
	h.Until("the next process has the notes", func() bool { return ask(h, "s/do", notes+`result = "".join(notes)`) == "kept" })
}

func TestServersOfOneFolderShareTheirWrites(t *testing.T) {
	t.Parallel()
	const schemas = "https://agent-plugins.org/schemas/1.0.0/"
	h, server := rig.New(t), M{"type": "stdio", "command": "python3", "args": []string{"${PLUGIN_ROOT}/server.py"}}
	kit := func(version string) files {
		return files{
			"server.py":   serverCode(t),
			"plugin.json": encode(M{"$schema": schemas + "plugin.schema.json", "name": "kit", "version": version}),
			"mcp.json":    encode(M{"$schema": schemas + "mcp.schema.json", "mcpServers": M{"one": server, "two": server}}),
		}
	}
	ship(t, h, "kit", kit("1.0.0"))
	h.Start()
	ask(h, "kit/one_do", `open("log", "a").write("1")`)
	ask(h, "kit/two_do", `open("log", "a").write("2")`)
	ship(t, h, "kit", kit("2.0.0"))
	h.Serving("kit", "2.0.0")
	rig.Equal(t, "the log", ask(h, "kit/one_do", `result = open("log").read()`), "12")
}
