package launch

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/plughost/plughost/internal/sdkfiles"
	"github.com/plughost/plughost/loader/internal/realpath"
)

var python3 = interpreter{
	name:      "python3",
	install:   "Python 3.9 or later (https://www.python.org/downloads/)",
	printPath: []string{"-IS", "-c", "import sys; print(sys.executable)"},
}

func (l *Launcher) pythonCommand(ctx context.Context, p Plugin) (c command, err error) {
	sdkDir, bytecode := filepath.Join(p.SDKDir, "python"), filepath.Join(p.CacheDir, "bytecode")
	if err := l.extract(sdkDir, sdkfiles.Python); err != nil {
		return c, err
	}
	c.Args = []string{filepath.Join(sdkDir, "run_plugin.py"), p.Entry, bytecode}
	c.read, c.write = []string{sdkDir}, []string{bytecode}

	venv := filepath.Join(p.Dir, ".venv")
	if _, err := os.Lstat(venv); err != nil {
		if c.Path, err = l.find(ctx, python3); err == nil && p.confined() {
			c.readSystem = Installation(c.Path)
		}
		return c, err
	}
	c.Path = filepath.Join(venv, "bin", "python")
	if !realpath.Exists(c.Path) {
		return c, fmt.Errorf("%s is missing, or links to a Python that is not installed: make it anew with `python3 -m venv --clear .venv`", c.Path)
	}
	// An edit of the code is not to compile the packages again, which takes seconds for large ones.
	if p.VenvCacheDir != "" && os.MkdirAll(bytecode, 0o700) == nil {
		link := filepath.Join(bytecode, ".venv")
		if target, _ := os.Readlink(link); target != p.VenvCacheDir { // the state folder may have moved
			_ = cmp.Or(os.RemoveAll(link), os.Symlink(p.VenvCacheDir, link)) // it only saves time
		}
		c.write = append(c.write, p.VenvCacheDir)
	}
	if p.confined() {
		c.readSystem = basePython(venv)
	}
	return c, nil
}
