package e2e

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// TestTestingPage runs the console blocks of docs/testing.md, and saves its file.
func TestTestingPage(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3")
	h := rig.New(t)
	blocks := regexp.MustCompile("(?s)(?:`([^`\n]+)`:\n\n)?```(\\w+)\n(.*?)```\n").FindAllStringSubmatch(readPage(t, "docs/testing.md"), -1)
	rig.Equal(t, "the number of blocks", len(blocks), 3)
	for _, block := range blocks {
		if block[1] != "" {
			h.Write(block[1], block[3])
			continue
		}
		for _, step := range regexp.MustCompile(`(?m)^\$ `).Split(block[3], -1)[1:] {
			command, want, _ := strings.Cut(step, "\n")
			rig.Equal(t, command, h.Exec("sh", "-c", command).Text(), want)
		}
	}
}

func TestEditorFilesAreNoPartOfThePlugin(t *testing.T) {
	t.Parallel()
	for language, need := range map[string]struct{ program, sdk string }{
		"python": {"python3", "__init__.py"}, "js": {"node", "index.js"}, "ts": {"node", "index.js"},
		"go": {"go", "sdk/plugin/errors.go"},
	} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			rig.Need(t, need.program)
			h := rig.Start(t)
			h.CLI("new", "a", "--lang", language)
			before := h.Serving("a", "1.0.0")
			rig.Equal(t, "the plugin's states", h.States("a"), "starting active")

			var manifest struct {
				Schema string `json:"$schema"`
			}
			must(t, json.Unmarshal([]byte(h.Read("plugins/a/manifest.json")), &manifest))
			rig.Contains(t, h.Read("plugins/a/"+manifest.Schema), `"test_on_reload"`)
			if language == "go" {
				rig.Equal(t, "go vet", h.Exec("env", "GOPROXY=off", "go", "-C", "plugins/a", "vet", "."), rig.Output{})
			}

			if language == "ts" { // with an extension, either tsx or tsc gets the wrong file
				rig.Contains(t, h.Read("plugins/a/tsconfig.json"), `"./plughost/index"`, `"./plughost/testing"`)
			}

			h.Edit("plugins/a/plughost/"+need.sdk, "Deny", "} broken (")
			h.CLI("reload", "a")
			rig.Equal(t, "the digest", h.Status("a").Digest, before.Digest)
			h.Edit("plugins/a/manifest.json", `"/plughost", `, "") // even then the host's SDK is the one in use
			h.CLI("test", "plugins/a")
		})
	}
}

func TestNewOverwritesNothing(t *testing.T) {
	t.Parallel()
	h := rig.New(t, rig.Plugin{Name: "a", Folder: "group/other"})
	must(t, os.Mkdir(h.Path("plugins/empty"), 0o755))
	h.Write("plugins/file", "mine")
	rig.Contains(t, h.CLIFails("new", "a"), "group/other", `is named "a" already`)
	rig.Contains(t, h.CLIFails("new", "empty"), "exists already")
	rig.Contains(t, h.CLIFails("new", "file"), "exists already")
	rig.Contains(t, h.CLIFails("new", "b", "--plugins", "plugins/group/other"), "is a plugin itself")
	for _, name := range []string{"../a", "a/b", "_a", ".a", "a b", `a", "x-": "`} {
		rig.Equal(t, "the exit code for "+name, h.Exec(rig.Program(t), "new", name).Exit, 2)
	}
	rig.Equal(t, "the folder", h.Exec("ls", "-A", "plugins").Stdout, "empty\nfile\ngroup\n")

	rig.Contains(t, h.CLI("new", "b", "--plugins", "my plugins/new"), `plughost test 'my plugins/new/b'`)
}
