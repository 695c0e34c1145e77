package importer_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/plughost/plughost/cmd/plughost/internal/importer"
	"github.com/plughost/plughost/manifest"
)

// project is a folder with a client's configuration. Nothing in it is ever run.
type project struct {
	t   *testing.T
	dir string
}

func newProject(t *testing.T) project {
	t.Setenv("HOME", "/home/me")
	t.Setenv("SET", "from-host")
	p := project{t, t.TempDir()}
	p.write("server.js", "")
	p.write(".env", "# note\nexport A=\"x y\"\nB='$z' # note\n")
	p.write(".claude-plugin/plugin.json", `{"userConfig": {"port": {"default": 80}, "api_key": {"sensitive": true}}}`)
	p.write(".claude/settings.local.json", `{"disabledMcpjsonServers": ["rejected"]}`)
	p.write("token.txt", "from-file\n")
	return p
}

func (p project) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p project) write(name, text string) string {
	path := filepath.Join(p.dir, name)
	p.must(os.MkdirAll(filepath.Dir(path), 0o755))
	p.must(os.WriteFile(path, []byte(text), 0o644))
	return path
}

func (p project) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(p.dir, name))
	return string(text)
}

func asItIs(_, _ string) ([]string, error) { return nil, nil }

func (p project) run(name, text string) *importer.Report {
	p.t.Helper()
	servers, err := importer.Read(p.write(name, text), false)
	p.must(err)
	report, err := servers.Write([]string{filepath.Join(p.dir, "plugins")}, asItIs)
	p.must(err)
	return report
}

// outcome says how a host would reach the plugin "s", and what it would keep secret.
func (p project) outcome() (description string, secrets []string) {
	p.t.Helper()
	m, err := manifest.Read(filepath.Join(p.dir, "plugins/s"))
	p.must(err)
	config, err := m.ParseConfig("", []byte(p.read("plugins/s/config.json")), os.LookupEnv)
	p.must(err)
	expanded, err := m.Expand(config, os.LookupEnv, "DATA")
	p.must(err)
	server, env := expanded.Server, expanded.Env
	description = fmt.Sprintf("%s%s %q %q", server.Command, server.URL, server.Args, env)
	add := func(holds bool, format string, value any) {
		if holds {
			description += fmt.Sprintf(format, value)
		}
	}
	add(server.Headers != nil, " %v", server.Headers)
	add(server.Dir != "", " in %s", server.Dir)
	add(m.Timeout.String() != "10m0s", " within %v", m.Timeout)
	add(server.Transport != "", " over %s", server.Transport)
	add(server.OnlyTools != nil, " with only %v", server.OnlyTools)
	add(!reflect.ValueOf(server.OAuth).IsZero(), " as %v", server.OAuth)
	add(!m.Enabled, " %s", "disabled")
	for _, tool := range m.Tools {
		add(tool.Internal, " without %s", tool.Name)
		add(tool.Risk == "high", " confirming %s", tool.Name)
	}
	return strings.ReplaceAll(description, p.dir, "DIR"), config.Secrets
}

