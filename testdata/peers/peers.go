// Package peers finds the real MCP servers and clients that package.json pins.
// The script install, beside this file, fetches them.
package peers

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Modules returns the node_modules folder that holds the peers. If they or Node
// are missing it skips the test, or fails it when CI=true.
func Modules(t testing.TB) string {
	t.Helper()
	_, file, _, _ := runtime.Caller(0)
	dir, err := filepath.EvalSymlinks(filepath.Join(file, "..", "..", "..", ".ci", "tools", "peers", "node_modules"))
	if err == nil {
		_, err = exec.LookPath("node")
	}
	if err != nil {
		giveUp := t.Skipf
		if os.Getenv("CI") == "true" {
			giveUp = t.Fatalf
		}
		giveUp("this test needs Node and the MCP peers (run testdata/peers/install): %v", err)
	}
	return dir
}

// Server returns the script that starts "filesystem", "everything" or "memory" on stdio,
// to be run with node.
func Server(t testing.TB, name string) string {
	t.Helper()
	return filepath.Join(Modules(t), "@modelcontextprotocol", "server-"+name, "dist", "index.js")
}
