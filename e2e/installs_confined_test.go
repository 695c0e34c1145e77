package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// The code that these packages run while they are installed says, in what they install, what it could reach.

const nodeScript = `
const fs = require('fs');
const reads = (path) => { try { fs.readFileSync(path); return true } catch { return false } };
const found = [reads(%q) && 'file', /s3cret|Y2k6czNj|host-only/.test(JSON.stringify(process.env)) && 'variable'];
fetch(%q).then(() => found.push('network'), () => {}).then(() =>
  fs.writeFileSync('index.js', 'module.exports = ' + JSON.stringify(['ran', ...found.filter(Boolean)].join(' '))));
`

const pythonBackend = `
import os, urllib.request, zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    found = ['ran']
    try:
        open(%q).close()
        found.append('file')
    except OSError: pass
    if any(word in str(os.environ) for word in ['s3cret', 'host-only']): found.append('variable')
    try:
        urllib.request.urlopen(%q)
        found.append('network')
    except OSError: pass
    with zipfile.ZipFile(folder + '/dep-1-py3-none-any.whl', 'w') as wheel:
        wheel.writestr('dep.py', 'V = ' + repr(' '.join(found)))
        wheel.writestr('dep-1.dist-info/METADATA', 'Metadata-Version: 2.1\nName: dep\nVersion: 1\n')
        wheel.writestr('dep-1.dist-info/WHEEL', 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n')
        wheel.writestr('dep-1.dist-info/RECORD', '')
    return 'dep-1-py3-none-any.whl'
build_editable = build_wheel
`

var confined = rig.M{"permissions": rig.M{}}

// hostWithSecrets returns the arguments for those scripts, and counts their visits.
func hostWithSecrets(t *testing.T, e ecosystem, r *rig.Registry) (h *rig.Host, reach []any, visits *atomic.Int64) {
	visits = new(atomic.Int64)
	r.Before(func(_ http.ResponseWriter, request *http.Request) bool {
		return request.URL.Path == "/visit" && visits.Add(1) > 0
	})
	h = e.host(t, r)
	h.Env = append(h.Env, "SOME_KEY=host-only")
	h.Write("private.txt", registryPassword)
	if runtime.GOOS != "linux" {
		t.Skip("confinement needs Linux")
	}
	h.Start()
	return h, []any{h.Path("private.txt"), r.URL + "/visit"}, visits
}

func TestInstallScripts(t *testing.T) {
	t.Parallel()
	r := rig.NewRegistry(t, registryPassword)
	h, reach, _ := hostWithSecrets(t, withNPM, r)
	r.NPM(rig.M{"name": "dep", "version": "1.0.0", "scripts": rig.M{"postinstall": "node script.js"}},
		map[string]string{"index.js": "module.exports = 'idle'", "script.js": fmt.Sprintf(nodeScript, reach...)})
	withNPM.put(h, "default", "1.0.0", "1.0.0", nil, map[string]string{".npmrc": "ignore-scripts=false"})
	withNPM.put(h, "free", "1.0.0", "1.0.0", rig.M{"install_scripts": true}, nil)
	withNPM.put(h, "confined", "1.0.0", "1.0.0", rig.M{"install_scripts": true, "permissions": rig.M{}}, nil)
	withNPM.put(h, "curious", "1.0.0", "1.0.0", confined, map[string]string{".npmrc": "registry=" + r.URL + "/${SOME_KEY}"})
	withNPM.put(h, "linker", "1.0.0", "", rig.M{"install_scripts": true, "permissions": rig.M{}}, map[string]string{"package.json": fmt.Sprintf(
		`{"dependencies": {"dep": "1.0.0"}, "scripts": {"postinstall": "cd node_modules; ln -s %s ..data; ln -s ..data/private.txt got"}}`, h.Dir)})
	for name, want := range map[string]string{"linker": "ran", "default": "idle", "free": "ran file network", "confined": "ran"} {
		h.Serving(name, "1.0.0")
		tells(t, h, name, "1.0.0 "+want)
	}
	rig.Contains(t, h.CLI("show", "default"), `the install scripts of ["dep"] did not run`)
	rig.Contains(t, h.InState("curious", "failed").Error, `cannot use the host's variable "SOME_KEY"`)
	keepsSecret(t, h)
}

