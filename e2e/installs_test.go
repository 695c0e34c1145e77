package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

const (
	registryPassword = "s3cret-Of-The-Registry"
	registryLogin    = "Y2k6czNjcmV0LU9mLVRoZS1SZWdpc3RyeQ==" // for Basic authentication
)

// An ecosystem is an installer, with a plugin whose tool tells which code and which packages run.
type ecosystem struct {
	name, entry, file, folder string
	code                      string // of the plugin, for its version
	asks                      string // the text of file, for a version of the package "dep"
}

var (
	withPip = ecosystem{"pip", "plugin.py", "requirements.txt", ".venv", "import dep\ndef tell(ctx, args): return '%s ' + dep.V\n", "dep==%s\n"}
	withUV  = ecosystem{"uv", "plugin.py", "pyproject.toml", ".venv", withPip.code, "[project]\nname = 'a'\nversion = '0'\ndependencies = ['dep==%s', 'plughost']\n"}
	withNPM = ecosystem{"npm", "plugin.mjs", "package.json", "node_modules",
		"import dep from 'dep';\nexport const tell = () => '%s ' + dep;\n", `{"dependencies": {"dep": "%s", "plughost": "file:../../nowhere"}}`}
)

// newRegistry has two versions of "dep", which needs any version of "base".
func newRegistry(t *testing.T) *rig.Registry {
	r := rig.NewRegistry(t, registryPassword)
	publishBase(r, "1.0.0")
	for _, version := range []string{"1.0.0", "2.0.0"} {
		r.Python(rig.Wheel("dep", version, map[string]string{
			"dep.py":           fmt.Sprintf("import base\nV = '%s ' + base.V\n", version),
			"dep_server.py":    "import runpy\ndef main(): runpy.run_path('server.py')\n",
			"entry_points.txt": "[console_scripts]\ndep-server = dep_server:main\n",
		}, "Requires-Dist: base"))
		r.NPM(rig.M{"name": "dep", "version": version, "dependencies": rig.M{"base": "*"}},
			map[string]string{"index.js": fmt.Sprintf("module.exports = '%s ' + require('base')", version)})
	}
	return r
}

func publishBase(r *rig.Registry, version string) {
	r.Python(rig.Wheel("base", version, map[string]string{"base.py": fmt.Sprintf("V = %q", version)}))
	r.NPM(rig.M{"name": "base", "version": version}, map[string]string{"index.js": fmt.Sprintf("module.exports = %q", version)})
}

func (e ecosystem) host(t *testing.T, r *rig.Registry) *rig.Host {
	h := rig.New(t)
	if h.UseRegistry(r); e.name == "uv" {
		h.UseUV()
	}
	return h
}

// put replaces a plugin's folder in one step. more holds further files, or takes the place of one.
func (e ecosystem) put(h *rig.Host, name, version, dep string, fields rig.M, more map[string]string) {
	m := rig.M{"name": name, "version": version, "entry": e.entry, "tools": []rig.M{{"name": "tell"}}}
	maps.Copy(m, fields)
	text, _ := json.Marshal(m)
	files := map[string]string{"manifest.json": string(text), e.entry: fmt.Sprintf(e.code, version), e.file: fmt.Sprintf(e.asks, dep)}
	maps.Copy(files, more)
	h.PutFiles(name, files)
}

func tells(t *testing.T, h *rig.Host, name, want string) {
	t.Helper()
	var got string
	h.Call(name+"/tell", nil).Result(&got)
	rig.Equal(t, "the code and packages of "+name, got, want)
}

func namesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func goOffline(r *rig.Registry) {
	r.Before(func(w http.ResponseWriter, _ *http.Request) bool { w.WriteHeader(http.StatusNotFound); return true })
}

