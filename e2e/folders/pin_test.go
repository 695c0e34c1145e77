package folders

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestImportPinsWhatItCan(t *testing.T) {
	t.Parallel()
	r, private, h := rig.NewRegistry(t, ""), rig.NewRegistry(t, ""), rig.New(t)
	h.UseRegistry(r)
	h.UseUV()
	publishPython(t, private, "1.0")
	publishDep(private, "1")
	publishDep(private, "2")
	library := newRepository(t, h, "library")
	commit := library.commit(".", map[string]string{"pyproject.toml": "[project]\nname = 'from-git'\nversion = '1'\n"})
	h.Write("client.json", encode(M{"mcpServers": M{
		"own-index": M{"command": "cmd", "args": []string{"/c", "uvx", "--with", "dep<2", "tiny-server@latest", "chatty"}, "env": M{"UV_INDEX_URL": private.URL + "/simple"}},
		"git":       M{"command": "pipx", "args": []string{"run", "--spec", "git+" + library.url() + "@main", "serve"}},
		"missing":   M{"command": "uvx", "args": []string{"missing"}},
		"odd":       M{"command": "npx", "args": []string{"--node-options=--inspect", "server"}},
		"password":  M{"command": "uvx", "args": []string{"--index-url", strings.Replace(private.URL, "://", "://me:"+secret+"@", 1), "tiny-server"}},
		"variable":  M{"command": "uvx", "args": []string{"--index-url", private.URL + "/${SOME_KEY}", "tiny-server"}},
	}}))
	h.Env = append(h.Env, "SOME_KEY="+secret)
	private.Before(func(_ http.ResponseWriter, request *http.Request) bool {
		rig.Lacks(t, request.URL.Path, secret)
		return false
	})
	shown := h.CLI("import", "client.json")
	rig.Contains(t, shown, "pinned to tiny-server 1.0", "pinned to from-git "+commit[:12], "missing was not found", "it has --node-options", "comes with a password", "which may be a secret")
	rig.Equal(t, "the password is shown", strings.Contains(shown, secret), false)
	rig.Contains(t, folderText(t, h, "git"), "@"+commit, `"command": "serve"`)
	rig.Equal(t, "the files of one that floats", entries(t, h.Path("plugins/odd")), []string{"manifest.json"})
	rig.Equal(t, "the servers that check marks", strings.Count(h.CLI("check"), "its version floats"), 4)

	h.Set("plugins.disabled", []string{"git", "missing", "odd", "password", "variable"})
	h.Start()
	h.Serving("own-index", "1.0.0")
	rig.Equal(t, "the arguments", ask(h, "own-index/about", nil).Args, []string{"chatty"})
}

// notebook is a server that keeps its data beside its code.
const notebook = `#!/usr/bin/env node
const fs = require("fs"), file = __dirname + "/notes.txt";
require("readline").createInterface({input: process.stdin}).on("line", (line) => {
  const {id, method, params} = JSON.parse(line);
  if (method === "tools/call") fs.appendFileSync(file, require("./package.json").version + ";");
  const result = {
    "initialize": () => ({protocolVersion: "2025-11-25", capabilities: {tools: {}}, serverInfo: {name: "notebook", version: "1"}}),
    "tools/list": () => ({tools: [{name: "note", inputSchema: {type: "object"}}]}),
    "tools/call": () => ({content: [], structuredContent: {text: fs.readFileSync(file, "utf8")}}),
  }[method]?.();
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, ...(result ? {result} : {error: {code: -32601, message: "no"}})}));
});
`

