package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// journalEnds waits until a plugin's last transition has this state and reason.
func journalEnds(h *rig.Host, name, state, reason string) {
	h.Until(fmt.Sprintf("the journal of %s ends with %s, %q", name, state, reason), func() bool {
		journal := h.Journal(name)
		return len(journal) > 0 && journal[len(journal)-1].State == state && strings.Contains(journal[len(journal)-1].Reason, reason)
	})
}

func TestJournalRecordsHowTroubleEnds(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{Name: "a"}, rig.Plugin{Name: "broken", Config: `{"ttl": 1}`})

	h.Edit("plugins/a/manifest.json", `"entry"`, `"entri"`)
	journalEnds(h, "a", "active", "a change was refused")
	h.Edit("plugins/a/manifest.json", `"entri"`, `"entry"`)
	journalEnds(h, "a", "active", "the refused change was taken back")

	journalEnds(h, "broken", "failed", "ttl")
	h.Remove("plugins/broken")
	journalEnds(h, "broken", "stopped", "it was removed")
}

func TestBlockedPluginSaysWhatBecameOfItsDependency(t *testing.T) {
	t.Parallel()
	h := rig.New(t, rig.Plugin{Name: "base"}, rig.Plugin{Name: "mid", Needs: rig.M{"base": "*"}}, rig.Plugin{Name: "top", Needs: rig.M{"mid": "*"}},
		rig.Plugin{Name: "orphan", Needs: rig.M{"absent": "*"}})
	h.Set("plugins.required", []string{"top"})
	h.Start()
	rig.Contains(t, h.InState("orphan", "blocked").Error, `"absent"`, "no plugin directory has it")
	rig.Equal(t, "the effect", effectOf(h, "top"), guardStatus{Required: true})

	h.Do("POST", "/v1/plugins/base/disable", nil).OK()
	for _, name := range []string{"mid", "top"} {
		rig.Contains(t, h.InState(name, "blocked").Error, `"base"`, "which is disabled by the disable command")
	}
	rig.Contains(t, effectOf(h, "top").Refusing, "all calls are refused")
}

func TestIdlePluginShowsItsSyntaxError(t *testing.T) {
	t.Parallel()
	rig.Need(t, "node")
	h := rig.New(t)
	ran := h.Path("stage/ran")
	plugins := map[string]struct{ entry, code, file, good, bad, place string }{
		"python": {"plugin.py", fmt.Sprintf("open(%q, 'w')\nfrom lib import help\n", ran), "lib/help.py", "x = 1\n", "x = 1\ndef f(:\n", "lib/help.py:2: SyntaxError"},
		"node":   {"plugin.mjs", `import "./help.mjs";`, "help.mjs", "let x;\n", "let x;\nlet = = 1;\n", "help.mjs:2: SyntaxError"},
		"golang": {"main.go", "package main\n", "help.go", "package main\n", "package main\nfunc {\n", "help.go:2:"},
	}
	for name, p := range plugins {
		h.Write("plugins/"+name+"/manifest.json", fmt.Sprintf(`{"name": %q, "version": "1.0.0", "lazy": true, "entry": %q}`, name, p.entry))
		h.Write("plugins/"+name+"/"+p.entry, p.code)
		h.Write("plugins/"+name+"/"+p.file, p.bad)
		h.Write("plugins/"+name+"/unused.py", "print 'never imported'")
	}
	h.Start()
	for _, name := range []string{"python", "node", "golang"} {
		p := plugins[name]
		h.Await(name, "shows its mistake", func(s rig.Status) bool { return s.State == "idle" && strings.Contains(s.Error, p.place) })
		journalEnds(h, name, "idle", p.place)
		h.Write("plugins/"+name+"/"+p.file, p.good)
		h.Await(name, "is mended", func(s rig.Status) bool { return s.State == "idle" && s.Error == "" })
		journalEnds(h, name, "idle", "it starts on its first call")
	}

	// Checks run one at a time, and a new one overtakes only those that have not begun.
	// So by the end of a third, those of the two mended plugins are over.
	h.Edit("plugins/python/plugin.py", "from lib", "form lib")
	for line := 3; line <= 5; line++ {
		h.Edit("plugins/python/plugin.py", "form lib", "\nform lib")
		place := fmt.Sprintf("plugin.py:%d: SyntaxError", line)
		h.Await("python", "shows its mistake", func(s rig.Status) bool { return strings.Contains(s.Error, place) })
	}
	rig.Equal(t, "errors of good code", h.Settle("node").Error+h.Settle("golang").Error, "")
	rig.Equal(t, "some of the code ran", h.Exec("test", "-e", ran).Exit == 0, false)
}

func TestFileThatIsSetAsideIsNamedInTheListAndInAReloadsAnswer(t *testing.T) {
	t.Parallel()
	h := rig.Start(t, rig.Plugin{Name: "a", Code: `def on_load(ctx, state): open("notes.txt", "a").write("mine")`})
	h.Write("plugins/a/notes.txt", "the author's")
	rig.Contains(t, h.CLI("reload", "a"), "its own notes.txt was set aside")
	rig.Contains(t, h.CLI("list"), "its own notes.txt was set aside")
	rig.Contains(t, h.CLI("rollback", "a", "--dry-run"), "It restores 1.0.0 (")
	h.CLI("rollback", "a")
	rig.Contains(t, h.CLI("reload", "a", "--dry-run"), "It sets aside what the plugin wrote", "notes.txt")
}

func TestUpgradeUnderWayIsShownAndItsCancellingIsTold(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a"}
	h := rig.Start(t, a)
	h.Put(a.At("2.0.0").With(`wait("import")`))
	h.Reached("import")
	rig.Contains(t, h.CLI("list"), "being upgraded to 2.0.0")
	rig.Contains(t, h.CLI("rollback", "a", "--dry-run"), "It cancels the upgrade to 2.0.0")
	rig.Contains(t, h.CLI("rollback", "a"), "a 1.0.0 is active: pinned", "It cancels the upgrade to 2.0.0")
}
