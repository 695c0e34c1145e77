package fleet

import (
	"fmt"
	"os"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// backend builds the package that its folder is named for, with nothing from an index.
const backend = `import os, zipfile
def build_wheel(folder, *_, **__):
    name = os.path.basename(os.getcwd())
    wheel, info = f"{name}-1.0-py3-none-any.whl", f"{name}-1.0.dist-info/"
    with zipfile.ZipFile(os.path.join(folder, wheel), "w") as z:
        z.write("code.txt", name + ".py")
        z.writestr(info + "METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        z.writestr(info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        z.writestr(info + "RECORD", "")
    return wheel
`

func TestEachPackageOfARepositoryKeepsItsOwnCommit(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3")
	rig.Need(t, "git")
	f, registry := rig.NewFleet(t, 3), rig.NewRegistry(t, "")
	first, withPip, withUV := f.Hosts[0], f.Hosts[1], f.Hosts[2]
	for _, h := range f.Hosts {
		h.UseRegistry(registry)
		h.Env = append(h.Env, "GIT_CONFIG_GLOBAL="+os.DevNull)
	}
	first.UseUV()
	withUV.UseUV()

	git := func(args ...string) {
		t.Helper()
		output := first.Exec("git", append([]string{"-C", "mono", "-c", "user.name=a", "-c", "user.email=a@example.com"}, args...)...)
		rig.Equal(t, "git's exit status, after "+output.Stderr, output.Exit, 0)
	}
	// commit moves a branch to where both packages have this value.
	commit := func(branch, value string) {
		for _, name := range []string{"left", "right"} {
			first.Write("mono/"+name+"/pyproject.toml", "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n")
			first.Write("mono/"+name+"/backend.py", backend)
			first.Write("mono/"+name+"/code.txt", fmt.Sprintf("V = %q", value))
		}
		git("init", "--initial-branch=main")
		git("add", "--all")
		git("commit", "--message="+value)
		git("branch", "--force", branch)
	}
	commit("stable", "a")
	commit("next", "b")

	first.Start()
	author := first.Afar(first.URL, first.Token)
	author.PutFiles("py", map[string]string{
		"manifest.json": `{"name": "py", "version": "1.0.0", "entry": "plugin.py", "tools": [{"name": "tell"}]}`,
		"plugin.py":     "import left, right\ndef tell(ctx, args): return left.V + right.V\n",
		"requirements.txt": fmt.Sprintf("left @ git+file://localhost%s@stable#subdirectory=left\n"+
			"right @ git+file://localhost%[1]s@next#egg=right&subdirectory=right\n", first.Path("mono")),
	})
	author.CLI("deploy", "plugins")

	commit("stable", "c")
	commit("next", "d")
	for _, h := range []*rig.Host{withPip, withUV} {
		h.Start()
		var got string
		h.Call("py/tell", nil).Result(&got)
		rig.Equal(t, "the packages' values", got, "ab")
	}
}
