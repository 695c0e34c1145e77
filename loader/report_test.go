package loader_test

import (
	"os"
	"strings"
	"testing"

	"github.com/plughost/plughost/inspect"
)

func TestNotRestored(t *testing.T) {
	h := newHarness(t)
	own := h.path("plugins/a")
	server := func(command string, args ...string) object {
		return object{"mcp": object{"command": command, "args": append([]string{}, args...)}}
	}
	python := object{"entry": "plugin.py"}
	const site = "venv/lib/python3.12/site-packages/"
	for name, c := range map[string]struct {
		fields object
		files  layout
		want   string // "" if all is restored
	}{
		"its own script":       {server("node", own+"/index.js", "/srv/notes"), nil, ""},
		"a script elsewhere":   {server("node", "/srv/app/index.js"), nil, `It runs code from "/srv/app/index.js"`},
		"a neighbour":          {server("node", own+"-old/index.js"), nil, "a-old/index.js"},
		"a program elsewhere":  {server("mcp-server-git"), nil, `The program "mcp-server-git"`},
		"another environment":  {server("/srv/venv/bin/python", "plugin.py"), nil, `"/srv/venv/bin/python", whose packages`},
		"a module elsewhere":   {server("python3", "-m", "mysrv.cli"), nil, `The Python module "mysrv.cli"`},
		"its own module":       {server("python3", "-m", "mysrv"), layout{"mysrv/__main__.py": ""}, ""},
		"a cwd elsewhere":      {object{"mcp": object{"command": "node", "cwd": "/srv/app"}}, nil, `It runs in "/srv/app"`},
		"npx":                  {server("npx", "-y", "@scope/server"), nil, `npx fetches "@scope/server"`},
		"npx of the latest":    {server("npx", "server@latest"), nil, `"server@latest"`},
		"npx of one version":   {server("npx", "-y", "@scope/server@1.2.3"), nil, "npx chooses the package's dependencies"},
		"npx of its own":       {server("npx", "server"), layout{"node_modules/server/index.js": ""}, ""},
		"uvx":                  {server("uvx", "--python", "3.12", "--from", "server>=1", "serve"), nil, `uvx fetches "server>=1"`},
		"uvx of one version":   {server("uvx", "server==1.2"), nil, "uvx chooses the package's dependencies"},
		"uv in a project":      {server("uv", "--directory", "/srv/app", "run", "serve"), layout{"uv.lock": ""}, `"/srv/app"`},
		"docker":               {server("docker", "run", "-i", "--rm", "-e", "KEY=secret", "mcp/git"), nil, `docker fetches "mcp/git"`},
		"a remote server":      {object{"mcp": object{"url": "https://example.com/secret"}}, nil, `runs at "example.com"`},
		"an ignored file":      {object{"entry": "plugin.py", "ignore": []string{"models"}, "env": object{"MODEL": own + "/models/x"}}, nil, "The variable MODEL"},
		"a link out":           {python, layout{"node_modules/lib": "-> ../../lib"}, `The link "node_modules/lib"`},
		"a venv's interpreter": {python, layout{"venv/bin/python3": "-> /usr/bin/python3"}, ""},
		"its own editable":     {python, layout{site + "a.egg-link": own + "/src\n../", site + "easy-install.pth": own + "/src\n"}, ""},
		"an editable out":      {python, layout{site + "__editable___b_finder.py": "MAPPING = {'b': '/srv/b/b'}"}, `from "/srv/b/b"`},
		"system packages":      {python, layout{"requirements.txt": "requests"}, "the system's Python"},
		"a path in the code":   {python, layout{"lib.py": `open("` + own + `/rules")`}, `"lib.py" names the plugin's folder`},
		"a Go replacement":     {python, layout{"go.mod": "replace a => ./a\n// replace c => ../c\nreplace b => ../b"}, `with "../b"`},
	} {
		noError(t, os.RemoveAll(own))
		layout{"plugin.py": ""}.writeTo(t, own)
		spec, err := h.prepare(h.put("a", c.fields, c.files))
		noError(t, err)
		status := inspect.Status{Name: "a", Dir: own, Digest: spec.Digest, Pinned: true}
		h.Report(&status, nil)
		got := status.NotRestored
		if len(got) != min(1, len(c.want)) || c.want != "" && (!strings.Contains(got[0], c.want) || strings.Contains(got[0], "secret")) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestGoIsBuiltFromTheStoredVersion(t *testing.T) {
	needProgram(t, "go")
	h := newHarness(t)
	own := h.path("plugins/a")
	spec, err := h.prepare(h.put("a", object{"entry": "main.go"}, layout{
		"go.mod":     "module a\ngo 1.24\nrequire lib v0.0.0\nreplace lib => " + own + "/lib\n",
		"lib/go.mod": "module lib\n",
		"lib/lib.go": "package lib\nconst V = 1\n",
		"main.go": `package main
import ("context"; "lib"; "github.com/plughost/plughost/sdk/plugin")
func main() {
	version := plugin.Typed(func(context.Context, plugin.Call, struct{}) (*int, error) { v := lib.V; return &v, nil })
	plugin.Serve(plugin.Plugin{Tools: map[string]plugin.Func{"version": version}})
}`,
	}, "version"))
	noError(t, err)
	layout{"lib/lib.go": "package lib\nconst V = 2\n"}.writeTo(t, own)
	instance, err := h.Start(t.Context(), spec)
	noError(t, err)
	defer instance.Close()
	if got := mustCall(t, instance, "version", object{}); got != "1" || len(h.Copies.Written("a")) > 0 {
		t.Errorf("version %s runs, and has written %q", got, h.Copies.Written("a"))
	}
}
