package loader_test

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"embed"
	"net"

	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/loader/internal/sandbox"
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

func (e explorer) put(h *harness, name string, fields object) string {
	needProgram(h.t, e.needs)
	code, err := explorerFiles.ReadFile("testdata/explorer/" + e.file)
	noError(h.t, err)
	all := maps.Clone(e.fields)
	maps.Copy(all, fields)
	files := layout{e.file: string(code), "run": "#!/usr/bin/env python3\n" + string(code)}
	dir := h.put(name, all, files, "read", "write", "send", "leak")
	if e.venv != nil {
		args := append([]string{"-m", "venv", "--without-pip", filepath.Join(dir, ".venv")}, e.venv...)
		noError(h.t, exec.Command("python3", args...).Run())
	}
	return dir
}

func confinedHarness(t *testing.T) *harness {
	if gaps := (&sandbox.Sandbox{System: sandbox.Probe(), Access: &sandbox.Access{}}).Gaps(); gaps != nil {
		skipOutsideCI(t, "this system cannot enforce: "+strings.Join(gaps, ", "))
	}
	return newHarness(t)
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
			h := confinedHarness(t)
			noError(t, statedir.Token.Write(h.path("state"), "the token"))
			layout{
				"notes/a": "notes", "out/a": "out", "private/a": "private",
				"plugins/other/config.json": "{}", "state/data/other/a": "theirs",
			}.writeTo(t, h.dir)
			dir := e.put(h, "p", object{"permissions": object{"read": []string{h.path("notes")}, "write": []string{h.path("out")}}})
			noError(t, os.Symlink(h.path("state/token"), filepath.Join(dir, "link")))
			p := h.start(dir)
			if want := "enforced: files, processes, no network"; p.Confinement != want {
				t.Errorf("Confinement is %q, want %q", p.Confinement, want)
			}

			for _, at := range []string{h.path("notes/a"), h.path("out/a"), e.file} {
				mustCall(t, p, "read", object{"at": at})
			}
			for _, at := range []string{h.path("out"), h.path("state/data/p"), "", "."} {
				mustCall(t, p, "write", object{"at": at})
			}
			host := "/proc/" + strconv.Itoa(os.Getpid())
			for _, at := range []string{
				h.path("state/token"), h.path("state/data/other/a"), h.path("plugins/other/config.json"), h.path("private/a"),
				"link", host + "/environ", host + "/cmdline",
			} {
				wantRefused(t, p, "read", object{"at": at})
			}
			for _, at := range []string{h.path("notes"), h.path("state"), h.path("state/data/other"), h.dir, dir, ".."} {
				wantRefused(t, p, "write", object{"at": at})
			}

			listeners := listen(t)
			for over, at := range listeners {
				wantRefused(t, p, "send", object{"over": over, "at": at})
			}
			online := h.start(e.put(h, "online", object{"permissions": object{"network": true}}))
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
			h := confinedHarness(t)
			fields := object{"limits": object{"memory": "256MB"}, "permissions": object{}}
			leaky := h.start(e.put(h, "leaky", fields))
			bystander := h.start(pythonExplorer.put(h, "bystander", nil))
			mustCall(t, leaky, "leak", object{"mb": 32})
			if _, err := callTool(leaky, "leak", object{"mb": 300}); err == nil {
				t.Error("the plugin holds 332 MB under a limit of 256 MB")
			}
			mustCall(t, bystander, "leak", object{"mb": 32})
		})
	}
}

func TestConfinedByALimitAlone(t *testing.T) {
	h := newHarness(t)
	layout{"private": "text"}.writeTo(t, h.dir)
	p := h.start(pythonExplorer.put(h, "p", object{"limits": object{"memory": "128MB"}}))
	if want := "enforced: memory 128 MB"; p.Confinement != want {
		t.Errorf("Confinement is %q, want %q", p.Confinement, want)
	}
	mustCall(t, p, "read", object{"at": h.path("private")})
	_, err := callTool(p, "leak", object{"mb": 200})
	wantFailure(t, err, "MemoryError")
}

func TestConfinedMemoryLeavesRoomForManyCalls(t *testing.T) {
	needProgram(t, "python3")
	h := newHarness(t)
	p := h.start(h.put("p", object{"entry": "plugin.py", "limits": object{"memory": "128MB"}}, layout{"plugin.py": `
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

// Node 24 and later map more for compiled code than this limit.
func TestNodeStartsUnderAMemoryLimitAndIsHeldToIt(t *testing.T) {
	needProgram(t, "node")
	h := newHarness(t)
	p := h.start(h.put("p", object{"entry": "plugin.mjs", "limits": object{"memory": "128MB"}}, layout{
		"plugin.mjs": `export const take = (ctx, { mb }) => Buffer.alloc(mb << 20, 1).length;`,
	}, "take"))
	if _, err := callTool(p, "take", object{"mb": 20}); err != nil {
		t.Error(err)
	}
	_, err := callTool(p, "take", object{"mb": 140})
	wantFailure(t, err, "RangeError")
}

func TestConfinedByTheOperator(t *testing.T) {
	h := confinedHarness(t)
	layout{"notes/a": "notes", "private/a": "private"}.writeTo(t, h.dir)
	h.policy = loader.Sandbox{Require: true, Grants: map[string]loader.Grant{
		"silent": {Read: []string{h.path("notes")}},
		"modest": {Read: []string{h.path("notes")}},
	}}
	silent := h.start(pythonExplorer.put(h, "silent", nil))
	mustCall(t, silent, "read", object{"at": h.path("notes/a")})
	wantRefused(t, silent, "read", object{"at": h.path("private/a")})
	for name, fields := range map[string]object{"modest": {"permissions": object{}}, "unknown": nil} {
		wantRefused(t, h.start(pythonExplorer.put(h, name, fields)), "read", object{"at": h.path("notes/a")})
	}
}

func TestConfinedBuildReadsNoLinkedFile(t *testing.T) {
	needProgram(t, "go")
	for link, want := range map[string]string{"extra.go": "permission denied", "go.mod": "leads out of the folder", "go.sum": "leads out of the folder"} {
		h := confinedHarness(t)
		layout{"private": "hunter2"}.writeTo(t, h.dir)
		dir := h.put("p", object{"entry": "main.go", "permissions": object{}}, layout{"main.go": "package main\nfunc main() {}\n"})
		noError(t, os.Symlink(h.path("private"), filepath.Join(dir, link)))
		if err := h.refuses(dir, want); strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the error quotes the linked file: %v", err)
		}
	}
}

func TestConfinedVenvCannotNameAnyFolderAsItsPython(t *testing.T) {
	h := confinedHarness(t)
	layout{"private/lib/a": "private", "private/bin/a": "private"}.writeTo(t, h.dir)
	dir := commandExplorer.put(h, "p", object{"permissions": object{}})
	layout{".venv/pyvenv.cfg": "home = " + h.path("private/bin")}.writeTo(t, dir)
	wantRefused(t, h.start(dir), "read", object{"at": h.path("private/lib/a")})
}

func TestConfinedChildEndsThoughItLeftTheGroup(t *testing.T) {
	h := confinedHarness(t)
	needProgram(t, "python3")
	p := h.start(h.put("p", object{"entry": "plugin.py", "permissions": object{}}, layout{"plugin.py": `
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
