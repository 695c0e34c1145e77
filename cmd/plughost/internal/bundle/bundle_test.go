package bundle_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/plughost/plughost/cmd/plughost/internal/bundle"
	"github.com/plughost/plughost/manifest"
)

// A file is an entry of an archive. A size that is not 0 is what the archive claims.
type file struct {
	name, text string
	mode       fs.FileMode
	size       uint64
}

const nodeServer = `"server": {"type": "node", "entry_point": "main.js"}`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func archive(t *testing.T, fields string, files ...file) []byte {
	var text bytes.Buffer
	w := zip.NewWriter(&text)
	own := file{name: "manifest.json", text: "\uFEFF{\r\n" + `"name": "@acme/My Notes", "version": "1.2", ` + fields + "}"}
	for _, f := range append(files, own, file{name: "main.js"}) {
		header := &zip.FileHeader{Name: f.name, UncompressedSize64: f.size, CompressedSize64: uint64(len(f.text))}
		header.SetMode(f.mode)
		create := w.CreateHeader
		if f.size != 0 {
			create = w.CreateRaw
		}
		content, err := create(header)
		must(t, err)
		_, err = content.Write([]byte(f.text))
		must(t, err)
	}
	must(t, w.Close())
	return text.Bytes()
}

func unpack(t *testing.T, content []byte) (dir string, info bundle.Info, err error) {
	path, dir := filepath.Join(t.TempDir(), "notes.mcpb"), t.TempDir()
	must(t, os.WriteFile(path, content, 0o644))
	info, err = bundle.Unpack(path, dir, "")
	return dir, info, err
}

// started says what the plugin in dir would run with a config, or why it would not.
func started(t *testing.T, dir, configText string) string {
	m, err := manifest.Read(dir)
	must(t, err)
	config, err := m.ParseConfig("", []byte(configText), nil)
	if err != nil {
		return err.Error()
	}
	e, err := m.Expand(config, nil, "")
	must(t, err)
	return strings.ReplaceAll(fmt.Sprintf("%s %q %q %q", e.Server.Command, e.Server.Args, e.Env, e.Secrets), "${plugin_dir}", "DIR")
}

func TestOptionsBecomeConfig(t *testing.T) {
	t.Setenv("HOME", "/home/ann")
	dir, _, err := unpack(t, archive(t, `"user_config": {
		"dirs": {"type": "directory", "multiple": true, "required": true, "default": ["${DESKTOP}"]},
		"key": {"type": "string", "sensitive": true},
		"most": {"type": "number", "default": "10", "max": 99},
		"notes": {"type": "file", "default": "${DOCUMENTS}${/}n"}
	}, "server": {"type": "node", "mcp_config": {"command": "node",
		"args": ["${__dirname}/main.js", "--key=${user_config.key}", "-k", "${user_config.key}", "${user_config.dirs}", "${env:X}"],
		"env": {"KEY": "${user_config.key}", "MOST": "${user_config.most}", "NOTES": "${user_config.notes}"}}}`))
	must(t, err)
	for config, want := range map[string]string{
		`{"dirs": ["/a", "/b"]}`:             `node ["DIR/bundle/main.js" "-k" "" "/a" "/b" "${env:X}"] ["MOST=10" "NOTES=/home/ann/Documents/n"] []`,
		`{"dirs": ["/a"], "key": "hunter2"}`: `"--key=hunter2" "-k" "hunter2" "/a" "${env:X}"] ["KEY=hunter2" "MOST=10" "NOTES=/home/ann/Documents/n"] ["hunter2"]`,
		`{}`:                                 "dirs: is required",
		`{"dirs": []}`:                       "dirs: ",
		`{"dirs": ["/a"], "most": 100}`:      "most: found 100",
	} {
		if got := started(t, dir, config); !strings.Contains(got, want) {
			t.Errorf("with %s got\n%s\nwant\n%s", config, got, want)
		}
	}
}

