package manifest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plughost/plughost/manifest"
)

type files = map[string]string

const (
	claudeFile = manifest.ClaudePluginFileName
	aSkill     = "---\ndescription: d\n---\n"
)

// claudeFolder makes a Claude Code plugin, whose plugin.json has the given fields.
func claudeFolder(t *testing.T, fields string, others files) string {
	dir := folder(t, others)
	write(t, filepath.Join(dir, claudeFile), "\uFEFF{\r\n"+fields+"}")
	return dir
}

func TestWhatMakesAClaudePlugin(t *testing.T) {
	const market, servers = ".claude-plugin/marketplace.json", `{"mcpServers": {"a": {"command": "a"}}}`
	for _, test := range []struct {
		files files
		want  string
	}{
		{files{"kit/skills/a/SKILL.md": "", "kit/agents/a.md": ""}, ""},
		{files{"kit/skills/a/SKILL.md": "", "kit/commands/a.md": ""}, claudeFile},
		{files{"kit/hooks/hooks.json": ""}, claudeFile},
		{files{"kit/commands/README.md": ""}, ""},
		{files{"kit/commands/a.md": "", "kit/more/other/manifest.json": ""}, ""},
		{files{"kit/commands/a.md": "", "kit/skills/group/a/SKILL.md": ""}, ""},
		{files{"kit/commands/a.md": "", "kit/SKILL.md": ""}, "SKILL.md"},
		{files{"kit/.mcp.json": servers, "kit/README.md": ""}, claudeFile},
		{files{"kit/.mcp.json": servers, "kit/src/main.go": ""}, ""},
		{files{"kit/.mcp.json": "${CLAUDE_PLUGIN_ROOT}", "kit/src/main.go": ""}, claudeFile},
		{files{"kit/skills/a/SKILL.md": "", market: `{"plugins": [{"source": "./kit/"}]} // ours`}, claudeFile},
		{files{"kit/skills/a/SKILL.md": "", "kit/" + market: `{"plugins": [{"source": "./"}]}`}, claudeFile},
		{files{"kit/skills/a/SKILL.md": "", "kit/" + market: `{"plugins": [{"source": "./"}, {"source": "./"}]}`}, ""},
		{files{"kit/" + claudeFile: "", "kit/SKILL.md": ""}, claudeFile},
		{files{"kit/" + claudeFile: "", "kit/plugin.json": `{"name": "for another program"}`, "kit/manifest.json": `{"manifest_version": 3}`}, claudeFile},
		{files{"kit/" + claudeFile: "", "kit/plugin.json": pluginHead + "}"}, "plugin.json"},
		{files{"kit/" + claudeFile: "", "kit/manifest.json": `{"name": "half sav`}, "manifest.json"},
	} {
		if got := manifest.Detect(filepath.Join(folder(t, test.files), "kit")); got != test.want {
			t.Errorf("%v: got %q, want %q", test.files, got, test.want)
		}
	}
}