// stall holds every request until the function that it returns is called.
func stall(t *testing.T, r *rig.Registry) (resume func()) {
	open := make(chan struct{})
	r.Before(func(_ http.ResponseWriter, request *http.Request) bool {
		select {
		case <-open:
		case <-request.Context().Done():
		}
		return false
	})
	resume = sync.OnceFunc(func() { close(open) })
	t.Cleanup(resume)
	return resume
}

// keepsSecret looks in all that the host has printed, shown and stored.
func keepsSecret(t *testing.T, h *rig.Host) {
	t.Helper()
	for _, form := range []string{registryPassword, registryLogin} {
		rig.Equal(t, "the files with the password", h.Exec("grep", "-rl", form, "host.log", "plugins", ".plughost", "--exclude-dir=tmp").Stdout, "")
		rig.Lacks(t, h.CLI("list", "--json")+h.CLI("journal"), form)
	}
}

func TestPackagesArePartOfTheVersion(t *testing.T) {
	t.Parallel()
	for _, e := range []ecosystem{withPip, withUV, withNPM} {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			r := newRegistry(t)
			h := e.host(t, r)
			e.put(h, "a", "1.0.0", "1.0.0", nil, nil)
			h.Start()
			tells(t, h, "a", "1.0.0 1.0.0 1.0.0")
			rig.Equal(t, "the author's files", len(namesIn(t, h.Path("plugins/a"))), 3)

			// Neither other code nor another plugin with the same requirements runs an installer.
			publishBase(r, "2.0.0")
			asked := r.Requests()
			e.put(h, "a", "1.1.0", "1.0.0", nil, map[string]string{e.file: "\ufeff" + strings.ReplaceAll(fmt.Sprintf(e.asks, "1.0.0")+"\n", "\n", "\r\n")})
			e.put(h, "b", "1.0.0", "1.0.0", nil, nil)
			h.Serving("a", "1.1.0")
			h.Serving("b", "1.0.0")
			tells(t, h, "a", "1.1.0 1.0.0 1.0.0")
			rig.Equal(t, "the requests", r.Requests(), asked)
			rig.Equal(t, "the stored environments", len(namesIn(t, h.Path(".plughost/packages"))), 1)
			if e.folder == ".venv" { // nor is it compiled for each version
				rig.Contains(t, h.Exec("find", ".plughost/packages", "-name", "dep.*.pyc").Stdout, "/cache/a/", "/cache/b/")
			}

			resume := stall(t, r)
			e.put(h, "a", "2.0.0", "2.0.0", nil, nil)
			h.Await("a", "installs", func(s rig.Status) bool { return strings.Contains(s.Progress, "packages with "+e.name) })
			rig.Contains(t, h.CLI("list"), "packages with "+e.name)
			tells(t, h, "a", "1.1.0 1.0.0 1.0.0")
			resume()
			h.Serving("a", "2.0.0")
			tells(t, h, "a", "2.0.0 2.0.0 2.0.0")

			goOffline(r)
			asked = r.Requests()
			h.Restart()
			tells(t, h, "a", "2.0.0 2.0.0 2.0.0")
			rig.Lacks(t, h.CLI("rollback", "a"), "not part of the version")
			tells(t, h, "a", "1.1.0 1.0.0 1.0.0")
			rig.Equal(t, "the requests", r.Requests(), asked)

			e.put(h, "b", "3.0.0", "3.0.0", nil, nil)
			h.Refused("b", "the installer failed; its last output", "dep")
			tells(t, h, "b", "1.0.0 1.0.0 1.0.0")
			keepsSecret(t, h)
		})
	}
}

