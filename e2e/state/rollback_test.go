package state

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// environment returns the files of a virtual environment made at dir/name, and the path of its site-packages.
func environment(t *testing.T, dir, name string) (venv files, site string) {
	const query = `import sys, os; print(os.path.realpath(sys.executable), "python%d.%d" % sys.version_info[:2], sep="\n", end="")`
	answer, err := exec.Command(rig.Need(t, "python3"), "-c", query).Output()
	must(t, err)
	python, lib, _ := strings.Cut(string(answer), "\n")
	return files{
		name + "/pyvenv.cfg":   "home = " + filepath.Dir(python) + "\ninclude-system-site-packages = false\n",
		name + "/bin/python":   "-> " + python,
		name + "/bin/activate": "VIRTUAL_ENV='" + dir + "/" + name + "'\nexport VIRTUAL_ENV\n",
	}, name + "/lib/" + lib + "/site-packages/"
}

// finder works as the one that setuptools writes for a project with no src folder.
const finder = `
import importlib.util, sys
MAPPING = {'flat': '%s/flat'}
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py") if name in MAPPING else None
def install():
    sys.meta_path.append(Finder)
`

func TestRollbackRunsNothingFromTheLiveFolder(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	// A space in the state folder's path is one that no #! line can hold.
	flags := []string{"--state", h.Path("the state")}
	must(t, os.Symlink("the state", h.Path(".plughost")))
	must(t, os.Mkdir(h.Path("the state"), 0o700))
	h.Start(flags...)

	const (
		shebang    = "#!%s/bin/python\n"
		trampoline = "#!/bin/sh\n'''exec' '%s/bin/python' \"$0\" \"$@\"\n' '''\n"
		read       = `import demo, flat, installed, linked, os, sys
result = demo.V + flat.V + installed.V + linked.V + open(sys.argv[1][9:]).read() + open(os.environ["RULES"]).read() + open("rules").read()`
	)
	for _, c := range []struct{ name, venv, header, madeAt string }{
		{"uv", ".venv", shebang, "plugins/uv"},
		{"pip", "venv", trampoline, "plugins/pip"},
		{"moved", "env", shebang, "staging"},
	} {
		dir, madeAt := h.Path("plugins/"+c.name), h.Path(c.madeAt)
		venv, site := environment(t, madeAt, c.venv)
		for _, v := range []string{"1", "2"} {
			code := fmt.Sprintf("V = %q", v)
			ship(t, h, c.name, venv.with(files{
				"manifest.json": encode(M{
					"name": c.name, "version": v + ".0.0", "env": M{"RULES": dir + "/rules"},
					"mcp": M{"command": dir + "/" + c.venv + "/bin/demo-mcp", "args": []string{"--config=" + dir + "/rules"}, "cwd": dir},
				}),
				"rules": v, "src/demo.py": code, "flat/__init__.py": code, "lib/linked.py": code, site + "installed.py": code,
				c.venv + "/bin/demo-mcp":             fmt.Sprintf(c.header, madeAt+"/"+c.venv) + serverCode(t),
				site + "linked.py":                   "-> " + dir + "/lib/linked.py",
				site + "_editable_impl_demo.pth":     madeAt + "/src",
				site + "__editable__.flat-1.0.pth":   "import __editable___flat_finder; __editable___flat_finder.install()",
				site + "__editable___flat_finder.py": fmt.Sprintf(finder, madeAt),
			}))
			h.Serving(c.name, v+".0.0")
		}
		rig.Equal(t, c.name+" after the upgrade", ask(h, c.name+"/do", read), "2222222")
		// Versions of an earlier release have no listing.
		listings, _ := filepath.Glob(h.Path(".plughost/*/*/listing"))
		for _, listing := range listings {
			must(t, os.RemoveAll(listing))
		}
		h.CLI("rollback", c.name)
		rig.Equal(t, c.name+" after the rollback", ask(h, c.name+"/do", read), "1111111")
		rig.Equal(t, "its status", fmt.Sprint(statusOf(h, c.name)), "{[] [] []}")
	}
	rig.Equal(t, "a stored file has changed", storeHolds(t, h, "the state"), false)
}

func TestRollbackRestoresLinkedNodePackages(t *testing.T) {
	t.Parallel()
	rig.Need(t, "node")
	h := rig.Start(t)
	dir := h.Path("plugins/a")
	must(t, os.Symlink(dir, h.Path("current")))
	for _, v := range []string{"1", "2"} {
		code := fmt.Sprintf("module.exports = %q", v)
		ship(t, h, "a", files{
			"manifest.json": encode(M{"name": "a", "version": v + ".0.0", "entry": "plugin.cjs", "tools": []M{{"name": "do"}}}),
			"plugin.cjs": `const run = (name) => require("child_process").execFileSync("node_modules/.bin/" + name).toString().trim()
exports.do = () => require("workspace") + require("aliased") + run("npm-bin") + run("pnpm-bin")`,
			"packages/workspace/index.js": code,
			"packages/workspace/cli":      "#!/bin/sh\necho " + v,
			"node_modules/workspace":      "-> ../packages/workspace",
			"node_modules/aliased":        "-> " + h.Path("current/packages/workspace"),
			"node_modules/.bin/npm-bin":   "-> ../workspace/cli",
			"node_modules/.bin/pnpm-bin":  "#!/bin/sh\nexport NODE_PATH=\"" + dir + "/packages:$NODE_PATH\"\n${NODE_PATH%%:*}/workspace/cli",
		})
		h.Serving("a", v+".0.0")
	}
	h.CLI("rollback", "a")
	rig.Equal(t, "the packages", do(h, "a", ""), "1111")
}

func TestRollbackSaysWhatItCannotRestore(t *testing.T) {
	t.Parallel()
	h, a := rig.Start(t), scribe("a")
	venv, site := environment(t, h.Path("plugins/a"), ".venv")
	outside := venv.with(files{site + "shared.pth": h.Path("shared/src"), "lib": "-> ../../shared/lib"})
	shipScribe(t, h, a, "1.0.0", outside)
	shipScribe(t, h, a, "2.0.0", outside)
	rig.Contains(t, h.CLI("rollback", "a"), h.Path("shared/src"), h.Path("shared/lib"))
	rig.Equal(t, "the sentences in its status", len(statusOf(h, "a").NotRestored), 2)
}