func TestUpdatePinsAServerAndLosesNoData(t *testing.T) {
	t.Parallel()
	rig.Need(t, "npx")
	r, h := rig.NewRegistry(t, ""), rig.New(t)
	h.UseRegistry(r)
	publish := func(version string) {
		r.NPM(M{"name": "notebook", "version": version, "bin": M{"write": "index.js"}}, map[string]string{"index.js": notebook})
	}
	publish("1.0.0")
	written := "\ufeff{\r\n\t\"name\": \"book\", \"version\": \"0.1.0\", // mine\r\n" +
		"\t\"mcp\": {\"command\": \"npx\", \"args\": [\"-y\", \"notebook@1.0.0\", \"first\", /* why */ \"second\"]},\r\n" +
		"\t\"env\": {\"npm_config_registry\": \"" + r.URL + "/npm/\", \"npm_config_update_notifier\": \"false\", \"npm_config_audit\": \"false\"},\r\n}\r\n"
	h.Write("plugins/book/manifest.json", written)
	h.Start()
	rig.Contains(t, h.CLI("list"), "its version floats", "plughost update book")
	rig.Equal(t, "the notes under npx", ask(h, "book/note", nil).Text, "1.0.0;")

	cached, err := filepath.Glob(h.Path("home/.npm/_npx/*/node_modules/notebook/notes.txt"))
	must(t, err)
	h.Exec("touch", filepath.Join(cached[0], "../../.package-lock.json")) // as npx may at any start
	rig.Contains(t, h.CLIFails("update", "book"), "would not find:\n  "+cached[0]+"\n  copy", "--force")
	rig.Equal(t, "the manifest", h.Read("plugins/book/manifest.json"), written)
	h.Write("client.json", `{"again": {"command": "npx", "args": ["notebook"]}}`)
	rig.Contains(t, h.CLI("import", "client.json", "--plugins", "stage"), "not pinned", cached[0])

	rig.Contains(t, h.CLI("update", "book", "--force"), "from a floating version to 1.0.0", "book 0.1.0 is active\n")
	rig.Equal(t, "the manifest", h.Read("plugins/book/manifest.json"), strings.NewReplacer(`"npx"`, `"write"`, `"-y", "notebook@1.0.0", `, "").Replace(written))
	_, err = os.Stat(cached[0])
	must(t, err)

	rig.Equal(t, "the notes once it is pinned", ask(h, "book/note", nil).Text, "1.0.0;")
	publish("2.0.0")
	h.CLI("update", "book", "--to", "2.0.0")
	rig.Equal(t, "the notes after an update", ask(h, "book/note", nil).Text, "1.0.0;2.0.0;")
}

func TestServersOfOtherFormatsArePinned(t *testing.T) {
	t.Parallel()
	r, h := rig.NewRegistry(t, ""), rig.New(t)
	h.UseRegistry(r)
	h.UseUV()
	publishPython(t, r, "1.0")
	publishDep(r, "1")
	const schemas = "https://agent-plugins.org/schemas/1.0.0/"
	h.Write("plugins/kit/plugin.json", encode(M{"$schema": schemas + "plugin.schema.json", "name": "kit"}))
	h.Write("plugins/kit/mcp.json", encode(M{"$schema": schemas + "mcp.schema.json", "mcpServers": M{
		"kit": M{"type": "stdio", "command": "uvx", "args": []string{"--from", "tiny-server", "tiny", "chatty"}},
	}}))
	rig.Contains(t, h.CLI("check"), "its version floats: uvx may fetch other code for tiny-server")
	h.Exec("env", "uvx", "--from", "tiny-server", "python", "-c", "import dep; open(dep.__file__ + '.db', 'w')")
	rig.Contains(t, h.CLIFails("update", "kit"), "would not find:\n  "+h.Path("home/.cache/uv"), "site-packages/dep.py.db\n  copy")
	h.CLI("update", "kit", "--force")

	repo := newRepository(t, h, "repo")
	repo.commit(".", map[string]string{".claude-plugin/plugin.json": `{"name": "theirs"}`, ".mcp.json": `{"db": {"command": "uvx", "args": ["tiny-server"]}}`})
	h.CLI("add", repo.url(), "--name", "ours", "--with", "dep<2")
	publishDep(r, "2")
	rig.Contains(t, h.CLI("update", "ours"), "nothing new")
	rig.Equal(t, "a server floats", strings.Contains(h.CLI("check"), "floats"), false)
	h.Start()
	rig.Equal(t, "the arguments", ask(h, "kit/about", nil).Args, []string{"chatty"})
	h.Call("ours/db_about", nil).OK()
}
