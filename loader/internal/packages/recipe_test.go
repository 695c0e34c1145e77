package packages

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/plughost/plughost/loader/internal/snapshot"
	"github.com/plughost/plughost/manifest"
)

type files = map[string]string

func read(t *testing.T, all ...files) ([]*Recipe, error) {
	t.Helper()
	dir, merged := t.TempDir(), files{}
	for _, some := range all {
		maps.Copy(merged, some)
	}
	for name, text := range merged {
		path := filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(text), 0o644) != nil {
			t.Fatal("cannot write", name)
		}
	}
	found, err := snapshot.Take(dir, func(string) bool { return false }, nil, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	return Read(Folder{Manifest: &manifest.Manifest{Name: "a", Entry: "plugin.py"}, Dir: dir, SourceDir: "/plugins/a", Items: found.Tree.Items()})
}

const (
	project = "[project]\nname = 'a'\nversion = '1'\ndependencies = ['six']\n"
	npm     = `{"version": "1.0.0", "dependencies": {"zod": "^4"}}`
	lock    = `{"version": "1.0.0", "packages": {"": {"version": "1.0.0"}, "node_modules/zod": {"version": "4.1.0"}}}`
)

func TestWhichEditsBuild(t *testing.T) {
	inUTF16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("six==1\r\n")
	for name, test := range map[string]struct {
		before, edit files
		builds       bool
	}{
		"code":               {files{"requirements.txt": "six==1"}, files{"plugin.py": "x"}, false},
		"a comment":          {files{"requirements.txt": "six==1"}, files{"requirements.txt": "# why\n\nsix==1  # here\n"}, false},
		"PowerShell":         {files{"requirements.txt": "six==1"}, files{"requirements.txt": inUTF16}, false},
		"a version":          {files{"requirements.txt": "six==1"}, files{"requirements.txt": "six==2"}, true},
		"a continued line":   {files{"requirements.txt": "six==1 \\\n --hash=sha256:a"}, files{"requirements.txt": "six==1 \\\n --hash=sha256:b"}, true},
		"an included file":   {files{"requirements.txt": "-r in/a.txt", "in/a.txt": "six\n-cb.txt", "in/b.txt": "six<2"}, files{"in/b.txt": "six<3"}, true},
		"a wheel":            {files{"requirements.txt": "x-1.whl", "x-1.whl": "1"}, files{"x-1.whl": "2"}, true},
		"a wheel by URL":     {files{"requirements.txt": "x[a] @ file:./w/x.whl ; os_name == 'posix'", "w/x.whl": "1"}, files{"w/x.whl": "2"}, true},
		"code beside that":   {files{"requirements.txt": "x-1.whl", "x-1.whl": "1"}, files{"plugin.py": "x"}, false},
		"a folder of wheels": {files{"requirements.txt": "--find-links=w\nx", "w/x-1.whl": ""}, files{"w/x-2.whl": ""}, true},
		"copied code":        {files{"requirements.txt": "./lib", "lib/x.py": "1"}, files{"lib/x.py": "2"}, true},
		"editable code":      {files{"requirements.txt": "-e ./lib", "lib/x.py": "1"}, files{"lib/x.py": "2"}, false},
		"its description":    {files{"requirements.txt": "-e ./lib", "lib/setup.py": "1"}, files{"lib/setup.py": "2"}, true},
		"dynamic dependencies": {files{"pyproject.toml": "[project]\ndynamic = ['dependencies']\n[tool.setuptools.dynamic]\ndependencies = {file = 'all.list'}", "all.list": "a"},
			files{"all.list": "b"}, true},
		"what setup.py reads": {files{"requirements.txt": "-e ./lib", "lib/requirements/base.txt": "a"}, files{"lib/requirements/base.txt": "b"}, true},
		"an override":         {files{"package.json": `{"dependencies": {"x": "1"}, "overrides": {"x": {"y": "file:y.tgz"}}}`, "y.tgz": "1"}, files{"y.tgz": "2"}, true},
		"a linter":            {files{"pyproject.toml": project}, files{"pyproject.toml": strings.Replace(project, "'1'", "'2'", 1) + "[tool.ruff]\nx = 1"}, false},
		"a dependency":        {files{"pyproject.toml": project}, files{"pyproject.toml": strings.Replace(project, "six", "seven", 1)}, true},
		"the Python":          {files{"pyproject.toml": project}, files{".python-version": "3.12\n"}, true},
		"npm version": {files{"package.json": npm, "package-lock.json": lock},
			files{"package.json": strings.ReplaceAll(npm, "1.0.0", "2.0.0"), "package-lock.json": strings.ReplaceAll(lock, "1.0.0", "2.0.0")}, false},
		"npm update": {files{"package.json": npm, "package-lock.json": lock}, files{"package-lock.json": strings.ReplaceAll(lock, "4.1", "4.2")}, true},
		"a registry": {files{"package.json": npm}, files{".npmrc": "registry=https://example.com"}, true},
		"a tarball":  {files{"package.json": `{"dependencies": {"x": "file:x@1.tgz"}}`, "x@1.tgz": "1"}, files{"x@1.tgz": "2"}, true},
	} {
		before, err := read(t, test.before)
		after, afterErr := read(t, test.before, test.edit)
		if len(before) != 1 || len(after) != 1 {
			t.Errorf("%s: got %d and %d recipes: %v, %v", name, len(before), len(after), err, afterErr)
		} else if builds := before[0].Key("") != after[0].Key(""); builds != test.builds {
			t.Errorf("%s: builds is %t", name, builds)
		}
	}
}

