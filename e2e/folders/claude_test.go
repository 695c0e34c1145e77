package folders

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/e2e/internal/rig"
)

const claudeManifest = "/.claude-plugin/plugin.json"

func TestClaudePluginIsOnePlugin(t *testing.T) {
	t.Parallel()
	h, url := rig.New(t), remoteServer(t)
	local := func(env M) M {
		return M{"command": "python3", "args": []string{"${CLAUDE_PLUGIN_ROOT}/server.py", "${user_config.dirs}"}, "env": env}
	}
	for name, text := range map[string]string{
		claudeManifest: encode(M{"name": "kit", "version": "1.0.0", "userConfig": M{
			"token": M{"type": "string", "sensitive": true, "required": true}, "dirs": M{"type": "directory", "multiple": true},
		}}),
		"/.mcp.json": encode(M{
			"kit":   local(M{"DB": "${CLAUDE_PLUGIN_DATA}/db", "REGION": "${NO_SUCH_REGION:-eu}"}),
			"unset": local(M{"KEY": "${NO_SUCH_KEY}"}),
			"far":   M{"type": "http", "url": url, "headers": M{"Authorization": "Bearer ${user_config.token}"}},
			"login": M{"type": "http", "url": url},
		}),
		"/server.py":             serverCode(t),
		"/hooks/hooks.json":      `{"hooks": {"PreToolUse": [{}]}}`,
		"/commands/fix.md":       "Fix $1 after !`echo ran`",
		"/skills/notes/SKILL.md": "Follow [the style](../../STYLE.md).",
		"/STYLE.md":              "Short words.",
	} {
		h.Write("plugins/kit"+name, text)
	}
	const hooks = "its hooks are not run (PreToolUse), so they block no tool call here"
	rig.Contains(t, h.CLIFails("check"), ".mcp.json:", "NO_SUCH_KEY is not set", `the config has no "token"`, hooks)
	h.Start()
	h.Refused("kit", `the server "unset" of .mcp.json`, "NO_SUCH_KEY", `the server "far"`, `the server "login"`)
	rig.Contains(t, h.CLI("list"), hooks)
	own := ask(h, "kit/about", nil)
	rig.Equal(t, "the variables", []string{own.Env["DB"], own.Env["REGION"]}, []string{own.Env["CLAUDE_PLUGIN_DATA"] + "/db", "eu"})

	h.CLI("config", "kit", "token="+secret, "dirs[]=a", "dirs[]=b c")
	h.Call("kit/far_hello", nil).OK()
	rig.Equal(t, "the arguments", ask(h, "kit/about", nil).Args, []string{"a", "b c"})
	rig.Contains(t, h.CLIFails("config", "kit", "--unset", "token"), "would lose a part that works")
	if shown := h.CLI("config", "kit") + h.CLI("show", "kit") + h.Log(); strings.Contains(shown, secret) {
		t.Errorf("the secret is shown in\n%s", shown)
	}

	command := exec.Command(rig.Program(t), "mcp")
	command.Dir = h.Dir
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: command}, nil)
	must(t, err)
	defer session.Close()
	file, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "kit__notes", Arguments: M{"file": "../../STYLE.md"}})
	must(t, err)
	prompt, err := session.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "kit__fix", Arguments: map[string]string{"arguments": "12"}})
	must(t, err)
	rig.Contains(t, encode(file)+encode(prompt), "Short words.", "Fix 12 after !`echo ran`")

	h.Set("sandbox.require", true)
	rig.Contains(t, h.InState("kit", "blocked").Error, `env: ["NO_SUCH_KEY","NO_SUCH_REGION"]`)
}

func TestMarketplaceGivesItsPlugins(t *testing.T) {
	t.Parallel()
	h := rig.Start(t)
	h.Write("plugins/market/.claude-plugin/marketplace.json", encode(M{"plugins": []M{
		{"source": "./"}, {"source": "./a/b/c/deep"}, {"source": M{"source": "github", "repo": "acme/far"}}, {"source": "../../outside"},
	}}))
	h.Write("outside/commands/a.md", "Go.")
	h.Write("plugins/market/a/b/c/deep/skills/notes/SKILL.md", skillText(""))
	h.Write("plugins/market"+claudeManifest, `{"name": "top", "version": "2"}`)
	h.Write("plugins/market/commands/a.md", "Go.")
	h.Serving("top", "2.0.0")
	h.Serving("deep", "0.0.0")
	rig.Contains(t, h.CLI("check", "plugins/market"), "deep", "top", "2 of its plugins are kept elsewhere")
	rig.Equal(t, "a folder outside the marketplace", h.Status("outside").Name, "")
}

func TestFolderOfCommandsBecomesAGroup(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	h.Write("plugins/commands/stray.md", "Go.") // which does not make the plugin directory a plugin
	h.Write("plugins/team/commands/a.md", "Go.")
	h.Start()
	h.Serving("team", "0.0.0")
	h.Write("plugins/team/notes/SKILL.md", skillText(""))
	h.Serving("notes", "0.0.0")
	rig.Contains(t, h.CLI("check"), "plugins/team: is no plugin, so these are not read: commands")
}

func TestSkillThatLoadedAloneKeepsItsVersions(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	h.Write("plugins/notes-main/skills/notes/SKILL.md", skillText("Alone."))
	h.Start()
	alone := h.Serving("notes", "0.0.0")
	h.Stop()
	h.Write("plugins/notes-main"+claudeManifest, `{"name": "notes", "version": "1.0.0"}`)
	h.Start()
	h.Serving("notes", "1.0.0")
	h.CLI("rollback", "notes")
	h.Restart()
	rig.Equal(t, "the version after a rollback", h.Serving("notes", "0.0.0").Digest, alone.Digest)
	rig.Contains(t, h.Do("GET", "/v1/skills", nil).Body, `"plugin":"notes"`)
}
