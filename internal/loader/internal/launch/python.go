package launch

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/plughost/plughost/internal/loader/internal/realpath"
	"github.com/plughost/plughost/internal/store"
	"github.com/plughost/plughost/sdk"
)

func pythonInterpreter() interpreter {
	return interpreter{
		name:     "python3",
		install:  "Python 3.9 or later (https://www.python.org/downloads/)",
		whereAmI: []string{"-IS", "-c", "import sys; print(sys.executable)"},
	}
}

func (l *Launcher) python(ctx context.Context, p Plugin) (r recipe, err error) {
	sdkDir, bytecode := filepath.Join(p.SDKDir, "python"), filepath.Join(p.CacheDir, "bytecode")
	if err := l.extract(sdkDir, sdk.Python); err != nil {
		return r, err
	}
	r.Args = []string{filepath.Join(sdkDir, "run_plugin.py"), p.Entry, bytecode}
	r.read, r.write = []string{sdkDir}, []string{bytecode}

	venv := filepath.Join(p.Dir, ".venv")
	if _, err := os.Lstat(venv); err != nil {
		if r.Path, err = l.interpreters.find(ctx, pythonInterpreter()); err == nil && p.confined() {
			r.borrow = installation(r.Path)
		}
		return r, err
	}
	bin := filepath.Join(venv, "bin")
	r.Path = filepath.Join(bin, "python")
	r.Env = []string{"VIRTUAL_ENV=" + venv, pathWith(bin)}
	if !exists(r.Path) {
		return r, fmt.Errorf("%s is missing, or links to a Python that is not installed: make it anew with `python3 -m venv --clear .venv`", r.Path)
	}
	if p.confined() {
		r.borrow = pythonBehind(venv)
	}
	return r, nil
}

// pythonBehind returns the program and the libraries of the Python that a
// virtual environment was made from. A plugin's author can make that point
// anywhere, so a folder counts only if it really holds a standard library.
func pythonBehind(venv string) (files []string) {
	home := venvHome(venv)
	if home == "" {
		return nil
	}
	program := realpath.Of(filepath.Join(venv, "bin", "python"))
	if isProgram(program) && strings.HasPrefix(filepath.Base(program), "python") {
		files = append(files, program)
	}
	for _, bin := range []string{home, filepath.Dir(program)} {
		prefix := filepath.Dir(bin)
		landmarks, _ := fs.Glob(os.DirFS(prefix), "lib*/python3*/os.py")
		for _, landmark := range landmarks {
			real := realpath.Of(filepath.Join(prefix, landmark))
			if match := regexp.MustCompile(`^(.*/lib(?:64)?)/python3[^/]*/os\.py$`).FindStringSubmatch(real); match != nil && exists(real) {
				files = append(files, match[1])
			}
		}
	}
	return files
}

// venvHome returns the folder of the Python that made a virtual environment, or "".
func venvHome(venv string) string {
	file, err := store.OpenRegular(filepath.Join(venv, "pyvenv.cfg"))
	if err != nil {
		return ""
	}
	defer file.Close()
	settings, _ := io.ReadAll(io.LimitReader(file, 64<<10))
	if match := regexp.MustCompile(`(?m)^home\s*=\s*(.*\S)`).FindSubmatch(settings); match != nil {
		return string(match[1])
	}
	return ""
}
