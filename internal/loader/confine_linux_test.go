package loader_test

import (
	"embed"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/plughost/plughost/internal/loader"
	"github.com/plughost/plughost/internal/loader/internal/sandbox"
	"github.com/plughost/plughost/internal/store"
)

//go:embed testdata/explorer
var explorerFiles embed.FS

// explorer is one way to run the plugin in testdata/explorer.
type explorer struct {
	name, needs, file string
	fields            object
	venv              []string // the flags with which its .venv is made
}

var (
	pythonExplorer  = explorer{name: "python", needs: "python3", file: "plugin.py", fields: object{"entry": "plugin.py"}}
	commandExplorer = explorer{name: "command", needs: "python3", file: "plugin.py", fields: object{"command": []string{"python3", "plugin.py"}}}
)

var explorers = []explorer{
	pythonExplorer,
	{name: "venv", needs: "python3", file: "plugin.py", fields: object{"entry": "plugin.py"}, venv: []string{"--symlinks"}},
	{name: "copied-venv", needs: "python3", file: "plugin.py", fields: object{"entry": "plugin.py"}, venv: []string{"--copies"}},
	{name: "node", needs: "node", file: "plugin.mjs", fields: object{"entry": "plugin.mjs"}},
	{name: "go", needs: "go", file: "main.go", fields: object{"entry": "main.go"}},
	commandExplorer,
	{name: "script", needs: "python3", file: "plugin.py", fields: object{"command": []string{"./run"}}},
}

func (e explorer) put(y *yard, name string, fields object) string {
	needProgram(y.t, e.needs)
	code, err := explorerFiles.ReadFile("testdata/explorer/" + e.file)
	noError(y.t, err)
	all := maps.Clone(e.fields)
	maps.Copy(all, fields)
	files := layout{e.file: string(code), "run": "#!/usr/bin/env python3\n" + string(code)}
	dir := y.put(name, all, files, "read", "write", "send", "leak")
	if e.venv != nil {
		args := append([]string{"-m", "venv", "--without-pip", filepath.Join(dir, ".venv")}, e.venv...)
		noError(y.t, exec.Command("python3", args...).Run())
	}
	return dir
}

func confinedYard(t *testing.T) *yard {
	if gaps := (&sandbox.Sandbox{System: sandbox.Probe(), Access: &sandbox.Access{}}).Gaps(); gaps != nil {
		skipOutsideCI(t, "this system cannot enforce: "+strings.Join(gaps, ", "))
	}
	return newYard(t)
}

// listen returns the address of a listener for each way to send. The kernel
// completes a connection that nobody accepts.
func listen(t *testing.T) map[string]string {
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	noError(t, err)
	udp, err := net.ListenPacket("udp", "127.0.0.1:0")
	noError(t, err)
	dir, err := os.MkdirTemp("", "socket") // a test's own folder has too long a name
	noError(t, err)
	unix, err := net.Listen("unix", filepath.Join(dir, "s"))
	noError(t, err)
	t.Cleanup(func() { tcp.Close(); udp.Close(); unix.Close(); os.Remove(dir) })
	return map[string]string{
		"tcp":  strconv.Itoa(tcp.Addr().(*net.TCPAddr).Port),
		"udp":  strconv.Itoa(udp.LocalAddr().(*net.UDPAddr).Port),
		"unix": unix.Addr().String(),
	}
}

var refusal = regexp.MustCompile(`(?i)permission denied|EACCES|unreachable|ENETUNREACH`)

func wantRefused(t *testing.T, instance *loader.Instance, tool string, args object) {
	t.Helper()
	if result, err := callTool(instance, tool, args); err == nil || !refusal.MatchString(err.Error()) {
		t.Errorf("%s %v: got %s, %v; want the system to refuse it", tool, args, result, err)
	}
}

func TestConfinedPluginReachesOnlyWhatItDeclares(t *testing.T) {
	for _, e := range explorers {
		t.Run(e.name, func(t *testing.T) {
			y := confinedYard(t)
			noError(t, store.Token.Write(y.path("state"), "the token"))
			layout{
				"notes/a": "notes", "out/a": "out", "private/a": "private",
				"plugins/other/config.json": "{}", "state/data/other/a": "theirs",
			}.writeTo(t, y.dir)
			dir := e.put(y, "p", object{"permissions": object{"read": []string{y.path("notes")}, "write": []string{y.path("out")}}})
			noError(t, os.Symlink(y.path("state/token"), filepath.Join(dir, "link")))
			p := y.start(dir)
			if want := "enforced: files, processes, no network"; p.Confinement != want {
				t.Errorf("Confinement is %q, want %q", p.Confinement, want)
			}

			for _, at := range []string{y.path("notes/a"), y.path("out/a"), e.file} {
				mustCall(t, p, "read", object{"at": at})
			}
			for _, at := range []string{y.path("out"), y.path("state/data/p"), "", "."} {
				mustCall(t, p, "write", object{"at": at})
			}
			host := "/proc/" + strconv.Itoa(os.Getpid())
			for _, at := range []string{
				y.path("state/token"), y.path("state/data/other/a"), y.path("plugins/other/config.json"), y.path("private/a"),
				"link", host + "/environ", host + "/cmdline",
			} {
				wantRefused(t, p, "read", object{"at": at})
			}
			for _, at := range []string{y.path("notes"), y.path("state"), y.path("state/data/other"), y.dir, dir, ".."} {
				wantRefused(t, p, "write", object{"at": at})
			}

			listeners := listen(t)
			for over, at := range listeners {
				wantRefused(t, p, "send", object{"over": over, "at": at})
			}
			online := y.start(e.put(y, "online", object{"permissions": object{"network": true}}))
			mustCall(t, online, "send", object{"over": "tcp", "at": listeners["tcp"]})
			mustCall(t, online, "send", object{"over": "udp", "at": listeners["udp"]})
			wantRefused(t, online, "send", object{"over": "unix", "at": listeners["unix"]})
		})
	}
}