func TestDialects(t *testing.T) {
	expectImports(t, []importCase{
		{"Claude Desktop", "c.json", `{"mcpServers": {"s": {"command": "npx", "args": ["-y", "pkg", 8080], "env": {"P": "a$b", "N": 1}}}}`,
			`npx ["-y" "pkg" "8080"] ["N=1" "P=a$b"]`, ""},
		{"Claude Code", ".mcp.json", `{"mcpServers": {"s": {"type": "http", "url": "${UNSET:-https://example.com}/mcp", "headers": {"Authorization": "Bearer ${SET}"}}}}`,
			`https://example.com/mcp [] [] map[Authorization:Bearer from-host]`, "UNSET is not set"},
		{"Claude Code's projects", "c.json", `{"mcpServers": {}, "projects": {"/p": {"mcpServers": {"s": {"command": "./run"}}, "disabledMcpServers": ["s"]}}}`,
			`/p/run [] [] in /p disabled`, "as in the client"},
		{"VS Code", ".vscode/mcp.json", `{"servers": {"s": {"command": "node", "args": ["${workspaceFolder}${/}a", "${userHome}"], "envFile": "${workspaceFolder}/.env", "dev": {"watch": "*"}}},} // note`,
			`node ["DIR/a" "/home/me"] ["A=x y" "B=$z"] in DIR`, "not carried over: dev"},
		{"VS Code's inputs", "settings.json", `{"mcp": {"servers": {"s": {"command": "x", "env": {"K": "${input:api-key}"}}}}}`,
			`x [] ["K="] disabled`, `asks for "api_key"`},
		{"VS Code's sandbox", "c.json", `{"servers": {"s": {"command": "x", "sandboxEnabled": true}}}`, `x [] [] disabled`, "permissions"},
		{"Gemini CLI", ".gemini/settings.json", `{"mcpServers": {"s": {"command": "./run", "cwd": "./sub", "env": {"K": "$SET"}, "timeout": 90000, "excludeTools": ["rm"]}}}`,
			`DIR/sub/run [] ["K=from-host"] in DIR/sub within 1m30s without rm`, ""},
		{"Gemini CLI's httpUrl", "c.json", `{"mcpServers": {"s": {"httpUrl": "https://example.com/sse", "includeTools": ["a"]}}}`,
			`https://example.com/sse [] [] with only [a]`, ""},
		{"Cursor", ".cursor/mcp.json", `{"mcpServers": {"s": {"command": "node server.js", "env": {"K": "${env:SET}"}}}}`,
			`node ["server.js"] ["K=from-host"] in DIR`, ""},
		{"Windsurf", "c.json", `{"mcpServers": {"s": {"serverUrl": "https://example.com", "headers": {"K": "Bearer ${file:token.txt}"}}}}`,
			`https://example.com [] [] map[K:Bearer from-file]`, "has a copy"},
		{"Cline", "c.json", `{"mcpServers": {"s": {"type": "streamableHttp", "url": "https://example.com", "disabled": true, "timeout": 60, "alwaysAllow": ["a"]}}}`,
			`https://example.com [] [] within 1m0s disabled`, "not carried over: alwaysAllow"},
		{"Codex", "config.toml", "model = 'm'\n[mcp_servers.s]\ncommand = '~/run'\nargs = ['${SET}', '${env:SET}', '${config.x}']\nenv_vars = ['SET']\ntool_timeout_sec = 45\n[mcp_servers.s.env]\nK = '$SET'",
			`/home/me/run ["${SET}" "${env:SET}" "${config.x}"] ["K=$SET" "SET=from-host"] within 45s`, ""},
		{"Codex's url", "config.toml", "[mcp_servers.s]\nurl = 'https://example.com'\nbearer_token_env_var = 'SET'\nenv_http_headers = {K = 'SET'}\nenabled = false",
			`https://example.com [] [] map[Authorization:Bearer from-host K:from-host] disabled`, ""},
		{"a file that does not exist yet", "c.json", `{"s": {"command": "x", "args": ["--db", "notes.db"]}}`,
			`x ["--db" "notes.db"] [] in DIR`, "argument 2 names a path that is not in"},
		{"a folder that does not exist yet", "c.json", `{"s": {"command": "x", "args": ["--data-dir=store"]}}`, `x ["--data-dir=store"] [] in DIR`, "argument 1"},
		{"a file in a variable", "c.json", `{"s": {"command": "x", "env": {"DB": "sqlite:///a.db"}}}`, `x [] ["DB=sqlite:///a.db"] in DIR`, "DB names a path"},
		{"a project's server", ".mcp.json", `{"s": {"command": "x"}}`, `x [] [] in DIR`, "it runs in"},
		{"what only looks like a file", "c.json", `{"s": {"command": "x", "args": ["@a/next.js", "https://example.com/a.json", "/a.db", "${HOME}/a.db"]}}`,
			`x ["@a/next.js" "https://example.com/a.json" "/a.db" "/home/me/a.db"] []`, ""},
		{"plughost's own reference as text", "c.toml", "[mcp_servers.s]\ncommand = 'x'\nargs = ['${data_dir}']", `x ["${data_dir}"] []`, ""},
		{"bare", "c.json", `{"s": {"command": "x"}}`, `x [] []`, ""},
		{"without braces", "c.json", `"s": {"command": "x"},`, `x [] []`, ""},
		{"one server", "s.json", `{"command": "x"}`, `x [] []`, ""},
		{"a variable that the server expands", "c.json", `{"s": {"command": "x", "args": ["--header", "Authorization:${H}"], "env": {"H": "v"}}}`,
			`x ["--header" "Authorization:${H}"] ["H=v"]`, ""},
	})
}