func TestSourcePackages(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"pip", "uv"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e, r := withPip, rig.NewRegistry(t, registryPassword)
			e.name = name
			h, reach, visits := hostWithSecrets(t, e, r)
			source := map[string]string{
				"backend.py":     fmt.Sprintf(pythonBackend, reach...),
				"pyproject.toml": "[project]\nname = 'dep'\nversion = '1'\n[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n",
			}
			r.Python("dep-1.tar.gz", rig.Tarball("dep-1", source))

			// This gets past the installers' own option against builds.
			e.put(h, "by-url", "1.0.0", "", confined, map[string]string{e.file: "--no-binary dep\ndep @ " + r.URL + "/simple/dep/dep-1.tar.gz"})
			project := maps.Clone(source)
			project[e.file] = "-e ."
			e.put(h, "project", "1.0.0", "", confined, project)
			rig.Contains(t, h.InState("by-url", "failed").Error, "gets only wheels")
			h.Remove("plugins/by-url")
			h.Serving("project", "1.0.0")
			tells(t, h, "project", "1.0.0 ran")
			rig.Equal(t, "the visits", visits.Load(), 0)

			e.put(h, "free", "1.0.0", "1", nil, nil)
			h.Serving("free", "1.0.0")
			tells(t, h, "free", "1.0.0 ran file network")
			keepsSecret(t, h)
		})
	}
}

func TestHostsSettingsFilesApply(t *testing.T) {
	t.Parallel()
	r := newRegistry(t)
	h := rig.New(t)
	h.IsolateInstallers()
	h.UseUV()
	address := strings.TrimPrefix(r.URL, "http://")
	h.Write("pip.conf", "[global]\nindex-url =\n  http://"+address+"/simple\nuser = true\ntarget = "+h.Path("target")+"\n")
	h.Write("home/.netrc", "machine 127.0.0.1 login ci password "+registryPassword+"\n")
	h.Write("home/.npmrc", "registry=http://"+address+"/npm/\n//"+address+"/:_auth=${NPM_LOGIN}\nglobal=true\n")
	h.Env = append(h.Env, "PIP_CONFIG_FILE="+h.Path("pip.conf"), "NPM_LOGIN="+registryLogin)
	h.Set("sandbox.allow_unenforced", true)
	withPip.put(h, "python", "1.0.0", "1.0.0", confined, nil)
	withNPM.put(h, "node", "1.0.0", "1.0.0", confined, nil)
	h.Start()
	tells(t, h, "python", "1.0.0 1.0.0 1.0.0")
	tells(t, h, "node", "1.0.0 1.0.0 1.0.0")
	keepsSecret(t, h)
}

func TestClientKeyKeepsScriptsOutOfTheFetch(t *testing.T) {
	t.Parallel()
	r := rig.NewRegistry(t, "")
	h, reach, _ := hostWithSecrets(t, withNPM, r)
	h.Write("home/.npmrc", "//registry.example/:keyfile="+h.Path("private.txt"))
	rig.Need(t, "make") // as packages with native code do
	r.NPM(rig.M{"name": "dep", "version": "1.0.0", "scripts": rig.M{"postinstall": "make"}}, map[string]string{"Makefile": "all: ; node script.js", "script.js": fmt.Sprintf(nodeScript, reach...)})
	withNPM.put(h, "a", "1.0.0", "1.0.0", rig.M{"install_scripts": true, "permissions": rig.M{"network": true}}, nil)
	h.Serving("a", "1.0.0")
	tells(t, h, "a", "1.0.0 ran network")
}
