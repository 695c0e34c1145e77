package launch

import (
	"context"
	"errors"
	"fmt"
	"go/parser"
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/internal/loader/internal/process"
)

// CheckSyntax returns the first syntax error in the entry of the plugin in dir,
// or in a file of dir that it imports. It runs none of the plugin's code, and the
// Python of its .venv only if the plugin is trusted. What cannot be checked passes.
func (l *Launcher) CheckSyntax(ctx context.Context, dir, entry string, trusted bool) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	switch path.Ext(entry) {
	case ".py":
		return l.checkPython(ctx, dir, entry, trusted)
	case ".go":
		return checkGo(filepath.Join(dir, path.Dir(entry)))
	}
	return l.checkNode(ctx, dir, entry)
}

// pythonCheck follows the imports at the top of each module, as those always run.
const pythonCheck = `
import ast, os, sys
queue, root = [sys.argv[1]], os.path.dirname(sys.argv[1])
for file in queue:
    try:
        tree = ast.parse(open(file, "rb").read(), file)
    except SyntaxError as error:
        print(f"{file}:{error.lineno}: {type(error).__name__}: {error.msg}")
        break
    for node in tree.body:
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            level, module = getattr(node, "level", 0), getattr(node, "module", None) or ""
            base = os.path.join(file, *[".."] * level) if level else root
            for name in [module] + [module + "." + alias.name for alias in node.names]:
                stem = os.path.normpath(os.path.join(base, *name.split(".")))
                queue += [f for f in (stem + ".py", stem + "/__init__.py") if f not in queue and os.path.isfile(f)]
`

func (l *Launcher) checkPython(ctx context.Context, dir, entry string, trusted bool) error {
	python := filepath.Join(dir, ".venv", "bin", "python")
	if !exists(python) {
		python, _ = l.interpreters.find(ctx, pythonInterpreter()) // if there is none, the start says so
	} else if !trusted {
		return nil // and another Python may know less syntax
	}
	found, _ := process.Output(ctx, process.Command{
		Path: python, Args: []string{"-IS", "-W", "ignore", "-c", pythonCheck, filepath.Join(dir, entry)}, Env: inherited(),
	})
	if len(found) == 0 {
		return nil
	}
	return errors.New(strings.TrimSpace(string(found)))
}

func checkGo(dir string) error {
	names, _ := fs.Glob(os.DirFS(dir), "[^._]*.go")
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		_, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, name), nil, parser.SkipObjectResolution)
		if list, ok := errors.AsType[scanner.ErrorList](err); ok {
			return list[0]
		}
	}
	return nil
}

func (l *Launcher) checkNode(ctx context.Context, dir, entry string) error {
	node, err := l.interpreters.find(ctx, nodeInterpreter())
	if err != nil {
		return nil
	}
	// Node's report quotes the source, which is left out.
	report := regexp.MustCompile(`(?ms)\A[^\n]*:(\d+)$.*^(SyntaxError: [^\n]*)`)
	for _, name := range importedScripts(dir, entry) {
		file := filepath.Join(dir, name)
		_, err := process.Output(ctx, process.Command{Path: node, Args: []string{"--no-warnings", "--check", file}, Env: inherited()})
		if match := report.FindStringSubmatch(fmt.Sprint(err)); match != nil {
			return fmt.Errorf("%s:%s: %s", file, match[1], match[2])
		}
	}
	return nil
}

// importedScripts returns entry, and the scripts in dir that it imports by a relative path.
func importedScripts(dir, entry string) []string {
	imports := regexp.MustCompile(`(?m)^[^/*\n]*\b(?:from|import|require)\s*\(?["'](\.\.?/[^"']+\.[cm]?js)["']`)
	names := []string{entry}
	for i := 0; i < len(names); i++ {
		source, _ := fs.ReadFile(os.DirFS(dir), names[i])
		for _, match := range imports.FindAllSubmatch(source, -1) {
			if name := path.Join(path.Dir(names[i]), string(match[1])); fs.ValidPath(name) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}