type importCase struct{ name, file, text, want, note string }

func expectImports(t *testing.T, tests []importCase) {
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			p := newProject(t)
			report := p.run(test.file, test.text)
			if len(report.Imported) != 1 || !strings.Contains(strings.Join(report.Imported[0].Notes, "\n"), test.note) {
				t.Fatalf("got %+v, want one plugin with the note %q", report, test.note)
			}
			if got, _ := p.outcome(); got != test.want {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
		})
	}
}

func TestSecretsGoOnlyToTheConfig(t *testing.T) {
	const secret = "hunter2"
	for _, fields := range []string{
		`"command": "x", "env": {"API_KEY": "hunter2"}`,
		`"command": "x", "env": {"ANY": "Z-hunter2"}`,
		`"command": "x", "env": {"DB": "postgres://me:hunter2@${SET}/db"}`,
		`"command": "x", "args": ["--api-key", "hunter2"]`,
		`"command": "x", "args": ["--password=hunter2"]`,
		`"command": "x", "args": ["-u", "me", "-p", "hunter2"]`,
		`"command": "x", "args": ["postgresql://me:hunter2@localhost/db"]`,
		`"command": "x", "args": ["postgresql://me:hunter2/b@localhost/db"]`,
		`"command": "x", "args": ["jdbc:oracle:thin:me/hunter2@localhost:1521/db"]`,
		`"command": "x", "args": ["-e", "ANY=Z-hunter2"]`,
		`"command": "x", "args": ["--header", "Authorization: Bearer hunter2"]`,
		`"command": "x", "args": ["--config", "{\"apiKey\": \"hunter2\"}"]`,
		`"command": "x", "args": ["-c", "cd /; TOKEN=hunter2 run"]`,
		`"command": "x", "args": ["ghp_hunter2hunter2"]`,
		`"command": "x --token hunter2"`,
		`"url": "https://example.com/mcp?k=hunter2"`,
		`"url": "https://example.com/s/hunter2AbCdEfGhIjKl/mcp"`,
		`"url": "https://example.com", "headers": {"Authorization": "Bearer hunter2"}`,
		`"url": "https://example.com", "headers": {"X-Key": "${UNSET:-hunter2}"}`,
		`"url": "https://example.com", "bearer_token": "hunter2"`,
		`"url": "https://example.com", "oauth": {"clientId": "c", "clientSecret": "hunter2"}`,
		`"url": "https://example.com", "auth": {"CLIENT_ID": "c", "CLIENT_SECRET": "hunter2"}`,
		`"command": "sh", "args": ["-c", "TOKEN=hunter2 run"]`,
	} {
		p := newProject(t)
		report, _ := json.Marshal(p.run("c.json", `{"s": {`+fields+`}}`))
		given, secrets := p.outcome()
		info, err := os.Stat(filepath.Join(p.dir, "plugins/s/config.json"))
		switch shown := string(report) + p.read("plugins/s/manifest.json"); {
		case strings.Contains(shown, secret):
			t.Errorf("%s: the secret is in %s", fields, shown)
		case !strings.Contains(given, secret):
			t.Errorf("%s: the server gets only %s", fields, given)
		case !slices.ContainsFunc(secrets, func(s string) bool { return strings.Contains(s, secret) }):
			t.Errorf("%s: the secrets are %q", fields, secrets)
		case err != nil || info.Mode().Perm() != 0o600 || p.read("plugins/s/.gitignore") != "/config.json\n":
			t.Errorf("%s: config.json is not private", fields)
		}
	}
}

