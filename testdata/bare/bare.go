// Package bare keeps a machine's own set-up out of the Pythons and Nodes that tests start,
// since thousands are started and it would slow each down.
package bare

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// makePython makes a Python with no package but pip, and no version manager's shim in front.
const makePython = `
import glob, importlib.util, os, sys, venv
venv.create(sys.argv[1], symlinks=True)
if pip := importlib.util.find_spec("pip"):
    os.symlink(os.path.dirname(pip.origin), glob.glob(sys.argv[1] + "/lib/*/site-packages")[0] + "/pip")
`

// Main runs a package's tests with bare interpreters. Call it from TestMain.
func Main(m *testing.M) {
	// With this set, Node parses all of its root certificates as it starts. No test leaves loopback.
	os.Unsetenv("NODE_EXTRA_CA_CERTS")
	dir, err := os.MkdirTemp("", "plughost-python-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	if exec.Command("python3", "-c", makePython, dir).Run() == nil {
		os.Setenv("PATH", filepath.Join(dir, "bin")+string(os.PathListSeparator)+os.Getenv("PATH"))
	}
	m.Run()
}
