package plugins_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

func TestPermissionGuard(t *testing.T) {
	f := start(t, "permission-guard")
	f.offer("fs", map[string]plugin.Func{"read": echo, "write": echo, "drop": echo, "run": echo})
	f.call("fs/drop", `{}`)

	dir := t.TempDir()
	write(t, dir+"/private/inner/a", "")
	write(t, dir+"/open/deep/a", "")
	must(t, os.Symlink(dir+"/private/inner", dir+"/open/in"))
	must(t, os.Symlink(dir+"/open/deep", dir+"/down"))
	must(t, os.Symlink("../private/unborn", dir+"/open/dangling"))
	must(t, os.Symlink("loop", dir+"/open/loop"))
	f.configure("permission-guard", object{"deny": []object{
		{"tool": "fs/write", "args": []string{"path", "paths"}, "path": filepath.Join(dir, "private")},
		{"tool": "read", "path": "*.pem"},
		{"tool": "fs/dr*", "reason": "ask an operator"},
		{"tool": "*/run", "args": []string{"command", "port"}, "matches": `^(sudo |22$)`},
	}})

	check := func(tool string, args any, denied bool) {
		t.Helper()
		if _, err := f.try(tool, args); errors.Is(err, host.Denied) != denied || !denied && err != nil {
			t.Errorf("%s %.200s gave the error %v, want denied = %v", tool, encode(args), err, denied)
		}
	}
	for file, denied := range map[string]bool{
		"DIR/private": true, "DIR/private/new/file": true, "DIR//./private/": true, "DIR/PRIVATE/a": true,
		"DIR/open/../private/a": true, "/../DIR/private/a": true, "DIR/missing/../private/a": true,
		"private/a": true, "open/../private/a": true, "../private/a": true,
		"DIR/open/in/new": true, "DIR/open/in/../a": true, "DIR/down/../open/in/a": true, "DIR/open/dangling": true,
		"DIR/" + strings.Repeat("./", 5000) + "open/in/a": true,
		"file://DIR/private/a":                            true, "FILE://localhostDIR/%70rivate/%zz": true, "file:DIR/private?a": true, "file://DIR/open/a": false,

		"DIR": false, "DIR/private-not/a": false, "DIR/private/../open/a": false, "DIR/open/private": false,
		"open/a": false, "DIR/open/loop": false, "": false,
	} {
		check("fs/write", object{"path": strings.Replace(file, "DIR", dir, 1)}, denied)
	}
	check("fs/write", object{"Paths": []string{"a", dir + "/private"}}, true)
	check("fs/write", object{"edits": []object{{"path": dir + "/private"}}}, true)
	check("fs/write", object{"path": "a", "content": dir + "/private"}, false)
	check("fs/read", object{"path": dir + "/private"}, false)
	check("fs/read", `{"any": "/srv/tls/key.pem"}`, true)
	check("fs/read", `{"any": "key.pem.txt", "size": 1e999}`, false)
	check("fs/run", `{"command": "sudo ls"}`, true)
	for _, port := range []string{"22", "22.0", "2.2e1"} {
		check("fs/run", `{"port": `+port+`}`, true)
	}
	check("fs/write", object{"paths": object{dir + "/private/a": "text"}}, true)
	check("fs/run", `{"command": "ls", "port": 2222}`, false)
	f.fails("fs/drop", `{}`, host.Denied, "fs/drop is not allowed: ask an operator")

	for rule, problem := range map[string]string{
		`{"reason": "none"}`:                `either "tool" or "model"`,
		`{"tool": "fs/["}`:                  "not a glob",
		`{"tool": "*", "path": "/a/**/b"}`:  "not a glob",
		`{"tool": "*", "args": ["path"]}`:   `needs "path" or "matches"`,
		`{"tool": "*", "matches": "(open"}`: "matches",
	} {
		mentions(t, f.SetConfig(t.Context(), "permission-guard", []byte(`{"deny": [`+rule+`]}`)), "deny[0]", problem)
	}
	check("fs/drop", `{}`, true)

	// A later hook cannot bring in what the guard would have refused.
	rewrite := func(context.Context, plugin.Call, json.RawMessage) (json.RawMessage, error) {
		return encode(`{"args": {"path": "key.pem"}}`), nil
	}
	must(t, f.Register(t.Context(), `{"name": "late", "version": "1.0.0", "events": [{"name": "pre_tool_call", "tools": ["fs/read"]}]}`, "",
		plugin.Plugin{Hooks: map[string]plugin.Func{"*": rewrite}}))
	check("fs/read", `{"path": "a"}`, true)

	f.configure("permission-guard", `{"deny": [{"tool": "fs/dr*"}, {"tool": "read", "path": "*.pem"},
		{"tool": "fs/*", "args": ["path"], "path": "/vault"}, {"model": "*", "matches": "top secret"}]}`)
	for _, payload := range []string{
		`{"tool": "fs/drop", "args": {}, "Tool": "fs/other"}`,
		`{"tool": "fs/write", "args": {"path": "/vault/a"}, "argſ": {"path": "a"}}`,
		`{"tool": "fs/drop/all", "args": {}}`,
		`{"tool": "fs/resource", "kind": "resource", "args": {"uri": "file:///vault/a"}}`,
	} {
		_, err := f.Emit(t.Context(), "pre_tool_call", json.RawMessage(payload))
		mentions(t, err, "is not allowed")
	}
	a := f.agent(nil)
	_, err := f.run(a, request{Input: "this is top secret"})
	mentions(t, err, "the model scripted is not allowed")
	_, err = f.run(a, request{Input: "read /vault/key.pem"})
	must(t, err)
}

