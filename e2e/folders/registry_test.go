package folders

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/testdata/peers"
)

// publishPython publishes the test server as "tiny-server", whose program is "tiny". It does not start with dep 2.
func publishPython(t *testing.T, r *rig.Registry, version string) {
	r.Python(rig.Wheel("tiny-server", version, map[string]string{
		"tiny_server.py":   "def main():\n    import dep, runpy\n    assert dep.MAJOR < 2, 'dep is too new'\n    runpy.run_module('tiny_code', run_name='__main__')\n",
		"tiny_code.py":     serverCode(t),
		"entry_points.txt": "[console_scripts]\ntiny = tiny_server:main\n",
	}, "Requires-Dist: dep"))
}

func publishDep(r *rig.Registry, major string) {
	r.Python(rig.Wheel("dep", major+".0", map[string]string{"dep.py": "MAJOR = " + major}))
}

// folderText returns all that a plugin's files hold.
func folderText(t *testing.T, h *rig.Host, plugin string) (text string) {
	for _, name := range entries(t, h.Path("plugins/"+plugin)) {
		text += h.Read(filepath.Join("plugins", plugin, name))
	}
	return text
}

func TestAPackageFromPyPIKeepsItsLimitsAndItsManifest(t *testing.T) {
	t.Parallel()
	r, h := rig.NewRegistry(t, secret), rig.New(t)
	h.UseRegistry(r)
	h.UseUV()
	h.Env = append(h.Env, "UV_DEFAULT_INDEX=") // pip's index then serves uv, as it does in the host
	publishPython(t, r, "1.0.post1")
	publishDep(r, "1")
	publishDep(r, "2")
	r.Python("unbuilt-1.0.tar.gz", rig.Tarball("unbuilt-1.0", map[string]string{"setup.py": "open('" + h.Path("ran") + "', 'w')"}))
	h.Start()

	shown := h.CLIFails("add", "pypi:unbuilt") + h.CLIFails("add", "pypi:dep") + h.CLIFails("add", "pypi:missing")
	rig.Contains(t, shown, "--build lets", "dep 2.0 has no program", "missing was not found")
	rig.Equal(t, "what the failures left", entries(t, h.Path("plugins")), nil)
	_, err := os.Stat(h.Path("ran"))
	rig.Equal(t, "a package's code has not run", os.IsNotExist(err), true)

	shown += h.CLI("add", "pypi:Tiny_Server==1.0.post1", "--", "--token", "another-secret", "${data_dir}")
	h.Await("tiny-server", "has failed", func(s rig.Status) bool { return strings.Contains(s.Error, "dep is too new") })
	rig.Contains(t, h.CLI("update", "tiny-server", "--with", "dep<2"), "dep 2.0 -> 1.0", "tiny-server 1.0.0 is active")
	rig.Equal(t, "the arguments", ask(h, "tiny-server/about", nil).Args, []string{"--token", "another-secret", h.Path(".plughost/data/tiny-server")})

	publishPython(t, r, "2.0")
	rig.Contains(t, h.CLI("update", "tiny-server"), "nothing new", "--to latest")
	h.Edit("plugins/tiny-server/manifest.json", `"timeout"`, `"env": {"KEY": "mine"}, // a comment`+"\n"+`"timeout"`)
	written := h.Read("plugins/tiny-server/manifest.json")
	rig.Contains(t, h.CLI("update", "tiny-server", "--to", "latest"), "from 1.0.post1 to 2.0", "tiny-server 2.0.0 is active")
	rig.Equal(t, "the manifest", h.Read("plugins/tiny-server/manifest.json"), strings.Replace(written, "1.0.0", "2.0.0", 1))
	rig.Contains(t, h.Read("plugins/tiny-server/requirements.txt"), "dep==1.0", "--hash=")

	h.Edit("plugins/tiny-server/requirements.txt", "# Written", "# Edited")
	rig.Contains(t, h.CLIFails("update", "tiny-server", "--without", "dep"), "local edits:\n  requirements.txt\n", "--with")
	rig.Equal(t, "a password is shown", strings.Contains(shown+folderText(t, h, "tiny-server"), secret), false)
	rig.Equal(t, "the token is in the manifest", strings.Contains(shown+written, "another-secret"), false)
}

func TestPipResolvesWhereUVIsAbsent(t *testing.T) {
	t.Parallel()
	r, h := rig.NewRegistry(t, secret), rig.New(t)
	h.UseRegistry(r)
	publishPython(t, r, "1.0")
	publishDep(r, "1")
	h.CLI("add", "pypi:tiny-server")
	rig.Contains(t, folderText(t, h, "tiny-server"), "\ndep==1.0\ntiny-server==1.0\n", `"command": "tiny"`)
}

func TestAPackageFromNPMRunsNoScript(t *testing.T) {
	t.Parallel()
	rig.Need(t, "npm")
	r, h := rig.NewRegistry(t, secret), rig.New(t)
	h.UseRegistry(r)
	r.NPM(M{"name": "native", "version": "1.0.0", "hasInstallScript": true, "scripts": M{"install": "touch " + h.Path("ran")}}, nil)
	r.NPM(M{"name": "@acme/mcp", "version": "1.0.0", "bin": M{"first": "a.js"}, "dependencies": M{"native": "*"}}, nil)
	shown := h.CLI("add", "npm:@acme/mcp") + folderText(t, h, "acme-mcp")
	rig.Contains(t, shown, "the install scripts of native are not run", `"command": "first"`, `"node_modules/native"`)
	rig.Equal(t, "a password or an address is kept", strings.Contains(shown, secret) || strings.Contains(shown, "127.0.0.1"), false)

	r.NPM(M{"name": "@acme/mcp", "version": "2.0.0", "bin": M{"second": "a.js", "third": "b.js"}}, nil)
	rig.Contains(t, h.CLIFails("update", "acme-mcp"), "several programs: second, third")
	rig.Contains(t, h.CLI("update", "acme-mcp", "--program", "third")+folderText(t, h, "acme-mcp"), "native 1.0.0 -> none", `"command": "third"`)
	rig.Equal(t, "the working folder has no sign of a script", entries(t, h.Dir), []string{"config.yaml", "home", "plugins", "scratch", "stage"})
}

func TestRealServersAreAddedAndServe(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	h.IsolateInstallers()
	h.UseUV()
	h.Env = append(h.Env, "npm_config_cache="+peers.NPMCache(t), "npm_config_offline=true", "PIP_NO_INDEX=1", "PIP_FIND_LINKS="+peers.Wheels(t))
	h.Start()
	h.CLI("add", "pypi:mcp-server-time", "--name", "time")
	command, output, _ := strings.Cut(strings.Split(readSource(t, "docs/adding.md"), "```")[1], "\nadded")
	rig.Equal(t, "the manual's example", h.CLI(strings.Fields(command)[3:]...), "added"+output)

	h.InState("time", "active")
	rig.Contains(t, h.Call("time/get_current_time", M{"timezone": "Europe/Oslo"}).Body, "day_of_week")
	h.Serving("server-memory", "2026.8.31")
	h.Call("server-memory/create_entities", M{"entities": []M{{"name": "Ada", "entityType": "person", "observations": []string{}}}}).OK()
	rig.Contains(t, h.CLI("show", "server-memory"), "dist/memory.jsonl")
}
