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

// pythonCheck prints its minor version, and each plugin's first error, with NULs
// between them. It follows no import under an `if` or a `try`, which may be for another Python.
const pythonCheck = `
import _ast as ast, os, sys

def imports(statements):
    for node in statements:
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            yield node
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.With, ast.AsyncWith)):
            yield from imports(node.body)

def files(root, bases, names):
    for name in names:
        found = (os.path.normpath(os.path.join(base, name)) + end for base in bases for end in ("/__init__.py", ".py"))
        file = next(filter(os.path.isfile, found), "")
        if file and os.path.realpath(file).startswith(os.path.realpath(root) + "/"):
            yield file
        if file and not file.endswith("/__init__.py"):
            return
        bases = [os.path.join(base, name) for base in bases]

def first_error(root, entry):
    queue = [entry]
    for file in queue:
        source = open(file, "rb").read()
        try:
            tree = compile(source, file, "exec", ast.PyCF_ONLY_AST)
            compile(source, file, "exec")
        except (SyntaxError, ValueError) as error:
            line = getattr(error, "lineno", 0) or source.count(b"\n", 0, source.find(b"\0") + 1) + 1
            return "%s:%d: %s: %s" % (file, line, type(error).__name__, getattr(error, "msg", error))
        for node in imports(tree.body):
            level, module = getattr(node, "level", 0), getattr(node, "module", None)
            bases = [os.path.join(file, *[".."] * level)] if level else [os.path.dirname(entry), root]
            for alias in node.names:
                names = (module.split(".") if module else []) + alias.name.split(".")
                queue += [found for found in files(root, bases, names) if found not in queue]
    return ""

print(sys.version_info[1], *map(first_error, sys.argv[1::2], sys.argv[2::2]), sep="\0", end="")
`

// checkPython never runs the Python of a .venv, which is the plugin's own. So it
// may have to use an older one than the plugin's, whose errors prove nothing.
func (l *Launcher) checkPython(ctx context.Context, plugins []Source) ([]error, error) {
	minor, found, err := l.parseWith(ctx, python3, plugins)
	for i, first := range found {
		wanted := wantedPython(plugins[i].Dir)
		if first == nil || minor >= wanted {
			continue
		}
		newer := python3
		newer.name = fmt.Sprint("python3.", wanted)
		if _, again, err := l.parseWith(ctx, newer, plugins[i:i+1]); err == nil {
			found[i] = again[0]
		} else {
			found[i] = unchecked(fmt.Errorf("it is for Python 3.%d, and no %s is on PATH. Python 3.%d says: %w", wanted, newer.name, minor, first))
		}
	}
	return found, err
}

func (l *Launcher) parseWith(ctx context.Context, python interpreter, plugins []Source) (minor int, found []error, err error) {
	command := process.Command{Args: []string{"-IS", "-Xutf8", "-Wignore", "-c", pythonCheck}, Env: Inherited()}
	for _, p := range plugins {
		command.Args = append(command.Args, p.Dir, filepath.Join(p.Dir, p.Entry))
	}
	if command.Path, err = l.find(ctx, python); err != nil {
		return 0, nil, err
	}
	printed, err := process.Output(ctx, command)
	if err != nil {
		traceback := err.Error()
		return 0, nil, errors.New(traceback[strings.LastIndex(traceback, "\n")+1:])
	}
	texts := strings.Split(string(printed), "\x00")
	if minor, err = strconv.Atoi(texts[0]); err != nil || len(texts) != len(plugins)+1 {
		return 0, nil, fmt.Errorf("%s gave no usable answer", command.Path)
	}
	found = make([]error, len(plugins))
	for i, text := range texts[1:] {
		if text != "" {
			found[i] = errors.New(text)
		}
	}
	return minor, found, nil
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
