package loader_test

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader"
)

const (
	sitePackages = "/lib/python3.12/site-packages/"
	skillText    = "---\ndescription: Says hello.\n---\nSay hello.\n"
)

func pack(t *testing.T, dir string) loader.Upload {
	t.Helper()
	upload, err := loader.Pack(dir)
	noError(t, err)
	return upload
}

// deploy does what a host does with a folder that is deployed.
func (h *harness) deploy(t *testing.T, dir string) *loader.Folder {
	t.Helper()
	upload := pack(t, dir)
	_, err := h.Unpack(t.Context(), upload.Name, upload.Digest, upload.Archive)
	noError(t, err)
	f := h.LayOut(upload.Name, upload.Digest, upload.Config, nil)
	noError(t, f.Err)
	noError(t, h.Capture(t.Context(), f))
	return f
}

func TestEveryKindOfFolderArrivesAsTheSameVersion(t *testing.T) {
	h := newHarness(t)
	for name, files := range map[string]layout{
		"a": {
			"manifest.json": manifestText(), "plugin.py": "pass", "bin/run": "#!/bin/sh", "bin/up": "-> ../plugin.py", "gone": "-> nothing",
			"ünï/" + strings.Repeat("long", 60): "", ".env": "LEVEL=debug\nAPI_KEY=\n", ".env.example": "API_KEY=sk-0123456789abcdef",
		},
		"Skill":  {"SKILL.md": skillText, "config.json": "a file like any other"},
		"Server": {".mcp.json": `{"mcpServers": {"s": {"command": "${CLAUDE_PLUGIN_ROOT}/s"}}}`, "s": "#!/bin/sh"},
		"claude": {".claude-plugin/plugin.json": `{"name": "claude"}`, "skills/hello/SKILL.md": skillText},
		"bundle": {
			"manifest.json":        `{"name": "bundle", "version": "1.0.0", "mcp": {"command": "node", "args": ["index.js"], "cwd": "bundle"}}`,
			"bundle/manifest.json": "{}", "bundle/node_modules/dep/index.js": "",
		},
	} {
		dir := files.writeTo(t, filepath.Join(realTempDir(t), name))
		_ = os.WriteFile(dir+"/caf\xe9", nil, 0o644) // not every file system takes a name that is no UTF-8
		local, f := readFolder(t, dir, nil), h.deploy(t, dir)
		if f.Manifest.Name != name || f.Digest != local.Digest || !maps.Equal(f.Files, local.Files) || !bytes.Equal(f.Config, local.Config) {
			t.Errorf("%s arrived as %s with %v, want %v", name, f.Manifest.Name, f.Files, local.Files)
		}
	}
}

func TestUploadLeavesOutWhatIsNoSource(t *testing.T) {
	sources := layout{"manifest.json": manifestText(`"ignore": ["*.log"]`), "requirements.txt": "dep", "package.json": `{"devDependencies": {"tool": "1"}}`}
	clean := pack(t, folderWith(t, sources))
	dir := layout{
		"config.json": `{"key": "${env:UNSET}"}`, ".git/HEAD": "", "plugin.py~": "", "run.log": "", "plughost-source.json": "{}",
		"state/plughost-state.json": "{}", "state/token": "secret", "node_modules/tool/index.js": "",
		".venv" + sitePackages + "dep-1.dist-info/RECORD": "", "my env/pyvenv.cfg": "", "my env/bin/python": "-> /usr/bin/python3",
	}.writeTo(t, folderWith(t, sources))
	noError(t, errors.Join(os.Chmod(dir+"/plugin.py", 0o600), os.Chtimes(dir+"/plugin.py", time.Time{}, time.Unix(1, 0))))
	if littered := pack(t, dir); littered.Digest != clean.Digest || !bytes.Equal(littered.Archive, clean.Archive) || string(littered.Config) != `{"key": "${env:UNSET}"}` {
		t.Errorf("got %s with the config %s, want the archive of %s", littered.Digest, littered.Config, clean.Digest)
	}
}

