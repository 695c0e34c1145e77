package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/plughost/plughost/loader/internal/process"
	"github.com/plughost/plughost/sdk"
)

func (l *Launcher) pythonCommand(ctx context.Context, p Plugin) (command process.Command, err error) {
	sdkDir := filepath.Join(p.SDKDir, "python")
	if err := l.extract(sdkDir, sdk.Python); err != nil {
		return command, err
	}
	command.Args = []string{filepath.Join(sdkDir, "run_plugin.py"), p.Entry, filepath.Join(p.CacheDir, "bytecode")}

	venv := filepath.Join(p.Dir, ".venv")
	if _, err := os.Lstat(venv); err != nil {
		command.Path, err = l.python.find(ctx)
		return command, err
	}
	bin := filepath.Join(venv, "bin")
	command.Path = filepath.Join(bin, "python")
	command.Env = []string{"VIRTUAL_ENV=" + venv, "PATH=" + bin + string(filepath.ListSeparator) + os.Getenv("PATH")}
	if !exists(command.Path) {
		return command, fmt.Errorf("%s is missing, or links to a Python that is not installed: make it anew with `python3 -m venv --clear .venv`", command.Path)
	}
	return command, nil
}

// pythonFinder finds the interpreter behind the python3 on PATH. That is often
// a version manager's shim, which is slow, and chooses by the working directory.
type pythonFinder struct {
	mu   sync.Mutex
	path string
}

func (f *pythonFinder) find(ctx context.Context) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.path != "" && exists(f.path) {
		return f.path, nil
	}
	python, err := exec.LookPath("python3")
	if err != nil {
		return "", errors.New("python3 is not on PATH: install Python 3.9 or later (https://www.python.org/downloads/)")
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	path, err := runTool(ctx, "", nil, python, "-IS", "-c", "import sys; print(sys.executable)")
	if err != nil {
		return "", fmt.Errorf("%s does not run (install Python 3.9 or later): %w", python, err)
	}
	f.path = strings.TrimSpace(string(path))
	return f.path, nil
}
