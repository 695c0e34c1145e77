// Package peers finds the real servers and clients that package.json and
// requirements.txt pin. The script install, beside this file, fetches them.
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
	if _, err := exec.LookPath("node"); err != nil {
		giveUp(t, err)
	}
	return installed(t, "node_modules")
}

// Server returns the script that starts "filesystem", "everything", "memory" or
// "sequential-thinking" on stdio, to be run with node.
func Server(t testing.TB, name string) string {
	t.Helper()
	return filepath.Join(Modules(t), "@modelcontextprotocol", "server-"+name, "dist", "index.js")
}

// Python returns an interpreter that has the official SDK, mcp. It gives up as Modules does.
func Python(t testing.TB) string {
	t.Helper()
	return filepath.Join(installed(t, "venv"), "bin", "python")
}

// UV returns the folder that holds uv and uvx.
func UV(t testing.TB) string {
	t.Helper()
	return filepath.Join(installed(t, "uv"), "bin")
}

// Wheels returns a folder with mcp-server-time and all that it needs.
func Wheels(t testing.TB) string {
	t.Helper()
	return installed(t, "wheels")
}

// NPMCache returns a cache from which npm can install
// @modelcontextprotocol/server-memory offline. It is the test's own copy.
func NPMCache(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "npm-cache")
	if err := os.CopyFS(dir, os.DirFS(installed(t, "npm-cache"))); err != nil {
		t.Fatal(err)
	}
	return dir
}

// KubernetesWheel returns a zip file with the JSON schemas that are made from Kubernetes' OpenAPI files.
func KubernetesWheel(t testing.TB) string {
	t.Helper()
	return installed(t, "kubernetes/kubernetes_validate-1.37.0-py3-none-any.whl")
}

func installed(t testing.TB, name string) string {
	t.Helper()
	_, file, _, _ := runtime.Caller(0)
	dir, err := filepath.EvalSymlinks(filepath.Join(file, "..", "..", "..", ".ci", "tools", "peers", name))
	if err != nil {
		giveUp(t, err)
	}
	return dir
}

func giveUp(t testing.TB, err error) {
	t.Helper()
	end := t.Skipf
	if os.Getenv("CI") == "true" {
		end = t.Fatalf
	}
	end("this test needs Node, Python and the MCP peers (run testdata/peers/install): %v", err)
}
