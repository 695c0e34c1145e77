package fleet

import (
	"fmt"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestLaterHostsInstallWhatTheFirstResolved(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3")
	rig.Need(t, "npm")
	const password = "s3cret-Of-The-Registry"
	registry := rig.NewRegistry(t, password)
	publish := func(version string) {
		registry.Python(rig.Wheel("base", version, map[string]string{"base.py": fmt.Sprintf("V = %q", version)}))
		registry.NPM(rig.M{"name": "base", "version": version}, map[string]string{"index.js": fmt.Sprintf("module.exports = %q", version)})
	}
	publish("1.0.0")
	registry.Python(rig.Wheel("dep", "1.0.0", map[string]string{"dep.py": "from base import V"}, "Requires-Dist: base"))
	registry.NPM(rig.M{"name": "dep", "version": "1.0.0", "dependencies": rig.M{"base": "*"}}, map[string]string{"index.js": "module.exports = require('base')"})
	python := map[string]string{
		"manifest.json": `{"name": "py", "version": "1.0.0", "entry": "plugin.py", "tools": [{"name": "tell"}]}`,
		"plugin.py":     "import dep\ndef tell(ctx, args): return dep.V\n", "requirements.txt": "dep\n",
	}
	node := map[string]string{
		"manifest.json": `{"name": "js", "version": "1.0.0", "entry": "plugin.mjs", "tools": [{"name": "tell"}]}`,
		"plugin.mjs":    "import dep from 'dep';\nexport const tell = () => dep;\n", "package.json": `{"dependencies": {"dep": "*"}}`,
	}
	tells := func(h *rig.Host, name, want string) {
		t.Helper()
		var got string
		h.Call(name+"/tell", nil).Result(&got)
		rig.Equal(t, "the package of "+name, got, want)
	}

	f := rig.NewFleet(t, 2)
	first, second := f.Hosts[0], f.Hosts[1]
	first.UseRegistry(registry)
	first.UseUV()
	first.Start()
	author := first.Afar(first.URL, first.Token)
	author.PutFiles("py", python)
	author.PutFiles("js", node)
	author.CLI("deploy", "plugins")

	// The second host has pip, and has built the very same folder with the newer release.
	publish("2.0.0")
	second.UseRegistry(registry)
	second.PutFiles("js", node)
	alone := second.Env
	second.Env = append(alone[:len(alone):len(alone)], "PLUGHOST_DATABASE=")
	second.Start()
	tells(second, "js", "2.0.0")
	second.Stop()
	second.Env = alone
	second.Start()
	tells(second, "py", "1.0.0")
	tells(second, "js", "1.0.0")

	// New code with the same requirements needs no registry on any host.
	asked := registry.Requests()
	author.Write("plugins/py/more.py", "")
	author.Write("plugins/js/more.mjs", "")
	author.CLI("deploy", "plugins")
	tells(second, "js", "1.0.0")
	rig.Equal(t, "the requests to the registry", registry.Requests(), asked)
	rig.Equal(t, "the files that name the registry or the host",
		second.Exec("grep", "-rlF", "-e", password, "-e", registry.URL, "-e", first.Dir, ".plughost/fleet").Stdout, "")
}
