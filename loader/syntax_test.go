package loader_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/manifest"
)

func TestCheckSyntax(t *testing.T) {
	t.Parallel()
	const passes, unchecked = "", "not checked: "
	// The first file is the entry.
	cases := []struct{ want, files string }{
		{"lib/a/__init__.py:2: SyntaxError", "-- src/p.py --\ndef f():\n import lib.a.b\n-- lib/a/__init__.py --\n\nreturn\n"},
		{"b.py:1: IndentationError", "-- p.py --\nfrom lib import a\n-- lib/a.py --\nfrom . import b\n-- lib/b.py --\n x\n"},
		{"p.py:2: ", "-- p.py --\nx = 1\n\x00\n"},
		{passes, "-- p.py --\n\ufeffimport sys\r\nif sys.version_info > (4,):\r\n import new\r\n'\\d'\r\n-- new.py --\n$\n-- os.py --\nraise SystemExit(1)\n"},
		{unchecked + "it is for Python 3.99", "-- p.py --\n$\n-- .venv/pyvenv.cfg --\nversion = 3.99.0\n"},
		{unchecked + "it is for Python 3.99", "-- p.py --\n$\n-- pyproject.toml --\n[project]\nrequires-python = \"<4, >=3.99\"\n"},
		{"p.py:1: SyntaxError", "-- p.py --\n$\n-- .python-version --\n3.9\n"},

		{"lib/a.ts:2: SyntaxError", "-- p.ts --\nimport '@/a.js'\n-- lib/a.ts --\n\nenum {}\n-- tsconfig.json --\n" + `{"compilerOptions": {"paths": {"@/*": ["./lib/*"]}}}`},
		{"tsconfig.json:2: SyntaxError", "-- p.ts --\n-- tsconfig.json --\n{\n1}"},
		{passes, "-- p.ts --\n-- tsconfig.json --\n// empty\n"},
		{"a.js:1: SyntaxError", "-- p.cjs --\nrequire('./a')\n-- a.js --\nlet x: number\n"},
		{passes, "-- p.js --\n#!/usr/bin/env node\nwith (Math) { var package = 010 }\n`require('./a')`; require('b'); require('./c.js')\nreturn\n" +
			"-- a.js --\n(\n-- node_modules/b/index.js --\n(\n-- c.js --\n-- c.ts --\n(\n-- tsconfig.json --\n(\n"},
		{unchecked, "-- p.js --\n" + strings.Repeat("[", 1<<20)},

		{"util/a.go:2:", "-- main.go --\npackage main\nimport \"x/y/util\"\n-- go.mod --\nmodule x/y\n-- util/a.go --\npackage util\nfunc {\n"},
		{passes, "-- main.go --\npackage main\n-- gen.go --\n//go:build ignore\n\npackage {{.}}\n-- a_plan9.go --\n(\n-- unused/a.go --\n(\n"},
		{unchecked + "it is for go1.99", "-- main.go --\npackage main\nfunc {\n-- go.mod --\nmodule x\ngo 1.99\n"},
	}
	var folders []*loader.Folder
	for _, c := range cases {
		archive, dir := txtar.Parse([]byte(c.files)), t.TempDir()
		if err := txtar.Write(archive, dir); err != nil {
			t.Fatal(err)
		}
		folders = append(folders, &loader.Folder{Dir: dir, Manifest: &manifest.Manifest{Entry: archive.Files[0].Name}})
	}
	for i, err := range loader.CheckSyntax(t.Context(), folders) {
		want := cases[i].want
		if (err == nil) != (want == passes) || err != nil && !strings.Contains(err.Error(), want) ||
			errors.Is(err, loader.ErrUnchecked) != strings.HasPrefix(want, unchecked) {
			t.Errorf("got %v, want %q, for:\n%.200s", err, want, cases[i].files)
		}
	}
}