func TestFoldersThatNeedNothing(t *testing.T) {
	for _, folder := range []files{
		{"requirements.txt": "# none yet\nplughost\n-e ../../sdk/python\n"},
		{"pyproject.toml": "[tool.ruff]\nline-length = 100"},
		{"pyproject.toml": "[project]\nname = 'a'\n[dependency-groups]\ndev = ['pytest']\n[build-system]\nrequires = ['hatchling']"},
		{"package.json": `{"type": "module", "dependencies": {"plughost": "*"}, "devDependencies": {"typescript": "*"}}`},
	} {
		if recipes, err := read(t, folder); recipes != nil || err != nil {
			t.Errorf("%v: got %d recipes, and %v", folder, len(recipes), err)
		}
	}
}

func TestMistakes(t *testing.T) {
	for want, folder := range map[string]files{
		`/plugins/a/requirements.txt:2: "base.txt" is not among`:                          {"requirements.txt": "six\n-r base.txt"},
		`requirements.txt:1: found "six=1.0"`:                                             {"requirements.txt": "six=1.0"},
		`found "pip install six"`:                                                         {"requirements.txt": "pip install six"},
		"poetry export":                                                                   {"pyproject.toml": "[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\nsix = '*'"},
		"/plugins/a/pyproject.toml:2: ":                                                   {"pyproject.toml": "[project]\nname = a"},
		"/plugins/a/package.json:2: is not valid JSON":                                    {"package.json": "{\"a\": 1,\n}"},
		"dependencies: want names with versions":                                          {"package.json": `{"dependencies": ["zod"]}`},
		`package-lock.json: is stale: package.json asks for "zod ^5", and it has "4.1.0"`: {"package.json": strings.Replace(npm, "^4", "^5", 1), "package-lock.json": lock},
		`uv.lock: is stale: pyproject.toml asks for "six", which it lacks`:                {"pyproject.toml": project, "uv.lock": "version = 1"},
	} {
		if _, err := read(t, folder); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestBrokenFileBesideOwnPackagesOnlyWarns(t *testing.T) {
	recipes, err := read(t, files{"package.json": "{", "node_modules/x": ""})
	if err != nil || recipes[0].Unmet() != nil || !strings.Contains(fmt.Sprint(recipes[0].Warnings), "package.json:1: is not valid JSON") {
		t.Errorf("got %v and %+v", err, recipes)
	}
}

func TestOwnVirtualEnvironment(t *testing.T) {
	venv := files{}
	for _, name := range []string{"Typing_Ext-4.1.0", "torch-2.1.0+cpu", "early-2.0rc1", "dated-2026.8.31"} {
		venv[".venv/lib/python3.11/site-packages/"+name+".dist-info/METADATA"] = ""
	}
	for requirements, want := range map[string]string{
		"typing.ext[x] >= 4, < 5\ntorch==2.1.0\nearly>=1\ndated~=2026.8\ntyping-ext==4.*": "<nil>",
		"pywin32; sys_platform == 'win32'\n--hash=x\nhttps://example.com/x.whl":           "<nil>",
		"typing-ext==4.2 --hash=sha256:a":                                                 `asks for "typing-ext ==4.2", and it has "4.1.0"`,
		"other @ https://me:secret@example.com/x.whl":                                     `asks for "other", which it lacks`,
	} {
		recipes, err := read(t, venv, files{"requirements.txt": requirements})
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(recipes[0].Unmet()); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", requirements, got, want)
		}
	}
}
