package settings_test

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/cmd/plughost/internal/settings"
	"github.com/plughost/plughost/host"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, text string) (settings.Settings, error) {
	t.Chdir(t.TempDir())
	write(t, "config.yaml", text)
	return settings.Inputs{}.Load()
}

func projectFile(t *testing.T, path string) string {
	text, err := os.ReadFile("../../../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestExampleHoldsTheDefaults(t *testing.T) {
	got, err := load(t, projectFile(t, "config.example.yaml"))
	want := settings.Defaults()
	want.Plugins.Directories = []settings.Path{settings.Path(want.Directories()[0])}
	want.Plugins.Disabled, want.Plugins.Required, want.Plugins.PriorityOverrides = []string{}, []string{}, map[string]int{}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestManualsExampleLoads(t *testing.T) {
	_, example, _ := strings.Cut(projectFile(t, "docs/settings.md"), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	if s, err := load(t, example); err != nil || s.Host().Probation != 5*time.Minute {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestEveryKeyReachesTheHostHoweverItIsSaved(t *testing.T) {
	const text = `plugins:
  directories: [./blåbær, /opt/my plugins]
  auto_scan: false
  disabled: &old [a]
  required: *old
  priority_overrides: {b: -5}
reload: {debounce: 1s, rescan: 1m, probation: 0, build_timeout: 2m}
tools: {confirm_from: never}
sandbox: {require: true, grants: {b: {network: true, read: [~/maps], env: [KEY]}}}
state_dir:
log: {level: WARNING}
`
	want := host.Settings{
		Dirs: []string{"blåbær", "/opt/my plugins"}, ManualScan: true, Disabled: []string{"a"}, Required: []string{"a"},
		Priorities: map[string]int{"b": -5}, Debounce: time.Second, Rescan: time.Minute, BuildTimeout: 2 * time.Minute, Probation: -1, ConfirmFrom: "never", LogLevel: "warn",
		Sandbox: host.Sandbox{Require: true, Grants: map[string]host.Grant{"b": {Network: true, Read: []string{"~/maps"}, Env: []string{"KEY"}}}},
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for name, saved := range map[string]string{
		"plain": text, "BOM": "\ufeff" + text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "UTF-16": utf16, "markers": "---\n" + text + "---\n",
	} {
		if s, err := load(t, saved); err != nil || !reflect.DeepEqual(s.Host(), want) || s.StateDir != ".plughost" {
			t.Errorf("%s: got %+v, %v", name, s.Host(), err)
		}
	}
}

// These keys are derived from the names of fields in other packages.
func TestEveryKeyReachesTheAgent(t *testing.T) {
	s, err := load(t, `models: {m: {base_url: "http://127.0.0.1:1/v1", model: small, api_key: k, timeout: 2s}}
agents: {a: {model: m, system: Be brief, tools: [x/*], max_steps: 3, auto_approve: true}}`)
	if err != nil {
		t.Fatal(err)
	}
	want := agent.Settings{
		Models: map[string]agent.Model{"m": {BaseURL: "http://127.0.0.1:1/v1", Model: "small", APIKey: "k", Timeout: 2 * time.Second}},
		Agents: map[string]agent.Profile{"a": {Model: "m", System: "Be brief", Tools: []string{"x/*"}, MaxSteps: 3, AutoApprove: true}},
	}
	if got, err := s.Agent(); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestOnlyTheHostReadsAKeyFromTheEnvironment(t *testing.T) {
	s, err := load(t, "models:\n  m:\n    base_url: http://127.0.0.1:1/v1\n    api_key: ${env:MODEL_KEY}\nagents: {bare: {tools: []}, full: {tools: }}")
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("MODEL_KEY", "")
	if _, err := s.Agent(); err == nil || err.Error() != "models.m.api_key: the variable MODEL_KEY is not set in the host's environment" {
		t.Errorf("without the variable: %v", err)
	}
	t.Setenv("MODEL_KEY", "sk-1\n")
	got, err := s.Agent()
	if err != nil || got.Models["m"].APIKey != "sk-1" || got.Agents["bare"].Tools == nil || got.Agents["full"].Tools != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestProblems(t *testing.T) {
	for text, want := range map[string]string{
		"reload:\n  debonce: 1s\nlog: {level: loud}": `config.yaml:2: reload.debonce: unknown setting; did you mean "debounce"?` + "\n" +
			`config.yaml:3: log.level: must be debug, info, warn or error, found "loud"`,
		"log: {colour: true}":                        "config.yaml:1: log.colour: unknown setting; the settings here are format, level",
		"reload: {rescan: 30}":                       `config.yaml:1: reload.rescan: must be a length of time with a unit, such as 200ms, 30s, 5m or 1h, found "30"`,
		"reload: {rescan: 0s}":                       `config.yaml:1: reload.rescan: must be at least 1ms, found "0s"`,
		"plugins: {directories: here}":               `config.yaml:1: plugins.directories: must be a list, such as [a, b], found "here"`,
		"plugins: {auto_scan: 2}":                    `config.yaml:1: plugins.auto_scan: must be true or false, found "2"`,
		"plugins: {priority_overrides: {a: 1.9}}":    `config.yaml:1: plugins.priority_overrides.a: must be a whole number, found "1.9"`,
		"admin: {listen: 7420}":                      `config.yaml:1: admin.listen: must be host:port, such as 127.0.0.1:7420, found "7420"`,
		"state_dir: a\nstate_dir: b":                 "config.yaml:2: state_dir: is already set on line 1",
		"state_dir: &a [*a]":                         "config.yaml:1: state_dir: must be a single value, found a list",
		"models: {m: {base_url: 'https://me:pw@h'}}": "config.yaml: models.m.base_url: must be an address such as https://HOST/v1, with no password in it",
		"agents: {a: {tools: ['[']}}":                `config.yaml: agents.a.tools: "[" is not a name, or a pattern such as files/*`,
		"slots: {sessions: a}":                       "config.yaml: slots.sessions: unknown slot; the slots are prompt_generator, model_requester, response_parser, tool_manager, session",
		"```yaml\nlog:\n```":                         "config.yaml:1: found a backtick; remove the Markdown fence around the settings",
		"- a":                                        `config.yaml:1: must be a section of "key: value" lines, found a list`,
		"log:\n---\nlog:":                            `config.yaml:2: a second document begins here; remove the "---"`,
		"log:\n\tlevel: info":                        "config.yaml:2: found character that cannot start any token (indent with spaces, not tabs, and quote a value that starts with a symbol)",
		"state_dir: bl\xe5b\xe6r":                    "config.yaml: invalid trailing UTF-8 octet (save the file as UTF-8)",
		strings.Repeat("#", 1<<20+1):                 "reading the settings: config.yaml is over the limit of 1 MB",
	} {
		if _, err := load(t, text); err == nil || err.Error() != want {
			t.Errorf("%.40q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestInvisibleCharacters(t *testing.T) {
	for text, want := range map[string]string{
		"log:\n~~level: warn\n~~format: json":              "config.yaml:2: found a no-break space (U+00A0)",
		"# a~note\nlog:\n  level:~warn\n  format: json":    "config.yaml:3: found a no-break space",
		"state_dir: a~b\r\nplugins: {disabled: [a,~b]}":    "config.yaml:2: found a no-break space",
		"plugins:\n  required:\n    -~guard":               "config.yaml:3: found a no-break space",
		"plugins:\n  disabled:\n    - a~":                  "config.yaml:3: found a no-break space",
		"log: {}\n~\nreload: {}":                           "config.yaml:2: found a no-break space",
		"log: {}\n\u200bstate_dir: a\n":                    "config.yaml:2: found the invisible character U+200B",
		"\ufeffstate_dir: a~b # a~note":                    "<nil>",
		"agents:\n  a:\n    system: Note:~be brief":        "<nil>",
		"agents:\n  a:\n    system: |\n      ~Be~brief~\n": "<nil>",
		`agents: {a: {system: "~Be brief"}}`:               "<nil>",
	} {
		if _, err := load(t, strings.ReplaceAll(text, "~", "\u00a0")); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestPathsAreRelativeToTheFile(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", "/home/me")
	write(t, dir+"/host.yaml", "plugins: {directories: [mine, ~/more]}\nstate_dir: ./state")
	s, err := settings.Inputs{File: dir + "/host.yaml"}.Load()
	if err != nil || !reflect.DeepEqual(s.Directories(), []string{dir + "/mine", "/home/me/more"}) || string(s.StateDir) != dir+"/state" {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestOnlyANamedFileMustExist(t *testing.T) {
	t.Chdir(t.TempDir())
	if _, err := (settings.Inputs{}).Load(); err != nil {
		t.Error(err)
	}
	if _, err := (settings.Inputs{File: "config.yaml"}).Load(); err == nil {
		t.Error("a missing file was accepted")
	}
}

func TestFollow(t *testing.T) {
	t.Chdir(t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		_, follower, err := settings.Inputs{StateDir: "flag"}.Follow()
		if err != nil {
			t.Fatal(err)
		}
		reports := make(chan string, 10)
		go follower.Run(t.Context(), func(s settings.Settings, err error) {
			if err != nil {
				reports <- "refused"
			} else {
				reports <- s.Log.Level.String() + " " + string(s.StateDir)
			}
		})
		for _, step := range []struct{ text, want string }{
			{"{log: {level: warn}, state_dir: file}", "warn flag"},
			{"", ""}, // in the middle of a save
			{"log: {level: ", "refused"},
			{"log: {level: ", ""},
			{"log: {level: error}", "error flag"},
			{"", ""},
			{"", "refused"}, // it has stayed empty
			{"{}", "info flag"},
		} {
			write(t, "config.yaml", step.text)
			time.Sleep(1550 * time.Millisecond) // on the fake clock
			var got string
			for len(reports) > 0 {
				got += <-reports
			}
			if got != step.want {
				t.Errorf("after %q: got %q, want %q", step.text, got, step.want)
			}
		}
	})
}
