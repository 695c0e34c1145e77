package loader_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/plughost/plughost/loader"
)

func (h *harness) putAsking(permissions any, files layout) string {
	return h.put("p", object{"command": []string{"true"}, "permissions": permissions}, files)
}

func TestPermitRefusesPathsThatLeadToOthers(t *testing.T) {
	for _, c := range []struct{ kind, path, want string }{
		{"read", "/", "contains the state folder"},
		{"read", "../..", "contains the state folder"},
		{"read", "~", "contains the state folder"},
		{"write", "~/state", "contains the state folder"},
		{"read", "~/shortcut", "contains the state folder"},
		{"read", "~/state/data/other", "is in the state folder"},
		{"read", "~/vault", "contains a token"},
		{"read", "..", "other plugins' files"},
		{"read", "../other/config.json", "other plugins' files"},
		{"write", "../new", "other plugins' files"},
		{"write", "../_shared", "other plugins' files"},
		{"read", "~/more/other", "other plugins' files"},
		{"write", ".", "rewrite its own manifest"},
		{"write", "manifest.json", "may write to"},
		{"read", "exit", "a link that leaves the plugin's folder"},
		{"read", "../_shared", ""},
		{"read", ".", ""},
		{"write", "out", ""},
		{"write", "~/notes", ""},
	} {
		t.Run(c.kind+" "+c.path, func(t *testing.T) {
			h := newHarness(t)
			t.Setenv("HOME", h.dir)
			h.policy.Directories = []string{h.path("more")}
			layout{"vault/token": "t", "notes/a": "a"}.writeTo(t, h.dir)
			dir := h.putAsking(object{c.kind: []string{c.path}}, nil)
			for link, target := range map[string]string{"shortcut": "state", "state/token": "vault/token", "plugins/p/exit": "notes"} {
				noError(t, os.Symlink(h.path(target), h.path(link)))
			}
			if _, err := h.prepare(dir); c.want == "" {
				noError(t, err)
			} else {
				wantFailure(t, err, c.want)
			}
		})
	}
}

func TestPermitFollowsALinkedConfig(t *testing.T) {
	for target, want := range map[string]string{
		"state/token":               "is in the state folder",
		"state/data/other/a.json":   "is in the state folder",
		"plugins/other/config.json": "other plugins' files",
		"private/a.json":            "which the plugin may not read",
		"out/a.json":                "may write to",
		"out/onward":                "may write to",
		"notes/a.json":              "",
		"plugins/p/..data/a.json":   "",
	} {
		t.Run(target, func(t *testing.T) {
			h := newHarness(t)
			dir := h.putAsking(object{"read": []string{h.path("notes")}, "write": []string{h.path("out")}}, nil)
			layout{"notes/a.json": "{}", "out/a.json": "{}"}.writeTo(t, h.dir)
			noError(t, os.Symlink(h.path("notes/a.json"), h.path("out/onward")))
			layout{target: `{"secret": "hunter2"}`}.writeTo(t, h.dir)
			noError(t, os.Symlink(h.path(target), filepath.Join(dir, "config.json")))
			_, err := h.prepare(dir)
			if want == "" {
				noError(t, err)
			} else if wantFailure(t, err, want); strings.Contains(err.Error(), "hunter2") {
				t.Errorf("the error quotes the linked file: %v", err)
			}
		})
	}
}

func TestPermitGivesTheLinesThatUnblockAPlugin(t *testing.T) {
	h := newHarness(t)
	t.Setenv("OLD_KEY", "old value")
	t.Setenv("NEW_KEY", "new value")
	h.policy = loader.Sandbox{Require: true, Grants: map[string]loader.Grant{"p": {Read: []string{h.path("out")}, Env: []string{"OLD_KEY"}}}}
	dir := h.putAsking(
		object{"network": true, "read": []string{h.path("out/a"), h.path(`"my": notes`)}, "write": []string{h.path("out")}},
		layout{"config.json": `{"a": "${env:OLD_KEY}", "b": "${env:NEW_KEY}"}`})
	_, err := h.prepare(dir)
	wantFailure(t, err, "more than it is granted", "network: true", `env: ["OLD_KEY","NEW_KEY"]`)

	var settings struct{ Sandbox loader.Sandbox }
	_, lines, _ := strings.Cut(err.Error(), "\n")
	noError(t, yaml.Unmarshal([]byte(lines), &settings))
	h.policy.Grants = settings.Sandbox.Grants
	if _, err := h.prepare(dir); err != nil {
		wantFailure(t, err, "this system cannot enforce")
	}

	h.policy.Grants = map[string]loader.Grant{"p": {Network: true, Write: []string{h.dir}}}
	_, err = h.prepare(dir)
	wantFailure(t, err, "sandbox.grants.p", "contains the state folder")
}
