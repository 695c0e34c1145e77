package skill_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader/internal/skill"
	"github.com/plughost/plughost/manifest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve writes a Claude Code plugin, and returns its folder and a function that calls its first part.
func serve(t *testing.T, files map[string]string) (dir string, call func(in string) string) {
	dir = t.TempDir()
	files[manifest.ClaudePluginFileName] = `{"userConfig": {"team": {}, "token": {"sensitive": true}}}`
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	m, err := manifest.Read(dir)
	must(t, err)
	config, err := m.ParseConfig("", []byte(`{"team": "$1", "token": "hunter2"}`), nil)
	must(t, err)
	handler := skill.Handler(skill.Plugin{VersionDir: dir, SourceDir: "/kit", DataDir: "/data", Config: config}, m.Parts[0])
	return dir, func(in string) string {
		out, err := handler(t.Context(), wire.Call{}, json.RawMessage(in))
		if err != nil {
			return err.Error()
		}
		return string(out)
	}
}

func TestArgumentsOfACommand(t *testing.T) {
	const typed = `"arguments": "a \"b c\" $1"`
	for _, test := range []struct{ command, given, want string }{
		{"$ARGUMENTS", typed, `a \"b c\" $1`},
		{"$1, $2, $3, $4", typed, "a, b c, $1, $4"},
		{"$0, $1 and $ARGUMENTS[2]$ARGUMENTS[9]", typed, "a, b c and $1"},
		{"$1 for $0.50\n```\nbasename $0\n```", typed, "a for $0.50\\n```\\nbasename $0\\n```"},
		{`$1,500 \$1 $HOME \$HOME`, `"arguments": "a"`, `$1,500 $1 $HOME \\$HOME\n\nARGUMENTS: a`},
		{"---\narguments: who what\n---\n$who-ish $what $whom: $ARGUMENTS", `"who": "ann", "what": "b c"`, "ann-ish b c $whom: ann b c"},
		{"---\narguments: [who, what]\n---\n$who, $what.", `"arguments": "ann"`, "ann, ."},
		{"!`echo $1`", typed, "!`echo a`"},
		{"${CLAUDE_PLUGIN_ROOT} ${CLAUDE_PLUGIN_DATA} ${user_config.team} ${user_config.token} ${HOME} $1", `"arguments": "${user_config.team}"`,
			"/kit /data $1 [redacted] ${HOME} ${user_config.team}"},
	} {
		_, call := serve(t, map[string]string{"commands/c.md": test.command})
		if got := call(`{"arguments": {` + test.given + `}}`); !strings.Contains(got, `"text":"`+test.want+`"`) {
			t.Errorf("%s: got %s, want %s", test.command, got, test.want)
		}
	}
}

func TestSkillGivesOutOnlyWhatItLinksTo(t *testing.T) {
	dir, call := serve(t, map[string]string{
		"skills/a/SKILL.md": "See [this](../../shared/two%20words.md#top), `${CLAUDE_PLUGIN_ROOT}/templates/` and scripts/run.py.\n" +
			"Not [these](../../config.json), ../../.env, ../../keys/link.md, ../.. or keys/.",
		"skills/a/own.md": "own", "shared/two words.md": "then deep/next.md", "shared/deep/next.md": "next", "templates/t.txt": "t", "scripts/run.py": "run",
		"config.json": "secret", ".env": "secret", "keys/server.json": "secret", "../outside.md": "secret",
	})
	must(t, os.Symlink("../../outside.md", filepath.Join(dir, "keys/link.md")))
	const listed = `["own.md","../../scripts/run.py","../../shared/deep/next.md","../../shared/two words.md","../../templates/t.txt"]`
	if got := call("{}"); !strings.Contains(got, listed) || !strings.Contains(got, "`/kit/templates/`") {
		t.Errorf("got %s", got)
	}
	for file, want := range map[string]string{
		"own.md": "own", "/kit/skills/a/own.md": "own", "../../shared/two%20words.md#top": "then", "scripts/run.py": "run", "${CLAUDE_PLUGIN_ROOT}/templates/t.txt": "t",
		"../../config.json": "", "/kit/.env": "", "../../keys/server.json": "", "../../keys/link.md": "", "../../../outside.md": "", dir + "/skills/a/own.md": "",
	} {
		if got := call(`{"file": "` + file + `"}`); want == "" && !strings.Contains(got, "has no file") || want != "" && !strings.HasPrefix(got, `{"text":"`+want) {
			t.Errorf("%s: got %s, want %q", file, got, want)
		}
	}
}