func TestAnOptionsDefaultKnowsTheHomeFolder(t *testing.T) {
	t.Setenv("HOME", "/home/ada")
	m, err := manifest.Read(claudeFolder(t, `"userConfig": {"dir": {"default": "${HOME}/notes"}}`, nil))
	if err != nil || !strings.Contains(string(m.ConfigSchema), `"/home/ada/notes"`) {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestAnEmptyFolderHoldsNoHooks(t *testing.T) {
	for file, want := range map[string]int{"hooks/.gitkeep": 0, "hooks/check.sh": 1} {
		if m, err := manifest.Read(claudeFolder(t, "", files{file: ""})); err != nil || len(m.LeftOut) != want {
			t.Errorf("%s: got %+v, %v", file, m, err)
		}
	}
}

func TestClaudeSkillsAndCommandsAsPeopleWriteThem(t *testing.T) {
	expect(t, summary(claudeFolder(t, `"name": "My Kit", "author": "me", "skills": ["./skills", "./.claude/more"]`, files{
		"skills/bare/SKILL.md":      "# Bare\r\nskill\r\n\r\nBody",
		"skills/titled/SKILL.md":    "---\nname: A Title\ndescription: \"Use\" when: [x\n\n  it fits\n<example>\nuser: a\nuser: b\n---\nBody",
		".claude/more/own/SKILL.md": "---\ndescription: a\ndescription: b\n  disable-model-invocation: true\ndisable-model-invocation: false\n---\n",
		"commands/README.md":        "Our commands",
		"commands/bare.md":          "Fix $1",
		"commands/git/push.md":      "---\ndescription: [Push it]\nargument-hint: [remote] [branch]\nallowed-tools: Bash(git:*), Read\n---\n",
		"commands/named.md":         "---\narguments:\n- {name: who, description: A user}\n- what\n---\nHi",
	})),
		"My-Kit 0.0.0",
		`.claude/more/own {"description":"b disable-model-invocation: true","name":"own"} ""`,
		`skills/bare {"description":"Bare skill","instructions":true,"name":"bare"} "# Bare\nskill\n\nBody"`,
		`skills/titled {"description":"\"Use\" when: [x it fits","instructions":true,"name":"titled"} "Body"`,
		`commands/bare.md {"arguments":[{"description":"","name":"arguments"}],"description":"Fix $1","name":"bare"} "Fix $1"`,
		`commands/git/push.md {"arguments":[{"description":"[remote] [branch]","name":"arguments"}],"description":"Push it","name":"git-push"} ""`,
		`commands/named.md {"arguments":[{"description":"A user","name":"who"},{"description":"","name":"what"}],"description":"Hi","name":"named"} "Hi"`,
		`warning: notes/.claude-plugin/plugin.json:2: name: "My Kit" is no name for a plugin, so it is called "My-Kit"`,
		`warning: notes/.claude/more/own/SKILL.md: description: ends in "disable-model-invocation: true", which is read as that key; remove the spaces before it`)
}

func TestClaudePluginProblemsAndWhatIsLeftOut(t *testing.T) {
	for _, test := range []struct {
		fields string
		files  files
		want   string
	}{
		{`"name": 5`, nil, "refused: notes/.claude-plugin/plugin.json:2: name: found 5"},
		{`"userConfig": {"n": {"type": "int"}}`, nil, `refused: notes/.claude-plugin/plugin.json:2: userConfig.n.type: found "int"`},
		{`"commands": ["./a.md", "./gone"]`, files{"a.md": "a", "commands/b.md": "b"}, "gone fails: notes/.claude-plugin/plugin.json:2: commands[1]: the plugin's folder has no \"gone\"\na.md {"},
		{`"commands": {"go": {"source": "./a.md"}}`, files{"a.md": "a"}, `"name":"go"`},
		{"", files{"commands/a.md": "\r\n"}, "commands/a.md fails: notes/commands/a.md: the file is empty"},
		{`"name": "笔记"`, nil, `so it is called "notes"`},
		{`"skills": "../other"`, nil, "leads out of the plugin's folder"},
		{`"mcpServers": "/etc/hosts"`, nil, `want a path that starts with "./"`},
		{"", files{"SKILL.md": aSkill}, `. {"description":"d","instructions":true,"name":"notes"}`},
		{"", files{"skills/a/SKILL.md": "---\ndisable-model-invocation: true\nDeploy"}, "skills/a fails: notes/skills/a/SKILL.md:1: want front matter"},
		{"", files{".mcp.json": "{"}, ".mcp.json fails: notes/.mcp.json:1: invalid JSON"},
		{"", files{".mcp.json": `{"a": {"args": []}}`}, ".mcp.json/a fails: notes/.mcp.json:1: a.command: is required"},
		{"", files{".mcp.json": `{"a": {"command": "${PLUGHOST_TOKEN:-x}"}}`}, "belongs to the host"},
		{"", files{".mcp.json": `{"a": {"command": "${user_config.x}"}}`}, `there is no option "x"`},
		{`"mcpservers": {}`, nil, `mcpservers: ignored: did you mean "mcpServers"?`},

		{"", files{".mcp.json": `{"a": {"type": "ws", "url": "wss://a.example"}}`}, "notes/.mcp.json:1: a: this server is left out, since it uses WebSocket"},
		{"", files{".mcp.json": `{"a": {"url": "https://a.example", "headersHelper": "x"}}`}, `its "headersHelper" is not run`},
		{"", files{"hooks/hooks.json": `{"hooks": {"Stop": [{}], "PreToolUse": [{}]}}`}, "its hooks are not run (PreToolUse, Stop), so they block no tool call here"},
		{`"hooks": ["./broken.json"]`, files{"broken.json": "{"}, "its hooks are not run, so they block no tool call"},
		{`"hooks": {"Stop": [{}]}, "lspServers": {"go": {}}`, files{"agents/a.md": ""}, "not run (Stop)\nwarning: these parts are left out, since only Claude Code can use them: agents, LSP servers"},
		{"", files{"commands/a.md": "Status: !`git status`"}, "lines are not run, and stay as text, in: a"},
		{"", files{"hooks/guard.sh": ""}, "its hooks are not run, so they block no tool call"},
		{"", files{"skills/a.md": aSkill, "skills/notes.md": "# Notes", "skills/b/c/SKILL.md": aSkill, "skills/d/SKILL.md": aSkill, "skills/d/e/SKILL.md": aSkill},
			"a skill is skills/NAME/SKILL.md: skills/a.md, skills/b/c/SKILL.md"},
		{"", files{".claude-plugin/commands/a.md": ""}, "move it to the top"},
	} {
		expectParts(t, claudeFolder(t, test.fields, test.files), test.want)
	}
}

func TestClaudeServersAndTheirVariables(t *testing.T) {
	t.Setenv("CLAUDE_PROJECT_DIR", "/project")
	m, err := manifest.Read(claudeFolder(t, `
		"userConfig": {"token": {"sensitive": true, "required": true}, "port": {"type": "number"}, "dirs": {"multiple": true, "default": ["a", "b"]}},
		"mcpServers": ["./.mcp.json", "./more/servers.json", {"old": {"command": "bash", "args": ["-c", "f=1; echo ${f} ${EMPTY}"]}}]`, files{
		".mcp.json": `{"old": {"command": "replaced"}, "local": {"command": "${CLAUDE_PLUGIN_ROOT}/run",
			"args": ["${user_config.dirs}", "${UNSET:-${CLAUDE_PLUGIN_DATA}/db}", "${config.x}", 8],
			"env": {"KEY": "${KEY}", "PORT": "${user_config.port}"}}}`,
		"more/servers.json": `{"mcpServers": {
			"open": {"type": "http", "url": "${BASE:-https://a.example}/mcp", "headers": {"Authorization": "${UNSET:-}"}, "oauth": {"callbackPort": 80}},
			"unset": {"type": "sse", "url": "https://a.example/${UNSET}"},
			"unconfigured": {"url": "https://a.example", "headers": {"Key": "${user_config.token}"}}}}`,
	}))
	check(t, err)
	config, err := m.ParseConfig("", nil, lookup)
	check(t, err)
	e, err := m.Expand(config, lookup, "/data")
	check(t, err)
	var lines []string
	for i, part := range e.Parts {
		line := m.Parts[i].Path + " "
		if s := part.Server; s != nil {
			line += fmt.Sprintf("%s%s %q %v%s", s.Command, s.URL, s.Args, s.Headers, s.OAuth.RedirectURL)
		} else {
			_, message, _ := strings.Cut(part.Err.Error(), ": mcpServers.")
			line += message
		}
		lines = append(lines, line)
	}
	expect(t, strings.Join(lines, "\n"),
		`.mcp.json/local ${plugin_dir}/run ["a" "b" "/data/db" "${config.x}" "8"] map[]`,
		`servers.json/open https://a.example/mcp [] map[]http://localhost:80/callback`,
		`servers.json/unset unset.url: the environment variable UNSET is not set; set it where plughost starts`,
		`servers.json/unconfigured unconfigured.headers.Key: the config has no "token"; set it with `+"`plughost config my-pl-gin-1 --secret token`",
		`plugin.json/old bash ["-c" "f=1; echo ${f} "] map[]`)
	expect(t, e.Parts[0].Env, "[KEY=hunter2 CLAUDE_PLUGIN_DATA=/data CLAUDE_PLUGIN_ROOT=${plugin_dir} CLAUDE_PROJECT_DIR=/project]")
	expect(t, e.Secrets, "[hunter2]")
	expect(t, m.EnvNames(nil), "[BASE EMPTY KEY UNSET]")
}

func TestListedPluginIsReadWithoutItsMarketplace(t *testing.T) {
	market := folder(t, files{
		".claude-plugin/marketplace.json": `{"metadata": {"pluginRoot": "./p"}, "plugins": [{"source": "kit", "mcpServers": {"a": {}}}]}`,
		"p/kit/skills/a/SKILL.md":         aSkill,
	})
	source, stored := filepath.Join(market, "p/kit"), t.TempDir()
	check(t, os.CopyFS(stored, os.DirFS(source)))
	m, err := manifest.ReadStored(stored, source, "kit")
	check(t, err)
	expect(t, fmt.Sprint(m.Name, " ", m.Offers[0].Name, ": ", m.LeftOut), "kit a: what its entry in the marketplace declares is left out: mcpServers")
}
