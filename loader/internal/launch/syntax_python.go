package launch

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/loader/internal/process"
)

// pythonCheck prints its minor version, and below that the first error. It
// follows no import under an `if` or a `try`, which may be for another Python.
const pythonCheck = `
import _ast as ast, os, sys

def imports(statements):
    for node in statements:
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            yield node
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.With, ast.AsyncWith)):
            yield from imports(node.body)

def files(bases, names):
    for name in names:
        found = (os.path.normpath(os.path.join(base, name)) + end for base in bases for end in ("/__init__.py", ".py"))
        file = next(filter(os.path.isfile, found), "")
        if file and os.path.realpath(file).startswith(os.path.realpath(root) + "/"):
            yield file
        if file and not file.endswith("/__init__.py"):
            return
        bases = [os.path.join(base, name) for base in bases]

print(sys.version_info[1])
root, entry = sys.argv[1:]
queue = [entry]
for file in queue:
    source = open(file, "rb").read()
    try:
        compile(source, file, "exec")
    except (SyntaxError, ValueError) as error:
        line = getattr(error, "lineno", 0) or source.partition(b"\0")[0].count(b"\n") * (b"\0" in source) + 1
        print("%s:%d: %s: %s" % (file, line, type(error).__name__, getattr(error, "msg", error)))
        break
    for node in imports(compile(source, file, "exec", ast.PyCF_ONLY_AST).body):
        level, module = getattr(node, "level", 0), getattr(node, "module", None)
        bases = [os.path.join(file, *[".."] * level)] if level else [os.path.dirname(entry), root]
        for alias in node.names:
            names = (module.split(".") if module else []) + alias.name.split(".")
            queue += [found for found in files(bases, names) if found not in queue]
`

// checkPython never runs the Python of a .venv, which is the plugin's own. So it
// may have to use an older one than the plugin's, whose errors prove nothing.
func (l *Launcher) checkPython(ctx context.Context, dir, entry string) error {
	minor, found, err := l.parseWith(ctx, python3, dir, entry)
	if wanted := wantedPython(dir); found != "" && minor < wanted {
		newer := python3
		newer.name = fmt.Sprint("python3.", wanted)
		doubt := fmt.Errorf("it is for Python 3.%d, and no %s is on PATH. Python 3.%d says: %s", wanted, newer.name, minor, found)
		if _, found, err = l.parseWith(ctx, newer, dir, entry); err != nil {
			err = doubt
		}
	}
	switch {
	case err != nil:
		return unchecked(err)
	case found != "":
		return errors.New(found)
	}
	return nil
}

func (l *Launcher) parseWith(ctx context.Context, python interpreter, dir, entry string) (minor int, found string, err error) {
	path, err := l.find(ctx, python)
	if err != nil {
		return 0, "", err
	}
	printed, err := process.Output(ctx, process.Command{
		Path: path, Args: []string{"-IS", "-Xutf8", "-Wignore", "-c", pythonCheck, dir, filepath.Join(dir, entry)}, Env: inherited(),
	})
	if err != nil {
		traceback := err.Error()
		return 0, "", errors.New(traceback[strings.LastIndex(traceback, "\n")+1:])
	}
	version, found, _ := strings.Cut(strings.TrimSpace(string(printed)), "\n")
	minor, err = strconv.Atoi(version)
	return minor, found, err
}

// wantedPython returns the highest minor version of Python 3 that the folder asks for, or 0.
func wantedPython(dir string) (minor int) {
	for name, pattern := range map[string]string{
		".venv/pyvenv.cfg": `(?m)^version(?:_info)?\s*=\s*3\.(\d+)`,
		".python-version":  `(?m)^[^#\d]*3\.(\d+)`,
		"pyproject.toml":   `(?m)^\s*(?:requires-)?python\s*=\s*["'](?:[^"']*,)?\s*(?:>=?|~=?|==|\^)\s*3\.(\d+)`,
	} {
		text, _ := jsondoc.ReadFile(filepath.Join(dir, name))
		if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
			named, _ := strconv.Atoi(string(match[1]))
			minor = max(minor, named)
		}
	}
	return minor
}