func TestTokenAndAuditLog(t *testing.T) {
	f := start(t, "permission-guard", "audit-log")
	f.offer("fs", map[string]plugin.Func{"read": echo, "write": echo, "open": failWithArgs})
	f.configure("permission-guard", `{"token": "right-token", "deny": [{"tool": "write"}]}`)
	f.configure("audit-log", `{"show_args": ["path"]}`)

	f.call("fs/read", `{"path": "a\nb", "key": "hush"}`)
	f.fails("fs/write", `{"content": "hush"}`, host.Denied)
	f.fails("fs/open", `{"key": "hush"}`, host.ToolError, "hush")
	a := f.agent(nil)
	for _, headers := range []map[string]string{nil, {"authorization": "hush"}, {"other": "right-token"}} {
		_, err := f.run(a, request{Input: "hush", Headers: headers})
		mentions(t, err, `valid token in the header "authorization"`)
	}
	_, err := f.run(a, request{Input: "hush", Headers: map[string]string{"Authorization": "Bearer right-token"}})
	must(t, err)

	file := filepath.Join(f.StateDir(), "data", "audit-log", "audit.jsonl")
	log := read(t, file)
	if strings.Contains(log, "hush") || strings.Contains(log, "right-token") {
		t.Errorf("the log has a secret:\n%s", log)
	}
	var lines []object
	for text := range strings.Lines(log) {
		line := decode[object](t, []byte(text))
		for _, varies := range []string{"time", "task", "source", "attempt", "duration_ms"} {
			delete(line, varies)
		}
		lines = append(lines, line)
	}
	refusal := `{"event": "on_error", "outcome": "denied", "plugin": "permission-guard", "stage": "before_run"},`
	same(t, lines, `[
		{"event": "on_tool_done", "tool": "fs/read", "args": {"path": "a\nb", "key": "[hidden]"}, "outcome": "ok", "plugin": "fs"},
		{"event": "on_tool_done", "tool": "fs/write", "args": {"content": "[hidden]"}, "outcome": "denied", "plugin": "permission-guard", "stage": "pre_tool_call"},
		{"event": "on_tool_done", "tool": "fs/open", "args": {"key": "[hidden]"}, "outcome": "tool_error", "plugin": "fs", "stage": "run"},
		`+strings.Repeat(refusal, 3)+`
		{"event": "before_run"}, {"event": "after_run"}]`)

	must(t, os.Rename(file, file+".1"))
	mentions(t, f.SetConfig(t.Context(), "audit-log", []byte(`{"file": "audit.jsonl.1/log"}`)), "audit.jsonl.1/log")
	f.call("fs/read", `{}`)
	same(t, strings.Count(read(t, file), "\n"), 1)
}
