package manifest_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestFallbacksAndLists(t *testing.T) {
	const config = `{"dirs": ["a b", 2], "none": [], "one": "x", "blank": ""}`
	for server, want := range map[string]string{
		`"args": ["${config.dirs*}", "--dir=${config.dirs*}", "${config.one*}"]`:                    `["a b" "2" "--dir=a b" "--dir=2" "x"] [] map[] []`,
		`"args": ["${config.none*}", "--x=${config.unset*}", "end"]`:                                `["end"] [] map[] []`,
		`"args": ["${config.unset:-}", "${config.blank:-b}", "${env:UNSET:-${data_dir}/db}"]`:       `["" "b" "/d/db"] [] map[] []`,
		`"args": ["${env:KEY:-${env:UNSET}}", "${env:EMPTY:-e}", "$${env:KEY:-x}"]`:                 `["hunter2" "e" "${env:KEY:-x}"] [] map[] ["hunter2"]`,
		`"args": []}, "env": {"A": "${config.dirs*}", "B": "${config.unset*}"`:                      `[] ["A=a b,2"] map[] []`,
		`"url": "https://a.example", "headers": {"A": "${config.one*}", "B": "b ${config.unset*}"}`: `[] [] map[A:x] []`,

		`"args": ["${env:UNSET:-${env:OTHER}}"]`:                                            "OTHER is not set",
		`"args": ["${env:PLUGHOST_TOKEN:-x}"]`:                                              "belongs to the host",
		`"args": ["${env:UNSET:-${env:PLUGHOST_TOKEN}}"]`:                                   "belongs to the host",
		`"url": "${config.unset*}"`:                                                         "mcp.url: want an http or https URL",
		`"args": ["` + strings.Repeat("${env:A:-", 1000) + strings.Repeat("}", 1000) + `"]`: "no closing",
	} {
		if !strings.HasPrefix(server, `"url"`) {
			server = `"command": "c", ` + server
		}
		if got := expandServer(t, server, config); !strings.Contains(got, want) {
			t.Errorf("%.200s: got %s, want %s", server, got, want)
		}
	}
}

func expandServer(t *testing.T, server, configText string) string {
	m, err := read(t, `{"name": "p", "version": "1", "mcp": {`+server+`}}`)
	if err != nil {
		return err.Error()
	}
	config, err := m.ParseConfig("", []byte(configText), lookup)
	check(t, err)
	e, err := m.Expand(config, lookup, "/d")
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%q %q %v %q", e.Server.Args, e.Env, e.Server.Headers, e.Secrets)
}

func TestVariablesInFallbacksNeedAGrantToo(t *testing.T) {
	expect(t, mustRead(t, `"env": {"A": "${env:ONE:-${env:TWO:-x}}"}`).EnvNames(nil), "[ONE TWO]")
}
