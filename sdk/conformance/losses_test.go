package conformance

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
	"github.com/plughost/plughost/testdata/peers"
)

func TestAMapInTheStateIsARefusedReload(t *testing.T) {
	r := start(t, oneTool, "plugin.mjs", `
const items = new Map();
export const onUnload = () => ({ items });
export const t = (ctx, { add }) => (add ? items.set(add, 1).size : items);`)
	r.call("t", object{"add": "a"})
	r.contains(fmt.Sprint(r.host.Reload(r.ctx, "subject", host.ReloadOptions{})), `"items" is a Map: use [...map]`)
	r.equal(r.call("t", object{"add": "b"}), 2)
	_, err := r.try("t", nil)
	r.failed(err, host.PluginFault, "subject", "is a Map")
}

func TestPythonsStateMayHoldTypedValues(t *testing.T) {
	r := start(t, oneTool, "plugin.py", `
import dataclasses, datetime
@dataclasses.dataclass
class Due:
    day: datetime.date
def on_unload(ctx): return [Due(datetime.date(2030, 1, 31))]
def on_load(ctx, state):
    global given
    given = state
def t(ctx, args): return args or [given, ctx.call_tool("subject/t", Due(datetime.date(2031, 2, 3)))]`)
	r.must(r.host.Reload(r.ctx, "subject", host.ReloadOptions{}))
	r.exactly(r.call("t", nil), `[[{"day":"2030-01-31"}],{"day":"2031-02-03"}]`)
}

func TestTheHostRefusesNoTextThatZodTakes(t *testing.T) {
	t.Parallel()
	r := newRig(t, typedRuntimes[1], map[string]string{"../.keep": ""})
	r.write("manifest.json", r.manifestFrom("typed/manifest.json", "1.0.0"))
	r.write("node_modules/.keep", "")
	r.must(os.Symlink(filepath.Join(peers.Modules(t), "zod"), filepath.Join(r.dir, "node_modules/zod")))
	r.write("plugin.mjs", `import { tool } from "plughost"; import { z } from "zod";
const text = z.string();
export const wipeAll = tool({}, () => {});
export const plain = tool({ parameters: { properties: { a: { pattern: "^a$" } } } }, () => {});
export const t = tool({ parameters: z.object({ a: text.regex(/^abc$/i), b: text.trim().max(3), c: z.url(), n: z.coerce.number() }).partial() }, (_, args) => args);`)
	r.must(r.host.Reload(r.ctx, "subject", host.ReloadOptions{}))
	r.equal(r.call("t", object{"a": "ABC", "b": " abc ", "c": "http://a/b c"}), object{"a": "ABC", "b": "abc", "c": "http://a/b c"})
	for _, refused := range []struct {
		tool string
		args object
		want string
	}{{"t", object{"a": "x"}, "/^abc$/i"}, {"t", object{"n": "3"}, "want a number"}, {"plain", object{"a": "A"}, "^a$"}} {
		_, err := r.try(refused.tool, refused.args)
		r.failed(err, host.Invalid, "subject", refused.want)
	}
}

func TestADescribedGoToolTakesItsOwnResult(t *testing.T) {
	t.Parallel()
	type Base struct{ UserID uint64 }
	type item struct {
		Base
		Tagged int `json:"Tagged"`
		Parts  map[string][]*item
		Free   any
	}
	const value = `{"userID":18446744073709551615,"Tagged":0,"parts":{"Free":[{"userID":2,"Tagged":-300,"parts":null,"free":null}]},"free":{"Parts":1.5}}`
	const floats = `{"userID":18446744073709551615.0,"Tagged":0.0,"parts":{"Free":[{"userID":2.0,"Tagged":-3e2,"parts":null,"free":null}]},"free":{"Parts":1.5}}`
	for tools, f := range map[string]plugin.Func{
		`[]`:              typedEcho[item](),
		`[{"name": "t"}]`: plugin.Describe(plugin.Tool{}, typedEcho[item]()),
	} {
		r := newRig(t, runtime{needs: "go"}, nil)
		r.must(r.host.Register(r.ctx, `{"name": "subject", "version": "1.0.0", "tools": `+tools+`}`, "", plugin.Plugin{Tools: map[string]plugin.Func{"t": f}}))
		r.exactly(r.call("t", r.call("t", json.RawMessage(value))), value)
		r.equal(r.call("t", json.RawMessage(floats)), json.RawMessage(value))
	}

	// A tool that only the manifest describes answers as encoding/json does.
	r := newRig(t, runtime{needs: "go"}, nil)
	r.must(r.host.Register(r.ctx, `{"name": "subject", "version": "1.0.0", "tools": [{"name": "t", "parameters": {}}]}`, "", plugin.Plugin{Tools: map[string]plugin.Func{
		"t": plugin.Typed(func(_ context.Context, _ plugin.Call, in Base) (*Base, error) { return &in, nil }),
	}}))
	r.exactly(r.call("t", object{"userID": 1}), `{"UserID":1}`)
	for _, number := range []string{"2.5", "1e-400", "1e400", "1.00000000000000000001"} {
		_, err := r.try("t", json.RawMessage(`{"userID": `+number+`}`))
		r.failed(err, host.Invalid, "subject", "cannot read its input")
	}
}
