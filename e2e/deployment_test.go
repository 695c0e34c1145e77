package e2e

import (
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// arrives writes one file of plugin a, and waits until the resulting mixture serves.
func arrives(h *rig.Host, file, text string) {
	before := h.Status("a").Digest
	h.Write("plugins/a/"+file, text)
	h.Await("a", "serves with "+file, func(s rig.Status) bool { return s.Digest != before && s.State == "active" })
}

func TestFilesOfOneDeploymentPushOneEntry(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a"}
	h := rig.Start(t, a)
	first := h.Status("a").Digest
	next := h.Files(a.At("2.0.0"))
	arrives(h, "helper.py", "")
	arrives(h, "manifest.json", next["manifest.json"])
	arrives(h, "plugin.py", next["plugin.py"])
	arrives(h, "words.txt", "")
	rig.Equal(t, "stack", h.Status("a").Stack(), []string{"1.0.0"})

	arrives(h, "helper.py", "# a second save is a version of its own")
	rig.Equal(t, "stack", h.Status("a").Stack(), []string{"2.0.0", "1.0.0"})
	h.CLI("rollback", "a")
	h.CLI("rollback", "a")
	rig.Equal(t, "the release before", h.Status("a").Digest, first)
}

func TestMissingFileLiftsThePin(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a"}
	h := rig.Start(t, a)
	halfCopied := func(version, module string) {
		h.Upgrade(a.With("def relay(ctx, args): import "+module), version)
		failThrice(h, "a/relay")
		h.Await("a", "is pinned", func(s rig.Status) bool { return s.Pinned && s.State == "active" })
	}

	halfCopied("2.0.0", "first")
	h.Write("plugins/a/first.py", "")
	rig.Equal(t, "pinned", h.Serving("a", "2.0.0").Pinned, false)
	h.Call("a/relay", nil).OK()

	halfCopied("3.0.0", "second")
	h.Stop()
	h.Write("plugins/a/second.py", "")
	h.Start()
	rig.Equal(t, "stack", h.Serving("a", "3.0.0").Stack(), []string{"2.0.0", "1.0.0"})
}

func TestNameThatWasGoneComesBackWithItsStackAndStateOnly(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a", Stateful: true}
	h := rig.Start(t, a)
	h.Upgrade(a.With(`print("said before the removal", flush=True)`), "2.0.0")
	h.Info("a")
	h.Until("the line is logged", func() bool { return strings.Contains(h.CLI("logs", "a"), "before the removal") })
	h.Remove("plugins/a")
	h.Await("a", "is gone", func(s rig.Status) bool { return s.Name == "" })

	h.Upgrade(a, "3.0.0")
	rig.Equal(t, "stack", h.Status("a").Stack(), []string{"2.0.0", "1.0.0"})
	rig.Equal(t, "count", h.Info("a").Count, 2)
	rig.Equal(t, "the old log is held", strings.Contains(h.CLI("logs", "a"), "before the removal"), false)
}

func TestPackagesJoinTheDeploymentThatAskedForThem(t *testing.T) {
	t.Parallel()
	a := rig.Plugin{Name: "a"}
	h := rig.New(t, a)
	install := func(version string) {
		h.Write("plugins/a/node_modules/six/index.js", version)
		h.Write("plugins/a/package-lock.json", version)
		h.CLI("reload", "a")
	}
	h.Write("plugins/a/package.json", `{"dependencies": {"six": "1"}}`)
	h.Write("plugins/a/node_modules/six/index.js", "1")
	h.Start()
	first := h.Status("a").Digest

	arrives(h, "package.json", `{"dependencies": {"six": "2"}}`)
	install("2, in part")
	install("2") // for other files, a second change begins the next deployment
	rig.Equal(t, "versions on the stack", len(h.Status("a").History), 1)
	h.CLI("rollback", "a")
	rig.Equal(t, "the release before", h.Status("a").Digest, first)

	h.CLI("reload", "a")
	install("3") // nothing has asked for these
	rig.Equal(t, "versions on the stack", len(h.Status("a").History), 2)
}