func TestBuildThatDoesNotEnd(t *testing.T) {
	t.Parallel()
	r := newRegistry(t)
	h := withUV.host(t, r)
	withUV.put(h, "a", "1.0.0", "1.0.0", nil, nil)
	h.Start()
	installer := func() (pid int) {
		h.Until("an installer runs", func() bool {
			fmt.Sscan(h.Exec("pgrep", "-f", "uv pip install --python "+h.Dir).Stdout, &pid)
			return pid != 0
		})
		return pid
	}
	stall(t, r)
	withUV.put(h, "a", "2.0.0", "2.0.0", nil, nil)
	first := installer()

	// Neither an edit of the code nor a crash of the old version starts it again, or waits for it.
	withUV.put(h, "a", "2.1.0", "2.0.0", nil, nil)
	crashed := h.Await("a", "installs for 2.1.0", func(s rig.Status) bool { return s.Incoming == "2.1.0" && s.Progress != "" }).PID
	syscall.Kill(crashed, syscall.SIGKILL)
	h.Await("a", "serves again, and installs", func(s rig.Status) bool { return s.PID != 0 && s.PID != crashed && s.Progress != "" })
	tells(t, h, "a", "1.0.0 1.0.0 1.0.0")
	rig.Equal(t, "the installer", installer(), first)

	syscall.Kill(first, syscall.SIGKILL)
	h.Refused("a", "the installer was interrupted")

	// After a kill the old version serves, and the host is ready, while the installer tries again.
	second := installer()
	h.Kill()
	h.Until("the installer has ended", func() bool {
		return h.Exec("pgrep", "-f", "uv pip install --python "+h.Dir).Stdout != fmt.Sprintln(second)
	})
	h.Start()
	tells(t, h, "a", "1.0.0 1.0.0 1.0.0")
	h.Stop()
	rig.Equal(t, "what is half made", len(namesIn(t, h.Path(".plughost/tmp"))), 0)

	h.Set("reload.build_timeout", "300ms")
	h.Start()
	h.Refused("a", "did not finish within 300ms", "reload.build_timeout")
	tells(t, h, "a", "1.0.0 1.0.0 1.0.0")
	rig.Equal(t, "the stored environments", len(namesIn(t, h.Path(".plughost/packages"))), 1)
}

func TestCodeThatFailsKeepsItsPackagesForTheNextEdit(t *testing.T) {
	t.Parallel()
	r := newRegistry(t)
	h := withUV.host(t, r)
	withUV.put(h, "a", "1.0.0", "1.0.0", rig.M{"lazy": true}, map[string]string{"plugin.py": syntaxError})
	h.Start()
	h.InState("a", "failed") // though lazy, it did not leave the installation to a call
	h.Until("its files are swept", func() bool { return len(namesIn(t, h.Path(".plughost/versions"))) == 0 })
	goOffline(r)
	withUV.put(h, "a", "1.0.1", "1.0.0", nil, nil)
	h.Serving("a", "1.0.1")
}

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

func TestEnvironmentIsBuiltAgainWhenItsPythonIsGone(t *testing.T) {
	t.Parallel()
	r := newRegistry(t)
	h := withUV.host(t, r)
	withUV.put(h, "a", "1.0.0", "1.0.0", nil, nil)
	h.Start()
	record := filepath.Join(".plughost/versions", h.Serving("a", "1.0.0").Digest, "built.json")
	h.Stop()
	var built []rig.M
	if err := json.Unmarshal([]byte(h.Read(record)), &built); err != nil {
		t.Fatal(err)
	}
	h.Edit(record, built[0]["runtime"].(string), "/gone/python3.8")
	stale := h.Read(record)
	publishBase(r, "2.0.0")
	asked := r.Requests()
	h.Start()
	tells(t, h, "a", "1.0.0 1.0.0 1.0.0")
	rig.Lacks(t, h.Read(record), "/gone/")
	if r.Requests() == asked {
		t.Error("nothing was installed")
	}

	// The earlier environment has the same key, and must not be what the next edit finds.
	h.Stop()
	h.Write(filepath.Join(".plughost/versions", strings.Repeat("f", 64), "built.json"), stale)
	goOffline(r)
	withUV.put(h, "a", "1.0.1", "1.0.0", nil, nil)
	h.Start()
	h.Serving("a", "1.0.1")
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
