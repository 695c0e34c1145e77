// Package install checks what docs/install.md promises, far from the checkout.
package install

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/plughost/plughost/e2e/internal/rig"
)

const module = "github.com/plughost/plughost"

// shell is a folder in which commands run, with no way to download anything.
type shell struct {
	*testing.T
	dir string
	env []string
}

func newShell(t *testing.T, dir string) shell {
	if _, err := rig.Sources(); err != nil {
		t.Fatal(err)
	}
	return shell{t, dir, append(os.Environ(), "GOPROXY=off", "GORACE=atexit_sleep_ms=0", "PLUGHOST_TOKEN=")}
}

func (s shell) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

func (s shell) run(name string, args ...string) string {
	s.Helper()
	output, err := s.command(name, args...).CombinedOutput()
	if err != nil {
		s.Fatalf("%s %q: %v\n%s", name, args, err, output)
	}
	return string(output)
}

// await repeats a command until it prints part.
func (s shell) await(part, name string, args ...string) {
	s.Helper()
	for deadline := time.Now().Add(3 * rig.Patience); ; time.Sleep(50 * time.Millisecond) {
		output, _ := s.command(name, args...).CombinedOutput()
		if strings.Contains(string(output), part) {
			return
		}
		if time.Now().After(deadline) {
			s.Fatalf("%s %q never printed %q; the last time:\n%s", name, args, part, output)
		}
	}
}

func (s shell) read(name string) string {
	s.Helper()
	text, err := os.ReadFile(filepath.Join(s.dir, name))
	if err != nil {
		s.Fatal(err)
	}
	return string(text)
}

func (s shell) write(name, text string) {
	s.Helper()
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o644); err != nil {
		s.Fatal(err)
	}
}

func (s shell) serve(plughost string) {
	var log strings.Builder
	host := s.command(plughost, "serve", "--listen", "127.0.0.1:0")
	host.Stderr = &log
	if err := host.Start(); err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() {
		_ = host.Process.Signal(syscall.SIGTERM) // Wait tells if it has ended already
		if err := host.Wait(); err != nil || s.Failed() {
			s.Errorf("the host ended with %v:\n%s", err, &log)
		}
	})
	s.await("No plugins", plughost, "list")
}

func TestInstalledProgram(t *testing.T) {
	bin := t.TempDir()
	clone := newShell(t, rig.Root())
	clone.env = append(clone.env, "GOBIN="+bin)
	clone.run("go", "install", rig.RaceFlag(), "./cmd/plughost")
	clone.run("go", "build", "-trimpath", "./sdk/plugin") // so that no wait below is for a cold build cache
	plughost := filepath.Join(bin, "plughost")

	for _, language := range []struct{ name, needs, entry string }{
		{"python", "python3", "plugin.py"}, {"js", "node", "plugin.mjs"}, {"go", "go", "main.go"},
	} {
		t.Run(language.name, func(t *testing.T) {
			t.Parallel()
			rig.Need(t, language.needs)
			s := newShell(t, t.TempDir())
			call := []string{"call", "hello/greet", `{"name": "Ada"}`}
			s.serve(plughost)
			s.run(plughost, "new", "hello", "--lang", language.name)
			rig.Contains(t, s.run(plughost, "test", "plugins/hello"), "2 of 2 passed")
			s.await("Hello, Ada!", plughost, call...)

			entry := "plugins/hello/" + language.entry
			s.write(entry, strings.NewReplacer(`}!`, `}?`, `%s!`, `%s?`).Replace(s.read(entry)))
			s.await("Hello, Ada?", plughost, call...)
			s.run(plughost, "rollback", "hello")
			rig.Contains(t, s.run(plughost, call...), "Hello, Ada!")
		})
	}
}

func TestAnotherModuleEmbedsTheHost(t *testing.T) {
	clone, s := newShell(t, rig.Root()), newShell(t, t.TempDir())
	example := regexp.MustCompile("(?s)```go\n(.*?)```").FindStringSubmatch(clone.read("docs/embedding.md"))
	s.write("main.go", `package main
		import ("context"; "errors"; "fmt"; "log"; "`+module+`/host"; "`+module+`/sdk/plugin")
		func main() {`+example[1]+`}`)
	// The clone's requirements stand in for "go mod tidy", which asks the network.
	s.write("go.mod", clone.read("go.mod"))
	s.write("go.sum", clone.read("go.sum"))
	s.run("go", "mod", "edit", "-module", "example.com/shop", "-require", module+"@v0.0.0", "-replace", module+"="+rig.Root())
	rig.Contains(t, s.run("go", "run", rig.RaceFlag(), "."), `{"Total":180}`, "true orders over 1000 need a manager")
}

var testRelease = flag.Bool("release", false, "test the release script, which compiles everything anew")

func TestReleaseArchive(t *testing.T) {
	if !*testRelease {
		t.Skip("run with -args -release")
	}
	clone, s := newShell(t, rig.Root()), newShell(t, t.TempDir())
	clone.env = append(clone.env, "DIST="+s.dir)
	release := []string{"v1.2.0", runtime.GOOS + "/" + runtime.GOARCH}
	clone.run("scripts/release", release...)
	again, _ := clone.command("scripts/release", release...).CombinedOutput()
	rig.Contains(t, string(again), "exists already")

	name := "plughost_1.2.0_" + runtime.GOOS + "_" + runtime.GOARCH
	sum := sha256.Sum256([]byte(s.read("v1.2.0/" + name + ".tar.gz")))
	rig.Equal(t, "the checksums", s.read("v1.2.0/SHA256SUMS"), fmt.Sprintf("%x  %s.tar.gz\n", sum, name))
	s.run("tar", "-xzf", "v1.2.0/"+name+".tar.gz")
	rig.Contains(t, s.run("./"+name+"/plughost", "version"), "plughost v1.2.0 ")
	rig.Contains(t, s.read(name+"/docs/install.md"), "# Install")
}
