package e2e

import (
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestADeploymentLosesNoDataAndNoSettings(t *testing.T) {
	t.Parallel()
	book := rig.Plugin{Name: "book", Config: `{"mode": "prod"}`, Tools: []rig.M{{"name": "add"}}}.With(`
def add(ctx, args):
    with open("rows.txt", "a+") as rows:
        rows.write(args["row"])
        rows.seek(0)
        return rows.read()`)
	h := rig.Start(t, book)
	add := func(row string) (rows string) {
		h.Call("book/add", rig.M{"row": row}).Result(&rows)
		return rows
	}
	add("a")
	author := h.Afar(h.URL, h.Token)
	book.Config = ""
	author.Put(book.At("2.0.0"))
	rig.Contains(t, author.CLIFails("deploy", "plugins/book"), "would lose these settings", "mode")

	author.Write("plugins/book/config.json", `{"mode": "prod", "db": {"host": "x", "port": 1}}`)
	author.Write("plugins/book/rows.txt", "from a run by hand")
	rig.Contains(t, author.CLIFails("deploy", "plugins/book"), "would replace what the plugin has written", "rows.txt")
	h.CLI("disable", "book")
	rig.Contains(t, author.CLIFails("deploy", "plugins/book"), "would replace what the plugin has written", "rows.txt")
	h.CLI("enable", "book")
	author.Remove("plugins/book/rows.txt")
	author.CLI("deploy", "plugins/book")
	rig.Equal(t, "rows", add("b"), "ab")

	h.CLI("config", "book", "db.port=2")
	author.Write("plugins/book/config.json", "\n")
	rig.Contains(t, author.CLI("deploy", "plugins/book"), "unchanged")
	author.Write("plugins/book/config.json", `{"mode": "prod", "db": {"host": "y", "port": 1}}`)
	rig.Lacks(t, author.Exec(rig.Program(t), "deploy", "plugins/book").Text(), "replaces")
	rig.Equal[any](t, "db", h.Info("book").Config["db"], rig.M{"host": "y", "port": 2.0})

	for _, version := range []string{"3.0.0", "4.0.0"} {
		author.Put(book.At(version))
		if author.CLI("deploy", "plugins/book"); version == "3.0.0" {
			author.CLI("rollback", "book")
		}
	}
	author.Put(book.At("3.0.0"))
	rig.Contains(t, author.CLIFails("deploy", "plugins/book"), "an earlier rollback has rejected")
	author.Write("plugins/book/rows.txt", "seed ")
	rig.Contains(t, author.Exec(rig.Program(t), "deploy", "plugins/book", "--force").Text(), "is set aside: rows.txt")
	rig.Equal(t, "rows", add("c"), "seed c")
	rig.Contains(t, h.CLI("show", "book"), "set aside")

	rig.Contains(t, author.CLI("rollback", "book", "--dry-run"), "set aside for a file of this version's comes back")
	author.CLI("rollback", "book")
	rig.Equal(t, "rows, after a rollback", add("d"), "abd")
	author.Remove("plugins/book/rows.txt")
	author.Put(book.At("5.0.0"))
	author.CLI("deploy", "plugins/book")
	author.CLI("rollback", "book")
	author.Write("plugins/book/config.json", `{"mode": "mended"}`)
	rig.Contains(t, author.Exec(rig.Program(t), "deploy", "plugins/book").Text(), "brings back the code that a rollback has rejected", "is deployed")
}
