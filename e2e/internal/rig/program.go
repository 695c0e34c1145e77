// Package rig runs the built plughost program for end-to-end tests.
//
// A test starts a Host in a folder of its own, puts plugins there as an author
// would, and looks at the result over HTTP and through the CLI:
//
//	h := rig.Start(t, rig.Plugin{Name: "a"})
//	h.Put(rig.Plugin{Name: "a", Version: "2.0.0"})
//	h.Serving("a", "2.0.0")
package rig

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/plughost/plughost/testdata/bare"
)

// program is the one build that all tests of a run share.
var program struct {
	dir  string
	once sync.Once
	err  error
}

// Main runs a package's tests and removes the program afterwards. Call it from TestMain.
func Main(m *testing.M) {
	// These tests mostly wait, so more can run at once than there are cores.
	// A -parallel flag is parsed later, and wins.
	flag.Set("test.parallel", strconv.Itoa(max(6, runtime.GOMAXPROCS(0))))
	dir, err := os.MkdirTemp("", "plughost-e2e-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	program.dir = dir
	bare.Main(m)
}

// Root returns the repository's top folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "..", "..", "..", "..")
}

// Program returns the path of the plughost program, building it on first use.
// It has the race detector if the tests do.
func Program(t testing.TB) string {
	t.Helper()
	if program.dir == "" {
		t.Fatal("call rig.Main from TestMain")
	}
	path := filepath.Join(program.dir, "plughost")
	program.once.Do(func() { program.err = build(path) })
	if program.err != nil {
		t.Fatal(program.err)
	}
	return path
}

func build(path string) error {
	if _, err := Sources(); err != nil {
		return err
	}
	for _, args := range [][]string{
		// Go keeps the program of a "go run" in its cache, so it is linked once for all packages.
		{"run", RaceFlag(), "-exec", "cp", "./cmd/plughost", path},
		// This fills the build cache, or a host's first Go plugin could outlast a test's patience.
		{"build", "-trimpath", "./sdk/plugin", "regexp"},
	} {
		cmd := exec.Command("go", args...)
		cmd.Dir = Root()
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("go %s: %w\n%s", args, err, out)
		}
	}
	return nil
}

// RaceFlag has go build use the race detector if the tests do, and so reuse their packages.
func RaceFlag() string {
	info, _ := debug.ReadBuildInfo()
	return "-race=" + strconv.FormatBool(slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
}

// Sources lists the repository's files, relative to Root and without hidden
// folders. The walk also shows them to the cache of go test, which would
// otherwise repeat an old result for a changed program.
func Sources() (files []string, err error) {
	err = fs.WalkDir(os.DirFS(Root()), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case !entry.IsDir():
			files = append(files, path)
		case path != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		}
		return nil
	})
	return files, err
}

// Need skips the test if a program is not installed, or fails it when CI=true.
func Need(t testing.TB, name string) (path string) {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("%s is not installed", name)
	}
	if err != nil {
		t.Skipf("%s is not installed", name)
	}
	return path
}
