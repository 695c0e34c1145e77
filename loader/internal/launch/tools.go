package launch

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/plughost/plughost/loader/internal/process"
)

// These are for the installers of packages, which run with the interpreters that plugins do.

func (l *Launcher) Python(ctx context.Context) (string, error) { return l.find(ctx, python3) }

func (l *Launcher) Node(ctx context.Context) (string, error) { return l.find(ctx, nodeJS) }

// NodeABI returns the number that a compiled Node package is tied to.
func (l *Launcher) NodeABI(ctx context.Context) (string, error) {
	node, err := l.Node(ctx)
	if err != nil {
		return "", err
	}
	return l.Ask(ctx, node, "-p", "process.versions.modules")
}

// Ask runs one of the host's own programs, and returns what it prints.
func (l *Launcher) Ask(ctx context.Context, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, toolTimeout)
	defer cancel()
	answer, err := process.Output(ctx, process.Command{Path: program, Args: args, Dir: "/", Env: toolEnv()})
	return strings.TrimSpace(string(answer)), err
}

// Beside returns a program on PATH, or "". For a version manager's shim it returns the one beside an interpreter.
func Beside(interpreter, name string) string {
	path, err := exec.LookPath(name)
	if err == nil && filepath.Base(filepath.Dir(path)) == "shims" {
		if path = filepath.Join(filepath.Dir(interpreter), name); !isProgram(path) {
			return ""
		}
	}
	return path
}
