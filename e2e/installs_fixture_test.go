package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"sync"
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
