package launch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/loader/internal/realpath"
)

// ownCommand runs the command that a manifest names. It finds a bare name on
// PATH, and a relative path in the copy.
func (l *Launcher) ownCommand(ctx context.Context, p Plugin) (c command, err error) {
	if len(p.Command) == 0 {
		return c, fmt.Errorf("no runtime runs the entry %q", p.Entry)
	}
	var firstDirs []string
	if p.confined() {
		firstDirs = l.allowInterpreters(ctx, p, &c)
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
		if c.Path, err = lookPath(name, firstDirs); err != nil && realpath.Exists(inFolder) {
			return c, fmt.Errorf("command %q is not on PATH: write %q for the file in the plugin's folder", name, "./"+name)
		} else if err != nil {
			return c, fmt.Errorf("command %q is not on PATH: install it, or give its full path", name)
		}
		c.readSystem = append(c.readSystem, c.Path) // the operator has put it on PATH
	}
	return c, nil
}

// allowInterpreters lets a confined command use the host's Python and Node,
// since any program may be a script. It returns the folders that it puts first
// on PATH, to bypass the shims of version managers.
func (l *Launcher) allowInterpreters(ctx context.Context, p Plugin, c *command) (firstDirs []string) {
	for _, wanted := range []interpreter{python3, nodeJS} {
		path, err := l.find(ctx, wanted)
		if err != nil {
			continue // the command may well not need it
		}
		c.readSystem = append(c.readSystem, installation(path)...)
		if onPath, _ := exec.LookPath(wanted.name); realpath.Of(onPath) != realpath.Of(path) {
			firstDirs = append(firstDirs, filepath.Dir(path))
		}
	}
	c.readSystem = append(c.readSystem, basePython(filepath.Join(p.Dir, ".venv"))...)
	c.Env = append(c.Env, pathWith(firstDirs...))
	return firstDirs
}

func lookPath(name string, first []string) (string, error) {
	for _, dir := range first {
		if path := filepath.Join(dir, name); isProgram(path) {
			return path, nil
		}
	}
	return exec.LookPath(name)
}

func pathWith(dirs ...string) string {
	return "PATH=" + strings.Join(append(dirs, os.Getenv("PATH")), string(filepath.ListSeparator))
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
