package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestLockFiles(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		ecosystem
		lock    string
		command []string
		// subtle is a change that only the installer can find.
		subtle string
	}{
		{withUV, "uv.lock", []string{"sh", "-c", "cd draft && uv lock"}, "[project]\nname = 'a'\nversion = '0'\ndependencies = ['dep>=1']\n"},
		{withNPM, "package-lock.json", []string{"sh", "-c", "cd draft && npm install --package-lock-only"}, `{"dependencies": {"dep": "1.0.0"}, "devDependencies": {"base": "2.0.0"}}`},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			e, r := test.ecosystem, newRegistry(t)
			e.asks = strings.NewReplacer(", 'plughost'", "", `, "plughost": "file:../../nowhere"`, "").Replace(e.asks)
			h := e.host(t, r)
			h.Write("draft/"+e.file, fmt.Sprintf(e.asks, "1.0.0"))
			if made := h.Exec(test.command[0], test.command[1:]...); made.Exit != 0 {
				t.Fatal(made.Text())
			}
			lock := strings.ReplaceAll(h.Read("draft/"+test.lock), "ci:"+registryPassword+"@", "")
			// A lock that was made with PyPI is installed from the host's index.
			lock = strings.ReplaceAll(lock, `registry = "`+r.URL+`/simple"`, `registry = "https://pypi.org/simple"`)
			publishBase(r, "2.0.0")
			e.put(h, "a", "1.0.0", "1.0.0", nil, map[string]string{test.lock: lock})
			h.Start()
			tells(t, h, "a", "1.0.0 1.0.0 1.0.0")

			e.put(h, "a", "2.0.0", "2.0.0", nil, map[string]string{test.lock: lock})
			h.Refused("a", test.lock+": is stale", "dep")
			rig.Contains(t, h.CLIFails("check"), test.lock+": is stale")
			e.put(h, "a", "3.0.0", "", nil, map[string]string{test.lock: lock, e.file: test.subtle})
			h.Refused("a", test.lock+" is stale")
			tells(t, h, "a", "1.0.0 1.0.0 1.0.0")
		})
	}
}

func TestOwnPackagesThatFallShortHoldAnEditBack(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	install := func(version string) {
		h.Write("plugins/a/node_modules/dep/package.json", fmt.Sprintf(`{"version": %q}`, version))
		h.Write("plugins/a/node_modules/dep/index.js", fmt.Sprintf("module.exports = %q", version))
		h.Write("plugins/a/node_modules/.package-lock.json", "{}")
	}
	withNPM.put(h, "a", "1.0.0", "^1.1.0", nil, nil)
	install("1.0.0")
	h.Start()
	tells(t, h, "a", "1.0.0 1.0.0")
	rig.Contains(t, h.CLI("show", "a"), `package.json asks for "dep ^1.1.0", and it has "1.0.0"`)
	rig.Contains(t, h.CLI("check"), "node_modules is out of date")

	h.Edit("plugins/a/package.json", "^1.1.0", "^2.0.0")
	h.Edit("plugins/a/plugin.mjs", "1.0.0", "2.0.0")
	h.Edit("plugins/a/manifest.json", "1.0.0", "2.0.0")
	h.Refused("a", `asks for "dep ^2.0.0", and it has "1.0.0"`, "npm install")
	tells(t, h, "a", "1.0.0 1.0.0")
	install("2.0.0")
	rig.Equal(t, "the stack", strings.Join(h.Serving("a", "2.0.0").Stack(), " "), "1.0.0")
	tells(t, h, "a", "2.0.0 2.0.0")
	h.CLI("rollback", "a")
	tells(t, h, "a", "1.0.0 1.0.0")
}

func TestCommandFindsThePackagesPrograms(t *testing.T) {
	t.Parallel()
	h := withUV.host(t, newRegistry(t))
	server, err := os.ReadFile("state/testdata/server.py")
	if err != nil {
		t.Fatal(err)
	}
	commands := map[string][]string{"script": {"dep-server"}, "python": {"python3", "server.py"}, "uv": {"uv", "run", "dep-server"}}
	for name, command := range commands {
		m, _ := json.Marshal(rig.M{"name": name, "version": "1.0.0", "mcp": rig.M{"command": command[0], "args": command[1:]}})
		h.PutFiles(name, map[string]string{"manifest.json": string(m), "server.py": string(server), withUV.file: fmt.Sprintf(withUV.asks, "1.0.0")})
	}
	h.Start()
	for name := range commands {
		rig.Contains(t, h.Call(name+"/do", rig.M{"code": "import dep; result = dep.__file__"}).String(), "/work/"+name+"/1/files/.venv/")
		rig.Lacks(t, h.CLI("show", name), "Written")
	}
}

func TestPackagesOnTheDisk(t *testing.T) {
	t.Parallel()
	r := rig.NewRegistry(t, "")
	h := withUV.host(t, r)
	wheel := func(version string) (file, content string) {
		file, bytes := rig.Wheel("dep", "1", map[string]string{"dep.py": fmt.Sprintf("V = %q", version)})
		return file, string(bytes)
	}
	file, outside := wheel("outside")
	h.Write("wheels/"+file, outside)
	h.Write("common.txt", "--find-links wheels\ndep\n")
	h.Write("lib/package.json", `{"name": "dep", "version": "1.0.0"}`)
	h.Write("lib/index.js", "module.exports = 'outside'")
	inside := func(version, dep string) {
		_, content := wheel(dep)
		withPip.put(h, "inside", version, "", nil, map[string]string{"requirements.txt": "-r deps/all.txt", "deps/all.txt": "./deps/" + file, "deps/" + file: content})
	}
	inside("1.0.0", "first")
	withPip.put(h, "outside", "1.0.0", "", nil, map[string]string{"requirements.txt": "../../wheels/" + file})
	withPip.put(h, "confined", "1.0.0", "", rig.M{"permissions": rig.M{}}, map[string]string{"requirements.txt": "-r ../../common.txt"})
	withNPM.put(h, "linked", "1.0.0", "file:../../lib", nil, nil)
	withNPM.put(h, "member", "1.0.0", "", nil, map[string]string{
		"package.json": `{"workspaces": ["libs/*"]}`, "libs/dep/package.json": h.Read("lib/package.json"), "libs/dep/index.js": "module.exports = 'first'",
	})
	h.Set("sandbox.allow_unenforced", true)
	h.Start()
	for name, want := range map[string]string{"inside": "first", "outside": "outside", "linked": "outside", "member": "first"} {
		tells(t, h, name, "1.0.0 "+want)
	}
	rig.Contains(t, h.Status("confined").Error, "common.txt", "outside the folder of a confined plugin")

	inside("2.0.0", "second")
	h.Edit("plugins/member/libs/dep/index.js", "first", "second")
	h.Serving("inside", "2.0.0")
	tells(t, h, "inside", "2.0.0 second")
	h.Until("the workspace's edit serves", func() bool { return strings.Contains(h.Call("member/tell", nil).String(), "second") })
}