func TestPackRefusesWhatCannotRunElsewhere(t *testing.T) {
	command := func(words string) string { return `{"name": "a", "version": "1.0.0", "command": [` + words + `]}` }
	for want, files := range map[string]layout{
		`manifest.json:1: version: `:              {"manifest.json": `{"name": "a", "version": 1, "entry": "plugin.py"}`},
		`requirements.txt:1: found "dep=1"`:       {"requirements.txt": "dep=1"},
		`config.json: `:                           {"config.json": strings.Repeat(" ", 1<<20+1)},
		`such as "dep": run ` + "`pip freeze":     {"env/pyvenv.cfg": "", "env" + sitePackages + "dep-1.dist-info/RECORD": ""},
		`such as "dep": list them under`:          {"node_modules/dep/index.js": ""},
		`web/node_modules: is not uploaded`:       {"package.json": `{"dependencies": {"a": "1"}}`, "web/node_modules/dep/index.js": ""},
		`names "env", which is not uploaded`:      {"manifest.json": command(`"env/bin/python"`), "env/pyvenv.cfg": "", "requirements.txt": "dep"},
		`write ${plugin_dir} in place of`:         {"manifest.json": command(`"python3", "DIR/plugin.py"`)},
		`"../serve.py" is outside the folder`:     {"manifest.json": command(`"python3", "../serve.py"`)},
		`"../lib" is outside the folder`:          {"requirements.txt": "-e ../lib"},
		`"../kit" is outside the folder`:          {"package.json": `{"dependencies": {"kit": "file:../kit"}}`},
		`names the folder by its path`:            {"requirements.txt": "-e DIR/lib"},
		`go.mod: "../mod" is outside the folder`:  {"manifest.json": `{"name": "a", "version": "1.0.0", "entry": "main.go"}`, "main.go": "", "go.mod": "replace (\r\n\tx.org/m v1.0.0 => ../mod\r\n)"},
		`shared: is a link to`:                    {"shared": "-> ../shared"},
		`log: is a link to`:                       {"manifest.json": manifestText(`"ignore": ["var"]`), "var/log": "", "log": "-> var/log"},
		`.env:2: API_KEY looks like a secret`:     {".env": "\ufeffA=1\r\nexport API_KEY='sk-0123456789abcdef'\r\n"},
		`"lib" as an editable install of "/else"`: {"requirements.txt": "dep", ".venv" + sitePackages + "lib-1.dist-info/direct_url.json": `{"url": "file:///else", "dir_info": {"editable": true}}`},
	} {
		dir := folderWith(t, nil)
		for name, text := range files {
			layout{name: strings.ReplaceAll(text, "DIR", dir)}.writeTo(t, dir)
		}
		_, err := loader.Pack(dir)
		if wantFailure(t, err, want); strings.Contains(err.Error(), "sk-0") {
			t.Errorf("the error shows the secret: %v", err)
		}
	}
	dir := folderWith(t, layout{"model.bin": ""})
	noError(t, os.Truncate(dir+"/model.bin", 1<<30))
	_, err := loader.Pack(dir)
	wantFailure(t, err, "more than 1 GiB", `"ignore"`)
}

func TestUnpackRefusesAnotherNameOrDigest(t *testing.T) {
	h := newHarness(t)
	a, other := pack(t, folderWith(t, nil)), pack(t, folderWith(t, layout{"more": ""}))
	refused := func(name, digest string, archive []byte, want string) {
		t.Helper()
		before := h.Versions.Digests()
		_, err := h.Unpack(t.Context(), name, digest, archive)
		wantFailure(t, err, want)
		if left, _ := os.ReadDir(h.Dir.Temp()); !errors.Is(err, wire.Invalid) || len(left) > 0 || !slices.Equal(h.Versions.Digests(), before) {
			t.Errorf("%v: want an invalid upload that leaves nothing, got %v and %v", err, left, h.Versions.Digests())
		}
	}
	for range 2 { // before and after the version is stored
		refused("b", a.Digest, a.Archive, `it holds the plugin "a"`)
		refused("a", a.Digest, other.Archive, "are not those of the digest")
		refused("a", a.Digest, a.Archive[:len(a.Archive)-1], "cut short")
		refused("a", "../a", a.Archive, "not a digest")
		_, err := h.Unpack(t.Context(), "a", a.Digest, a.Archive)
		noError(t, err)
	}
}