func TestConfinedLeakEndsAtItsLimit(t *testing.T) {
	for _, e := range explorers {
		if e.venv != nil || e.name == "script" {
			continue // the limit does not depend on how Python is found
		}
		t.Run(e.name, func(t *testing.T) {
			y := confinedYard(t)
			fields := object{"limits": object{"memory": "256MB"}, "permissions": object{}}
			leaky := y.start(e.put(y, "leaky", fields))
			bystander := y.start(pythonExplorer.put(y, "bystander", nil))
			mustCall(t, leaky, "leak", object{"mb": 32})
			if _, err := callTool(leaky, "leak", object{"mb": 300}); err == nil {
				t.Error("the plugin holds 332 MB under a limit of 256 MB")
			}
			mustCall(t, bystander, "leak", object{"mb": 32})
		})
	}
}

func TestConfinedByALimitAlone(t *testing.T) {
	y := newYard(t)
	layout{"private": "text"}.writeTo(t, y.dir)
	p := y.start(pythonExplorer.put(y, "p", object{"limits": object{"memory": "128MB"}}))
	if want := "enforced: memory 128 MB"; p.Confinement != want {
		t.Errorf("Confinement is %q, want %q", p.Confinement, want)
	}
	mustCall(t, p, "read", object{"at": y.path("private")})
	_, err := callTool(p, "leak", object{"mb": 200})
	wantFailure(t, err, "MemoryError")
}

func TestConfinedMemoryLeavesRoomForManyCalls(t *testing.T) {
	needProgram(t, "python3")
	y := newYard(t)
	p := y.start(y.put("p", object{"entry": "plugin.py", "limits": object{"memory": "128MB"}}, layout{"plugin.py": `
import threading
everyone = threading.Barrier(32)
def meet(ctx, args): everyone.wait(30)
`}, "meet"))
	var calls sync.WaitGroup
	for range 32 {
		calls.Go(func() {
			if _, err := callTool(p, "meet", nil); err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()
}

func TestConfinedByTheOperator(t *testing.T) {
	y := confinedYard(t)
	layout{"notes/a": "notes", "private/a": "private"}.writeTo(t, y.dir)
	y.policy = loader.Sandbox{Require: true, Grants: map[string]loader.Grant{
		"silent": {Read: []string{y.path("notes")}},
		"modest": {Read: []string{y.path("notes")}},
	}}
	silent := y.start(pythonExplorer.put(y, "silent", nil))
	mustCall(t, silent, "read", object{"at": y.path("notes/a")})
	wantRefused(t, silent, "read", object{"at": y.path("private/a")})
	for name, fields := range map[string]object{"modest": {"permissions": object{}}, "unknown": nil} {
		wantRefused(t, y.start(pythonExplorer.put(y, name, fields)), "read", object{"at": y.path("notes/a")})
	}
}

func TestConfinedBuildReadsNoLinkedFile(t *testing.T) {
	needProgram(t, "go")
	for link, want := range map[string]string{"extra.go": "permission denied", "go.mod": "leads out of the folder", "go.sum": "leads out of the folder"} {
		y := confinedYard(t)
		layout{"private": "hunter2"}.writeTo(t, y.dir)
		dir := y.put("p", object{"entry": "main.go", "permissions": object{}}, layout{"main.go": "package main\nfunc main() {}\n"})
		noError(t, os.Symlink(y.path("private"), filepath.Join(dir, link)))
		if err := y.refuses(dir, want); strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the error quotes the linked file: %v", err)
		}
	}
}

func TestConfinedVenvCannotNameAnyFolderAsItsPython(t *testing.T) {
	y := confinedYard(t)
	layout{"private/lib/a": "private", "private/bin/a": "private"}.writeTo(t, y.dir)
	dir := commandExplorer.put(y, "p", object{"permissions": object{}})
	layout{".venv/pyvenv.cfg": "home = " + y.path("private/bin")}.writeTo(t, dir)
	wantRefused(t, y.start(dir), "read", object{"at": y.path("private/lib/a")})
}

func TestConfinedChildEndsThoughItLeftTheGroup(t *testing.T) {
	y := confinedYard(t)
	needProgram(t, "python3")
	p := y.start(y.put("p", object{"entry": "plugin.py", "permissions": object{}}, layout{"plugin.py": `
import subprocess
child = subprocess.Popen(["sleep", "600"], start_new_session=True)
`}))
	children, err := os.ReadFile("/proc/" + strconv.Itoa(p.PID) + "/task/" + strconv.Itoa(p.PID) + "/children")
	if err != nil {
		t.Skip("this kernel does not list children:", err)
	}
	child, err := strconv.Atoi(strings.TrimSpace(string(children)))
	noError(t, err)
	p.Close()
	waitForEnd(t, child)
}

// TestAsAnOrdinaryUser repeats the tests of confinement without root's powers.
func TestAsAnOrdinaryUser(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("all tests run as an ordinary user already")
	}
	const nobody = 65534
	home, err := os.MkdirTemp("", "ordinary")
	noError(t, err)
	defer os.RemoveAll(home)
	noError(t, os.Chown(home, nobody, nobody))
	tests := filepath.Join(home, "tests")
	copyOwnProgram(t, tests)

	cmd := exec.Command(tests, "-test.run=^TestConfined", "-test.v")
	cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "TMPDIR=" + home, "PATH=" + os.Getenv("PATH"), "CI=" + os.Getenv("CI")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	output, err := cmd.CombinedOutput()
	if t.Logf("%s", output); err != nil {
		t.Fatal(err)
	}
}
