package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestGoSource(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	h.Install("greeter")
	h.Start()
	greet := func() (greeting string) {
		h.Call("greet", rig.M{"name": "Ada"}).Result(&greeting)
		return greeting
	}
	rig.Equal(t, "greeting", greet(), "Hello, Ada")

	h.Edit("plugins/greeter/main.go", `"Hello, "`, "salutation")
	h.Refused("greeter", "main.go:13", "undefined: salutation")
	rig.Equal(t, "greeting beside a compile error", greet(), "Hello, Ada")

	h.Edit("plugins/greeter/main.go", "salutation", `"Welcome, "`)
	h.Until("the new build serves", func() bool { return greet() == "Welcome, Ada" })
	h.CLI("rollback", "greeter")
	rig.Equal(t, "greeting after a rollback", greet(), "Hello, Ada")

	files, err := os.ReadDir(h.Path("plugins/greeter"))
	must(t, err)
	rig.Equal(t, "files in the author's folder", len(files), 2)
}

func TestCommand(t *testing.T) {
	t.Parallel()
	rig.Need(t, "jq")
	h := rig.New(t)
	h.Install("shell")
	h.Start()
	shout := func() (result rig.M) {
		h.Call("shout", rig.M{"text": "Hello"}).Result(&result)
		return result
	}
	rig.Equal(t, "result", shout(), rig.M{"text": "HELLO", "handovers": 0.0})
	h.Until("the stray line is logged", func() bool { return strings.Contains(h.CLI("logs", "shell"), "no message") })

	h.Edit("plugins/shell/plugin.sh", "ascii_upcase", "ascii_downcase")
	h.CLI("reload", "shell")
	rig.Equal(t, "text after an edit", shout()["text"], "hello")
}

func TestMissingInterpreterFailsThatPluginAlone(t *testing.T) {
	t.Parallel()
	h := rig.New(t, rig.Plugin{Name: "snake"})
	h.Install("greeter")
	h.Install("shell")
	bin := t.TempDir()
	for _, program := range []string{"sh", "jq"} {
		must(t, os.Symlink(rig.Need(t, program), filepath.Join(bin, program)))
	}
	h.Env = append(h.Env, "PATH="+bin)
	h.Start()

	rig.Contains(t, strings.ToLower(h.InState("snake", "failed").Error), "install", "python")
	rig.Contains(t, strings.ToLower(h.InState("greeter", "failed").Error), "install", "go")
	h.Call("shout", rig.M{"text": "still here"}).OK()
}