func TestOrdinaryValuesAreNoSecrets(t *testing.T) {
	p := newProject(t)
	p.run("c.json", `{"s": {"command": "npx", "args": ["-y", "@scope/server-keycloak@1.2.3", "--no-auth", "--port=80", "/srv/notes", "https://example.com/mcp"],
		"env": {"DEBUG": "1", "USE_AUTH": "false", "MODE": "production", "DB": "/srv/db.json"}}}`)
	if _, secrets := p.outcome(); len(secrets) > 0 {
		t.Errorf("the secrets are %q", secrets)
	}
}

func TestSkips(t *testing.T) {
	for server, reason := range map[string]string{
		`{"type": "ws", "url": "wss://example.com"}`:            `transport, "ws", is not supported`,
		`{"source": "extension", "settings": {"k": "hunter2"}}`: "an extension of Zed",
		`{"command": "x", "env_vars": [{"source": "local"}]}`:   `env_vars[0]: want a name`,
		`{"command": "x", "includeTools": {"a": true}}`:         "includeTools: want a list",
		`{"url": "example.com?k=hunter2"}`:                      "mcp.url: want an http or https URL",
		`{"command": "/bin/plughost", "args": ["mcp"]}`:         "plughost itself",
		`{"command": "x", "url": "https://example.com"}`:        "both",
		`{"command": "x", "args": "hunter2"}`:                   "args: want a list",
		`{"command": "K=hunter2 x"}`:                            "line for a shell",
		`{"command": "x", "args": ["${command:hunter2}"]}`:      "only the client can fill in",
		`{"command": "x", "envFile": "none"}`:                   "no such file",
		`{"command": "x", "env": {"PLUGHOST_TOKEN": "abc"}}`:    "belongs to the host",
		`"hunter2"`: "neither",
	} {
		p := newProject(t)
		report := p.run("c.json", `{"mcpServers": {"good": {"command": "x"}, "s": `+server+`}}`)
		written, _ := os.ReadDir(filepath.Join(p.dir, "plugins"))
		if got := fmt.Sprint(report.Skipped); !strings.Contains(got, reason) || strings.Contains(got, "hunter2") || len(written) != 1 {
			t.Errorf("%s: skipped %s and wrote %v, want the reason %q and one folder", server, got, written, reason)
		}
	}
}

func TestNothingIsOverwrittenOrShadowed(t *testing.T) {
	p := newProject(t)
	p.write("plugins/a/notes.txt", "mine")
	p.write("plugins/b", "mine")
	p.write("plugins/group/x/manifest.json", `{"name": "c", "version": "0.1", "command": ["x"]}`)
	report := p.run("c.json", `{"a": {"command": "x"}, "b": {"command": "x"}, "c": {"command": "x"}, "../d e": {"command": "first"}, "d/e": {"command": "x"}}`)
	if len(report.Imported) != 1 || len(report.Skipped) != 4 || !strings.Contains(p.read("plugins/d-e/manifest.json"), "first") {
		t.Errorf("got %+v, want only the first d-e", report)
	}
	if p.read("plugins/a/notes.txt")+p.read("plugins/a/manifest.json")+p.read("plugins/b") != "minemine" {
		t.Error("a file was changed")
	}
}

func TestBadFiles(t *testing.T) {
	for _, test := range []struct{ file, text, want string }{
		{"c.json", "{\n\"a\": hunter2}", "c.json:2: "},
		{"c.toml", "\na = hunter2", "c.toml:2: this is not valid TOML"},
		{"c.json", `{"theme": "dark"}`, "found no MCP server"},
		{"c.json", ``, "found no MCP server"},
		{"c.json", strings.Repeat(" ", 1<<20) + "\n{hunter2", "c.json:2: past 1 MiB, want"},
		{"c.json", `{"mcpServers": "` + strings.Repeat("a", 1<<20) + `"}`, "its servers alone are larger"},
		{"c.json", strings.Repeat(" ", 64<<20+1), "limit of 64 MiB"},
	} {
		p := newProject(t)
		_, err := importer.Read(p.write(test.file, test.text), false)
		if got := fmt.Sprint(err); !strings.Contains(got, test.want) || strings.Contains(got, "hunter2") {
			t.Errorf("got %s, want %q", got, test.want)
		}
	}
}
