package conformance

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/plughost/plughost/host"
	typed "github.com/plughost/plughost/sdk/conformance/testdata/typed/go"
	"github.com/plughost/plughost/testdata/peers"
)

var typedRuntimes = []runtime{
	{name: "python", needs: "python3", entry: "plugin.py", source: "typed/plugin.py"},
	{name: "esm", needs: "node", entry: "plugin.mjs", source: "typed/plugin.mjs"},
	{name: "go", needs: "go", entry: "plugin.go", source: "typed/go/plugin.go", rewrite: toProgram},
	{name: "in-process", needs: "go"},
}

// startTyped gives the subject an old SDK of its own, which must not be the one in use.
func startTyped(t *testing.T, run runtime) rig {
	r := newRig(t, run, map[string]string{"../.keep": ""})
	manifest := r.manifestFrom("typed/manifest.json", "1.0.0")
	if run.inProcess() {
		r.must(r.host.Register(r.ctx, manifest, "", typed.New()))
		return r
	}
	r.write("manifest.json", manifest)
	r.write(run.entry, r.code())
	r.write("chores.py", r.testdata("typed/chores.py"))
	if run.needs == "node" {
		r.write("node_modules/plughost/index.js", "exports.ToolError = Error;")
		r.must(os.Symlink(filepath.Join(peers.Modules(t), "zod"), filepath.Join(r.dir, "node_modules/zod")))
	}
	r.must(r.host.Reload(r.ctx, "subject", host.ReloadOptions{}))
	return r
}

func (r rig) tool(name string) host.Tool {
	r.Helper()
	tools := r.host.Tools()
	i := slices.IndexFunc(tools, func(tool host.Tool) bool { return tool.Name == "subject/"+name })
	if i < 0 {
		r.Fatalf("there is no tool %q: %s", name, r.status().Error)
	}
	return tools[i]
}

func TestToolsThatDescribeThemselves(t *testing.T) {
	t.Parallel()
	for _, run := range typedRuntimes {
		t.Run(run.name, func(t *testing.T) {
			t.Parallel()
			r := startTyped(t, run)
			var parameters, returns struct {
				Properties map[string]struct {
					Type, Description string
					Enum              []string
				}
				Required []string
			}
			forecast := r.tool("forecast")
			r.must(json.Unmarshal(forecast.Parameters, &parameters))
			r.must(json.Unmarshal(forecast.Returns, &returns))
			r.equal([]any{forecast.Description, forecast.ReadOnly, parameters.Required, returns.Required},
				[]any{"Tomorrow's weather.", true, []string{"city", "start"}, []string{"text", "day"}})
			r.equal([]any{parameters.Properties["city"].Description, parameters.Properties["unit"].Enum}, []any{"Where.", []string{"C", "F"}})
			r.equal(slices.Sorted(slices.Values(r.status().Tools)), []string{"added", "forecast", "liar", "wipe-all"})

			r.equal(r.call("forecast", object{"city": "Oslo", "start": "2030-01-31"}), object{"text": "Oslo in C for forecast", "day": "2030-02-01"})
			_, err := r.try("forecast", object{"city": "Atlantis", "start": "2030-01-31"})
			r.failed(err, host.ToolError, "subject", "it has sunk")
			_, err = r.try("forecast", object{"city": "Oslo", "start": "2030-01-31", "units": "F"})
			r.failed(err, host.Invalid, "subject", "units")
			_, err = r.try("liar", nil)
			r.failed(err, host.PluginFault, "subject", `does not fit its "returns"`)

			r.equal(r.call("added", object{"n": 4}), 8)
			r.contains(string(r.tool("added").Returns), `"integer"`)

			// The manifest's risk wins, also over the code's word that it needs no confirmation.
			r.equal(r.tool("wipe-all").Description, "Removes everything.")
			_, err = r.try("wipe-all", nil)
			r.failed(err, host.ConfirmationRequired, "", "high risk")
		})
	}
}

func TestABadDescriptionIsARefusedReload(t *testing.T) {
	t.Parallel()
	const head = "import plughost\n"
	r := newRig(t, typedRuntimes[0], map[string]string{
		"manifest.json": `{"name": "subject", "version": "1.0.0", "entry": "plugin.py", "tools": [{"name": "t", "timeout": "5s"}]}`,
		"plugin.py": head + `
def guard(function):
    return lambda **args: "guarded"
@guard
@plughost.tool
def t(): return "open"`,
	})
	for code, want := range map[string]string{
		"@plughost.tool\ndef t(n: complex): ...":                                   "the parameter 'n': JSON has no form for complex",
		"@plughost.tool(risk='grave')\ndef t(): ...":                               `t.risk: found "grave"`,
		"@plughost.tool(readonly=True)\ndef t(): ...":                              `did you mean "read_only"`,
		"@plughost.tool(name='renamed')\ndef t(): ...":                             `no handler for the tool "t"`,
		"@plughost.tool\ndef t(): ...\n@plughost.tool(name='t')\ndef other(): ...": "two tools are named 't'",
	} {
		r.write("plugin.py", head+code)
		if err := r.host.Reload(r.ctx, "subject", host.ReloadOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", code, err, want)
		}
		r.equal(r.call("t", nil), "guarded")
	}
}

// The SDKs' own unit tests use them as an author's would: installed, and with no host.
func TestTheSDKsWithoutAHost(t *testing.T) {
	t.Parallel()
	r := rig{dir: t.TempDir()}.in(t)
	sdk, err := filepath.Abs("..")
	r.must(err)
	for _, name := range []string{"tools.test.mjs", "test_types.py", "test_fake.py", "test_results.py", "test_pydantic.py"} {
		r.write(name, r.testdata("typed/"+name))
	}
	r.write("node_modules/.keep", "")
	r.must(os.Symlink(filepath.Join(peers.Modules(t), "zod"), filepath.Join(r.dir, "node_modules/zod")))
	r.must(os.Symlink(filepath.Join(sdk, "node"), filepath.Join(r.dir, "node_modules/plughost")))
	for _, command := range [][]string{{peers.Python(t), "-B", "-m", "unittest", "test_types", "test_fake", "test_results", "test_pydantic"}, {"node", "tools.test.mjs"}} {
		cmd := exec.CommandContext(r.ctx, command[0], command[1:]...)
		cmd.Dir, cmd.Env = r.dir, append(os.Environ(), "PYTHONPATH="+filepath.Join(sdk, "python"))
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", command, err, output)
		}
	}
}
