package plugins_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/plughost/plughost/host"
)

// TestProgram uses the examples and their pages as a reader does, through the built program.
func TestProgram(t *testing.T) {
	t.Parallel()
	need(t, "python3")
	bin := t.TempDir()
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	// Go keeps the program of a "go run" in its cache, so the one that the e2e tests linked will do.
	if output, err := exec.Command("go", "run", "-race="+strconv.FormatBool(race), "-exec", "cp", "../cmd/plughost", bin).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}

	t.Run("a fresh clone", func(t *testing.T) {
		s := newShell(t, bin)
		must(t, os.CopyFS(filepath.Join(s.dir, "plugins"), os.DirFS(".")))
		s.serve()
		manifests, _ := filepath.Glob("*/manifest.json")
		plugins := s.settled()
		same(t, len(plugins), len(manifests))
		for _, p := range plugins {
			needsNode := strings.Contains(read(t, p.Name+"/manifest.json"), `js",`)
			if p.Error != "" || p.State != "idle" && (p.State != "active" || needsNode) {
				t.Errorf("%s is %s: %s", p.Name, p.State, p.Error)
			}
			if !strings.Contains(read(t, "README.md"), "| ["+p.Name+"]") {
				t.Errorf("README.md does not list %s", p.Name)
			}
		}
		if log := read(t, s.dir+"/log"); regexp.MustCompile(`"level":"(warn|error)"`).MatchString(log) {
			t.Errorf("the host complained:\n%s", log)
		}
		s.follow("README.md")
		if log := read(t, s.dir+"/.plughost/data/audit-log/audit.jsonl"); !strings.Contains(log, `"denied"`) {
			t.Errorf("the audit log has no refusal:\n%s", log)
		}
	})

	files, _ := filepath.Glob("*/examples.json")
	for _, file := range files {
		t.Run(file, func(t *testing.T) {
			dir, err := filepath.Abs(filepath.Dir(file))
			must(t, err)
			if _, err := os.Stat(dir + "/plugin.mjs"); err == nil {
				need(t, "node")
			}
			newShell(t, bin).run("plughost test '" + dir + "'")
		})
	}

	t.Run("the guide", func(t *testing.T) {
		need(t, "node")
		s := newShell(t, bin)
		s.serve()
		s.follow("../docs/writing-plugins.md")
	})
}

// shell runs commands in a folder of its own, with plughost on the path.
type shell struct {
	t        *testing.T
	bin, dir string
}

func newShell(t *testing.T, bin string) shell {
	t.Parallel()
	return shell{t, bin, t.TempDir()}
}

func (s shell) command(line string) *exec.Cmd {
	command := exec.Command("sh", "-c", line)
	command.Dir = s.dir
	command.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0", "PATH="+s.bin+":"+os.Getenv("PATH"))
	return command
}

func (s shell) run(line string) []byte {
	s.t.Helper()
	output, err := s.command(line).CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v: %s", line, err, output)
	}
	return output
}

// serve starts a host that loads an edit only when told to, so that no test waits for a watcher.
func (s shell) serve() {
	write(s.t, s.dir+"/config.yaml", "plugins: {auto_scan: false}")
	must(s.t, os.MkdirAll(s.dir+"/plugins", 0o755))
	server := s.command("exec plughost serve --listen 127.0.0.1:0 >log 2>&1")
	must(s.t, server.Start())
	s.t.Cleanup(func() {
		must(s.t, server.Process.Signal(os.Interrupt))
		must(s.t, server.Wait())
	})
	s.until(func() bool { return s.command("plughost list").Run() == nil })
}

func (s shell) settled() (plugins []host.Status) {
	s.until(func() bool {
		list := s.run("plughost list --json")
		plugins = decode[struct{ Plugins []host.Status }](s.t, list).Plugins
		return !bytes.Contains(list, []byte(`"starting"`))
	})
	return plugins
}

func (s shell) until(done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("waited in vain; the host's log:\n%s", read(s.t, s.dir+"/log"))
		}
	}
}

// follow saves each block of a page that comes after "`PATH`:", and runs each
// console block, which must print what it shows.
func (s shell) follow(page string) {
	blocks := regexp.MustCompile("(?s)(?:`(plugins/([^/`]+)/[^`]+)`:\n\n)?```(\\w+)\n(.*?)```\n")
	edited, commands := map[string]bool{}, 0
	for _, block := range blocks.FindAllStringSubmatch(read(s.t, page), -1) {
		file, name, language, text := block[1], block[2], block[3], block[4]
		if file == "" && language != "console" {
			continue // it needs a package
		}
		if language != "console" {
			write(s.t, filepath.Join(s.dir, file), text)
			edited[name] = true
			continue
		}
		for name := range edited {
			s.run("plughost reload " + name)
		}
		clear(edited)
		for _, step := range strings.Split(text, "$ ")[1:] {
			line, want, _ := strings.Cut(step, "\n")
			// What a command prints for a person only is not compared.
			if want == "" {
				s.run(line)
			} else if got, _ := s.command(line).CombinedOutput(); string(got) != want {
				s.t.Errorf("%s printed %q, but %s shows %q", line, got, page, want)
			}
			commands++
		}
	}
	if commands == 0 {
		s.t.Errorf("%s has no commands", page)
	}
}
