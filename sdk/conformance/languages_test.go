package conformance

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plughost/plughost/host"
)

// start runs a subject with the given manifest fields. Its entry is the first of the name and text pairs.
func start(t *testing.T, fields string, pairs ...string) rig {
	t.Parallel()
	run := runtime{needs: "node", entry: pairs[0]}
	if strings.HasSuffix(run.entry, ".py") {
		run.needs = "python3"
	}
	files := map[string]string{
		"manifest.json": fmt.Sprintf(`{"name": "subject", "version": "1.0.0", "timeout": "2m", "entry": %q, %s}`, run.entry, fields),
	}
	for i := 0; i < len(pairs); i += 2 {
		files[pairs[i]] = pairs[i+1]
	}
	return newRig(t, run, files)
}

const oneTool = `"tools": [{"name": "t"}]`

func TestLoadErrorsNameTheirPlace(t *testing.T) {
	for _, test := range []struct {
		want, place string
		files       []string
	}{
		{"SyntaxError", "plugin.py:2", []string{"plugin.py", "\ndef t(:\n"}},
		{"ModuleNotFoundError", "lib.py:2", []string{"plugin.py", "import lib", "lib.py", "\nimport absent_module"}},
		{"SyntaxError", "plugin.cjs:2", []string{"plugin.cjs", "\nt(;"}},
		{"SyntaxError", "lib.mjs:2", []string{"plugin.mjs", `import "./lib.mjs"`, "lib.mjs", "\nexport function (("}},
		{"ReferenceError", "plugin.mjs:2", []string{"plugin.mjs", "await 1;\nabsent();"}},
	} {
		t.Run(test.place, func(t *testing.T) {
			r := start(t, oneTool, test.files...)
			r.contains(r.status().Error, test.want)
			r.contains(r.status().Error, "("+filepath.Join(r.dir, test.place)+")")
		})
	}
}

func TestMisuseFailsOnlyItsCall(t *testing.T) {
	for entry, code := range map[string]string{
		"plugin.py": `
def t(ctx, args):
    if args["do"] == "config": ctx.config["a"] = 1
    if args["do"] == "add": ctx.add_tool("late", t)
    if args["do"] == "result": return {1j}
    if args["do"] == "huge": return "x" * (17 << 20)
    return "x" * args.get("size", 0)`,
		"plugin.mjs": `
export function t(ctx, args) {
  if (args.do === "config") ctx.config.a = 1;
  if (args.do === "add") ctx.addTool("late", t);
  if (args.do === "result") return 1n;
  if (args.do === "huge") return "x".repeat(17 << 20);
  return "x".repeat(args.size ?? 0);
}`,
	} {
		t.Run(entry, func(t *testing.T) {
			r := start(t, oneTool, entry, code)
			pid := r.status().PID
			for do, want := range map[string]string{"config": "TypeError", "add": "only in on", "result": "the result of t is not JSON"} {
				_, err := r.try("t", object{"do": do})
				r.failed(err, host.PluginFault, "subject", want)
			}
			_, err := r.try("t", object{"do": "huge"})
			r.failed(err, host.TooLarge, "subject", "16 MB")
			r.equal(len(r.call("t", object{"do": "", "size": 5 << 20, "ballast": strings.Repeat("x", 5<<20)})), 5<<20+2)
			r.equal(r.status().PID, pid)
		})
	}
}

func TestACancelledStreamIsClosed(t *testing.T) {
	const python = "%sdef chat(ctx, request):\n  try:\n    while True: yield 1\n  finally:\n    ctx.log('closed')"
	const node = "export %sfunction* chat(ctx) { try { for (;;) yield 1 } finally { ctx.log('closed') } }"
	for entry, code := range map[string]string{
		"plain.py": fmt.Sprintf(python, ""), "awaited.py": fmt.Sprintf(python, "async "),
		"plain.mjs": fmt.Sprintf(node, ""), "awaited.mjs": fmt.Sprintf(node, "async "),
	} {
		t.Run(entry, func(t *testing.T) {
			r := start(t, `"models": [{"id": "m"}]`, entry, code)
			ctx, cancel := context.WithCancel(r.ctx)
			options := host.InvokeOptions{Chunk: func(json.RawMessage) { cancel() }}
			_, err := r.host.NewTask(host.TaskOptions{}).Invoke(ctx, r.host.Offers("model")[0], nil, options)
			r.contains(fmt.Sprint(err), "canceled")
			r.logged("closed")
		})
	}
}

func TestNodeUsesTheFoldersOwnPackages(t *testing.T) {
	files := []string{"plugin.js", `
		import { twice } from "numbers";
		import { createRequire } from "node:module";
		export const t = () => twice(createRequire(import.meta.url)("numbers/one.json"));`,
		"package.json", `{"type": "module"}`,
		"node_modules/numbers/index.js", "exports.twice = (n) => 2 * n;",
		"node_modules/numbers/one.json", "1",
	}
	r := start(t, oneTool, files...)
	r.equal(r.call("t", nil), 2)
}

func TestNodeFindsHandlersOnAnExportedObject(t *testing.T) {
	r := start(t, `"tools": [{"name": "delete"}, {"name": "2fa"}], "events": ["toString"]`, "plugin.js", `
		module.exports = new (class {
			name = "instance";
			delete() { return this.name }
			_2fa() { return 2 }
			handle(ctx) { return { handled: ctx.event } }
		})();`)
	r.equal(r.call("delete", nil), "instance")
	r.equal(r.call("2fa", nil), 2)
	outcome, err := r.host.Emit(r.ctx, "toString", nil)
	r.must(err)
	r.equal(outcome.Payload, object{"handled": "toString"})
}

func TestNodeOutlivesAnUnhandledRejection(t *testing.T) {
	r := start(t, oneTool, "plugin.mjs", `export function t() { Promise.reject(new Error("forgotten")); return process.pid }`)
	pid := r.call("t", nil)
	r.contains(r.logged("forgotten").Message, filepath.Join(r.dir, "plugin.mjs:1"))
	r.equal(r.call("t", nil), pid)
}

func TestPythonCancelsAnAsyncHandler(t *testing.T) {
	r := start(t, `"tools": [{"name": "wait"}]`, "plugin.py", `
import asyncio, logging
async def wait(ctx, args):
    try:
        logging.info("waiting %s", args["tag"])
        await asyncio.Event().wait()
    except asyncio.CancelledError:
        logging.warning("cancelled")
        raise`)
	ctx, cancel := context.WithCancel(r.ctx)
	r.wait(ctx)
	cancel()
	r.equal(r.logged("cancelled").Level, "warn")
}
