package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// putScript writes a plugin of one file, whose one tool is "go".
func putScript(h *rig.Host, name, entry, code, fields string) {
	h.Write("plugins/"+name+"/"+entry, code)
	h.Write("plugins/"+name+"/manifest.json",
		fmt.Sprintf(`{"name": %q, "version": "1.0.0", "entry": %q, "tools": [{"name": "go"}]%s}`, name, entry, fields))
}

func TestTypeScriptAsPeopleWriteIt(t *testing.T) {
	t.Parallel()
	rig.Need(t, "node")
	h := rig.New(t)
	archive, err := txtar.ParseFile(rig.Fixture("typescript.txtar"))
	must(t, err)
	must(t, txtar.Write(archive, h.Path("plugins/typescript")))
	h.CLI("test", "plugins/typescript")
	rig.Equal(t, "files in the author's folder", strings.Count(h.Exec("find", "plugins", "-type", "f").Stdout, "\n"), len(archive.Files))
}

func TestTypeScriptReloadsAndRollsBack(t *testing.T) {
	t.Parallel()
	rig.Need(t, "node")
	h := rig.New(t)
	h.Write("tsconfig.json", "an enclosing project's, which must not count")
	putScript(h, "a", "plugin.cts", "\ufefftype Word = string;\r\nexport const go = (): Word => 'one';\r\n", "")
	h.Start()
	rig.Equal(t, "the result", h.CLI("call", "a/go"), "\"one\"\n")

	h.Edit("plugins/a/plugin.cts", "'one'", "'two' +")
	h.Refused("a", "SyntaxError", "plugins/a/plugin.cts:2)")
	h.Edit("plugins/a/plugin.cts", " +", "")
	h.Until("the edit serves", func() bool { return h.CLI("call", "a/go") == "\"two\"\n" })
	rig.Equal(t, "anything counts as the plugin's writes", strings.Contains(h.CLI("show", "a", "--json"), `"written"`), false)
	h.CLI("rollback", "a")
	rig.Equal(t, "the result after a rollback", h.CLI("call", "a/go"), "\"one\"\n")

	h.Write("plugins/b/util.ts", "export const one = 1;")
	putScript(h, "b", "plugin.mts", "type A = 1;\n\n\nimport { two } from './util';\nexport const go = () => two;", "")
	rig.Contains(t, h.InState("b", "failed").Error, "'two'", "plugins/b/plugin.mts:4)")

	putScript(h, "c", "plugin.ts", "x = "+strings.Repeat("[", 1<<20), "")
	rig.Contains(t, h.InState("c", "failed").Error, "plugins/c/plugin.ts is nested too deeply")
}

func TestTranspilingIsConfined(t *testing.T) {
	t.Parallel()
	rig.Need(t, "node")
	h := startConfining(t)
	h.Write("stage/shared.ts", `export default "from outside" as string;`)
	const code = `export const go = async () => (await import("./shared")).default;`
	for name, read := range map[string]string{"closed": "", "granted": fmt.Sprintf("%q", h.Path("stage/shared.ts"))} {
		must(t, os.MkdirAll(h.Path("plugins/"+name), 0o755))
		must(t, os.Symlink(h.Path("stage/shared.ts"), h.Path("plugins/"+name+"/shared.ts")))
		putScript(h, name, "plugin.ts", code, `, "permissions": {"read": [`+read+`]}`)
	}
	h.Serving("closed", "1.0.0")
	h.Call("closed/go", nil).Fails("plugin_fault", "cannot read", "shared.ts: permission denied")
	h.Serving("granted", "1.0.0")
	rig.Equal(t, "the result", h.CLI("call", "granted/go"), "\"from outside\"\n")
}
