package e2e

import (
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestAnAuthorsMistakeNamesItsRemedy(t *testing.T) {
	t.Parallel()
	rig.Need(t, "node")
	h := rig.New(t)
	for _, test := range []struct{ entry, code, want string }{
		{"plugin.py", "def go(name: str): ...", "put @plughost.tool above a function"},
		{"plugin.mjs", `import { tool } from "plughost"; const go = tool({}, () => 1);`, "export what tool() returns"},
		{"plugin.py", "import not_installed.part", "list the package in the plugin's requirements.txt"},
		{"plugin.mjs", `import "@not/installed";`, `list "@not/installed" under "dependencies" in the plugin's package.json`},
	} {
		h.Write("a/"+test.entry, test.code)
		h.Write("a/manifest.json", `{"name": "a", "version": "1.0.0", "entry": "`+test.entry+`"}`)
		h.Write("a/examples.json", `[{"tool": "go"}]`)
		rig.Contains(t, h.Exec(rig.Program(t), "test", "a").Text(), test.want)
	}

	h.Write("plugins/unpacked/manifest.json", `{"manifest_version": "0.3", "name": "A B", "server": {}}`)
	h.Write("plugins/dropped.mcpb", "")
	report := h.Exec(rig.Program(t), "check").Text()
	rig.Contains(t, report, "is the manifest of an MCP bundle; give `plughost add`", "dropped.mcpb: is an MCP bundle")
	rig.Lacks(t, report, "unknown field")
}

func TestASecretThatGitWouldCommitIsNamed(t *testing.T) {
	t.Parallel()
	const warning = "config.json holds a secret, and git does not ignore it"
	git := rig.Need(t, "git")
	h := rig.New(t)
	h.Env = append(h.Env, "KEY=from-the-host", "GIT_CEILING_DIRECTORIES="+h.Dir)
	h.Write("plugins/a/manifest.json", `{"name": "a", "version": "1.0.0", "entry": "plugin.py", "lazy": true,
		"config_schema": {"required": ["key"], "properties": {"key": {"type": "string", "writeOnly": true}}}}`)
	h.Write("plugins/a/plugin.py", "")
	run := func(args ...string) string { return h.Exec(rig.Program(t), args...).Text() }
	rig.Contains(t, run("check"), "set it with `plughost config a --secret key`")
	h.Start()
	rig.Lacks(t, run("config", "a", "key=outside-git"), warning)

	h.Exec(git, "init", "plugins")
	rig.Lacks(t, run("config", "a", "key=${env:KEY}")+run("check"), warning)
	rig.Contains(t, h.Exec("sh", "-c", `echo hunter2 | "$0" config a --secret key`, rig.Program(t)).Stderr, warning)
	rig.Contains(t, run("check"), warning)
	rig.Equal(t, "what git sees", strings.Fields(h.Exec(git, "-C", "plugins/a", "ls-files", "--others").Stdout), []string{"config.json", "manifest.json", "plugin.py"})

	h.Write("plugins/.gitignore", "config.json\n")
	rig.Lacks(t, run("config", "a", "key=ignored")+run("check"), warning)
	h.Exec(git, "-C", "plugins/a", "add", "--force", "config.json")
	rig.Contains(t, run("check"), warning, "git rm --cached")
}
