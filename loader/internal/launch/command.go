package launch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/loader/internal/realpath"
)

// ownCommand runs the command that a manifest names. It finds a bare name on
// the plugin's own PATH or else the host's, and a relative path in the copy.
func (l *Launcher) ownCommand(ctx context.Context, p Plugin) (c command, err error) {
	if len(p.Command) == 0 {
		return c, fmt.Errorf("no runtime runs the entry %q", p.Entry)
	}
	own, hosts := p.searchPaths()
	if p.confined() {
		shims := l.allowInterpreters(ctx, p, &c)
		own, hosts = own.bypassing(shims), hosts.bypassing(shims)
		c.overrides = []string{own.variable()}
	}
	name := p.Command[0]
	c.Path, c.Args = name, p.Command[1:]
	inFolder := filepath.Join(p.Dir, name)
	switch {
	case filepath.IsAbs(name):
	case strings.Contains(name, "/") && filepath.IsLocal(name):
		c.Path = inFolder
	case strings.Contains(name, "/"):
		c.Path = filepath.Join(p.SourceDir, name)
	default:
		if c.Path = p.lookPath(name, slices.Concat(own, hosts)); c.Path == "" && realpath.Exists(inFolder) {
			return c, fmt.Errorf("command %q is not on PATH: write %q for the file in the plugin's folder", name, "./"+name)
		} else if c.Path == "" {
			return c, fmt.Errorf("command %q is not on PATH: install it, or give its full path", name)
		}
		if hosts.holds(c.Path) { // the operator has put it there; an author's PATH grants nothing
			c.readSystem = append(c.readSystem, c.Path)
		}
	}
	return c, nil
}

// allowInterpreters lets a confined command use the host's Python and Node,
// since any program may be a script. It returns the shims that stand for them.
func (l *Launcher) allowInterpreters(ctx context.Context, p Plugin, c *command) (shims []shim) {
	for _, wanted := range []interpreter{python3, nodeJS} {
		path, err := l.find(ctx, wanted)
		if err != nil {
			continue // the command may well not need it
		}
		c.readSystem = append(c.readSystem, Installation(path)...)
		if onPath, _ := exec.LookPath(wanted.name); realpath.Of(onPath) != realpath.Of(path) {
			shims = append(shims, shim{path: onPath, target: path})
		}
	}
	c.readSystem = append(c.readSystem, basePython(filepath.Join(p.Dir, ".venv"))...)
	return shims
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// Explain says why the system would not start the program at path, and how to fix that.
func Explain(path string, err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission) && isProgram(path):
		return fmt.Errorf(`cannot run %s: permission denied (if the plugin is confined, add the program and its interpreter to "read" in its permissions)`, path)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("cannot run %s: it is not executable (try chmod +x)", path)
	case errors.Is(err, syscall.ENOEXEC):
		return fmt.Errorf("cannot run %s: it is no program for this system (a script must start with a #! line)", path)
	case !errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("cannot run %s: %w", path, err)
	case !realpath.Exists(path):
		return fmt.Errorf("cannot run %s: there is no such file", path)
	}
	head, _ := jsondoc.ReadFile(path)
	firstLine, _, _ := strings.Cut(string(head), "\n")
	interpreter, isScript := strings.CutPrefix(firstLine, "#!")
	switch {
	case !isScript:
		return fmt.Errorf("cannot run %s: the dynamic loader that it was built for is missing", path)
	case strings.HasSuffix(interpreter, "\r"):
		return fmt.Errorf("cannot run %s: its #! line ends in a carriage return (save it with LF line endings)", path)
	}
	return fmt.Errorf("cannot run %s: install its interpreter, %q", path, strings.TrimSpace(interpreter))
}
