package launch

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/plughost/plughost/loader/internal/process"
	"github.com/plughost/plughost/loader/internal/realpath"
)

// toolTimeout bounds a short run of an interpreter, such as a syntax check.
const toolTimeout = 30 * time.Second

// interpreter is a program that the host looks for on PATH.
type interpreter struct {
	name      string
	install   string   // what to tell a user who lacks it
	printPath []string // the arguments that make it print its own path
}

func (i interpreter) onPath() (string, error) {
	path, err := exec.LookPath(i.name)
	if err != nil {
		return "", fmt.Errorf("%s is not on PATH: install %s", i.name, i.install)
	}
	return path, nil
}

// find returns the interpreter behind a name on PATH. The name is often a version
// manager's shim, which is slow, chooses by the working directory, and cannot
// read its settings when it is confined.
func (l *Launcher) find(ctx context.Context, wanted interpreter) (string, error) {
	l.finding.Lock()
	defer l.finding.Unlock()
	if path := l.interpreters[wanted.name]; realpath.Exists(path) {
		return path, nil
	}
	shim, err := wanted.onPath()
	if err != nil {
		return "", err
	}
	if strings.HasPrefix(wanted.name, "python") && realpath.Exists(filepath.Join(shim, "..", "..", "pyvenv.cfg")) {
		return shim, nil // a virtual environment's Python is no shim, and would give this path
	}
	ctx, cancel := context.WithTimeout(ctx, toolTimeout)
	defer cancel()
	answer, err := process.Output(ctx, process.Command{Path: shim, Args: wanted.printPath, Env: toolEnv()})
	if err != nil {
		return "", fmt.Errorf("%s does not run (%w): install %s", shim, err, wanted.install)
	}
	l.interpreters[wanted.name] = strings.TrimSpace(string(answer))
	return l.interpreters[wanted.name], nil
}