func TestTypesOfServer(t *testing.T) {
	const uvEnv = `["PYTHONPATH=DIR/bundle:DIR/bundle/src"]`
	for _, test := range []struct{ server, has, want, beside string }{
		{`"type": "node", "entry_point": "main.js"`, "package.json", `node ["./main.js"]`, ""},
		{`"type": "python", "mcp_config": {"command": "python", "args": ["s.py"]}`, "requirements.txt", `python3 ["s.py"]`, "requirements.txt"},
		{`"type": "python", "entry_point": "s.py"`, "requirements.txt server/lib/mcp.py", `python3 ["./s.py"]`, ""},
		{`"type": "uv", "entry_point": "s.py"`, "pyproject.toml uv.lock", `python3 ["./s.py"] ` + uvEnv, "pyproject.toml s.py uv.lock"},
		{`"type": "uv", "entry_point": "s.py", "mcp_config": {"command": "uv", "args": ["run", "--directory", "${__dirname}", "s.py", "-v"]}`,
			"pyproject.toml", `python3 ["s.py" "-v"] ` + uvEnv, "pyproject.toml s.py"},
		{`"type": "uv", "mcp_config": {"command": "uv", "args": ["--directory", "${__dirname}", "run", "notes"]}`, "pyproject.toml src/a.py config.json", `notes [] ` + uvEnv, "pyproject.toml s.py src"},
		{`"type": "uv", "entry_point": "s.py", "mcp_config": {"command": "uv", "args": ["run", "--with", "x", "s.py"]}`, "pyproject.toml", `uv ["run" "--with"`, ""},
		{`"type": "binary", "mcp_config": {"command": "x.exe", "args": ["a"], "env": {"A": "1"},
			"platform_overrides": {"` + runtime.GOOS + `": {"command": "bin/x", "env": {"B": "2"}}}}`, `bin\x`, `./bundle/bin/x ["a"] ["B=2"]`, ""},
	} {
		files := []file{{name: "s.py"}}
		for name := range strings.FieldsSeq(test.has) {
			files = append(files, file{name: name})
		}
		dir, _, err := unpack(t, archive(t, `"server": {`+test.server+"}", files...))
		must(t, err)
		names, _ := fs.Glob(os.DirFS(dir), "[^bm]*")
		if got := started(t, dir, ""); !strings.HasPrefix(got, test.want) || strings.Join(names, " ") != test.beside {
			t.Errorf("%s: got %s, beside %q", test.server, got, names)
		}
		if info, err := os.Stat(dir + "/bundle/bin/x"); err == nil && info.Mode()&0o100 == 0 {
			t.Error("the program is not executable")
		}
	}
}

func TestServerKeepsItsOwnFiles(t *testing.T) {
	content := archive(t, nodeServer, file{name: "config.json", text: "its own"}, file{name: "a/link", text: "../config.json", mode: fs.ModeSymlink})
	content = append(content, "MCPB_SIG_V1 a signature MCPB_SIG_END"...)
	dir, info, err := unpack(t, content)
	must(t, err)
	if info.Name != "acme-My-Notes" || info.Version != "1.2.0" || info.SHA256 != fmt.Sprintf("%x", sha256.Sum256(content)) {
		t.Errorf("got %+v", info)
	}
	for name, want := range map[string]string{"bundle/a/link": "its own", "bundle/manifest.json": "@acme", "manifest.json": `"cwd": "bundle"`} {
		if text, _ := os.ReadFile(filepath.Join(dir, name)); !strings.Contains(string(text), want) {
			t.Errorf("%s holds %q, want %q", name, text, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	with := func(files ...file) []byte { return archive(t, nodeServer, files...) }
	link := func(name, target string) file { return file{name: name, text: target, mode: fs.ModeSymlink} }
	var deep []file
	for i := range 60 {
		deep = append(deep, file{name: fmt.Sprint(i, strings.Repeat("/a", 2000))})
	}
	for i, test := range []struct {
		content []byte
		want    string
	}{
		{with(file{name: "a/../../x"}), `"a/../../x" leads out`},
		{with(file{name: `..\x`}), "leads out"},
		{with(file{name: "/x"}), "leads out"},
		{with(link("x", "../manifest.json")), "link that leads out"},
		{with(link("x", "/missing")), "link that leads out"},
		{with(link("here", "."), link("here/x", "..")), "link that leads out"},
		{with(link("x", ".."), file{name: "x/y"}), "same path as another"},
		{with(file{name: "main.js"}), "same path as another"},
		{with(file{name: "x", mode: fs.ModeNamedPipe}), "no file, folder or link"},
		{with(file{name: "x", size: 1 << 29}, file{name: "y", size: 1 << 29}), "limit of 1 GiB"},
		{with(file{name: "x", text: "more than it claims", size: 1}), `"x" cannot be unpacked`},
		{with(deep...), "limit of 100000 files and folders"},
		{with()[:100], "no zip archive"},
		{archive(t, `"server": {"type": "node", "entry_point": "gone.js"}`), "manifest.json:2: server.entry_point: want a file of the bundle"},
		{archive(t, `"server": {"type": "node", "mcp_config": {"command": "${user_config.x}"}}`), `there is no option "x"`},
		{archive(t, `"server": {"type": "node", "mcp_config": {"command": "x", "env": {"PLUGHOST_TOKEN": ""}}}`), "belongs to the host"},
	} {
		dir, _, err := unpack(t, test.content)
		if left, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), test.want) || len(left) > 0 {
			t.Errorf("case %d: got %v, with %v left; want %s", i, err, left, test.want)
		}
	}
}
