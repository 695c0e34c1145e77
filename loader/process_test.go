package loader_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/loader"
)

func (h *harness) putPython(name, code string, tools ...string) string {
	needProgram(h.t, "python3")
	return h.put(name, object{"entry": "plugin.py"}, layout{"plugin.py": code}, tools...)
}

// greeting answers the handshake in a shell script.
const greeting = `read hello; echo '{"jsonrpc":"2.0","id":1,"result":{"protocol":1}}'` + "\n"

func (h *harness) putScript(name, script string) string {
	return h.put(name, object{"command": []string{"./run"}}, layout{"run": "#!/bin/sh\n" + script})
}

// waitForEnd allows a zombie, since an orphan is for the system's init to reap.
func waitForEnd(t *testing.T, pid int) {
	t.Helper()
	needProgram(t, "ps")
	eventually(t, fmt.Sprint("process ", pid, " has ended"), func() bool {
		state, _ := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
		return len(state) == 0 || strings.Contains(string(state), "Z")
	})
}

func copyOwnProgram(t *testing.T, to string) {
	self, err := os.Executable()
	noError(t, err)
	noError(t, exec.Command("cp", self, to).Run())
}

func TestStubbornChildEndsOnUnload(t *testing.T) {
	h := newHarness(t)
	p := h.start(h.putScript("p", "trap '' TERM HUP; sleep 600 & echo child $! >&2\n"+greeting+"wait"))
	child, err := strconv.Atoi(strings.TrimPrefix(h.logged("child"), "child "))
	noError(t, err)
	p.Close()
	wantFailure(t, p.Err(), "had to be killed")
	waitForEnd(t, child)
	if err := syscall.Kill(p.PID, 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("the plugin's process is still there, or a zombie: %v", err)
	}
	if copies, _ := filepath.Glob(h.path("state/work/*/*")); copies != nil {
		t.Errorf("left behind: %v", copies)
	}
}

func TestPluginOutlivesTheThreadThatStartedIt(t *testing.T) {
	h := newHarness(t)
	dir := h.putPython("p", "def ping(ctx, args): return 1", "ping")
	// Of several threads at most one is the main thread, which cannot end.
	instances := make([]*loader.Instance, 3)
	var starts sync.WaitGroup
	for i := range instances {
		starts.Go(func() {
			runtime.LockOSThread()
			instances[i] = h.start(dir)
		})
	}
	starts.Wait()
	h.start(dir) // gives the threads time to end
	for _, p := range instances {
		mustCall(t, p, "ping", nil)
	}
}

func TestBinariesStartAtOnceAndMayBeOverwritten(t *testing.T) {
	h := newHarness(t)
	shell, err := os.ReadFile("/bin/sh")
	noError(t, err)
	instances := make([]*loader.Instance, 20)
	var starts sync.WaitGroup
	for i := range instances {
		starts.Go(func() {
			dir := h.put(fmt.Sprint("p", i), object{"command": []string{"./sh", "-c", greeting + "read _"}}, nil)
			noError(t, os.WriteFile(filepath.Join(dir, "sh"), shell, 0o755))
			instances[i] = h.start(dir)
		})
	}
	starts.Wait()
	noError(t, os.WriteFile(h.path("plugins/p0/sh"), []byte("overwritten"), 0o755))
	for _, p := range instances {
		noError(t, p.Err())
	}
}

func TestPrintedLinesGoToTheLog(t *testing.T) {
	for entry, code := range map[string]string{
		"plugin.py": `
import os, sys
print("early")
def talk(ctx, args):
    print("during"); os.system("echo from a child")
    print("o" * 5_000_000); print("e" * 5_000_000, file=sys.stderr)
    return 1`,
		"plugin.js": `
console.log("early");
exports.talk = () => {
  console.log("during"); require("child_process").execSync("echo from a child", {stdio: "inherit"});
  console.log("o".repeat(5e6)); console.error("e".repeat(5e6));
  return 1;
};`,
		"run": `#!/bin/sh
echo early
` + greeting + `echo from a child | cat
long() { head -c 5000000 /dev/zero | tr '\0' $1; echo; }
id=2
while read call; do
  echo during; long o; long e >&2
  echo '{"jsonrpc":"2.0","id":'$id',"result":1}'; id=$((id + 1))
done`,
	} {
		t.Run(entry, func(t *testing.T) {
			needProgram(t, map[string]string{"plugin.py": "python3", "plugin.js": "node", "run": "sh"}[entry])
			fields := object{"entry": entry}
			if entry == "run" {
				fields = object{"command": []string{"./run"}}
			}
			h := newHarness(t)
			p := h.start(h.put("p", fields, layout{entry: code}, "talk"))
			for range 2 {
				if got := mustCall(t, p, "talk", nil); got != "1" {
					t.Errorf("the result is %s, want 1", got)
				}
			}
			for _, part := range []string{"early", "during", "from a child"} {
				h.logged(part)
			}
			for _, part := range []string{"ooooo", "eeeee"} {
				if line := h.logged(part); len(line) > 10_000 || !strings.HasSuffix(line, "[cut]") {
					t.Errorf("a line of %d bytes is in the log, want it cut", len(line))
				}
			}
		})
	}
}

func TestResultOverTheLimitIsAnError(t *testing.T) {
	h := newHarness(t)
	p := h.start(h.putPython("p", `def fill(ctx, args): return "x" * args["size"]`, "fill"))
	if got := mustCall(t, p, "fill", object{"size": 5 << 20}); len(got) != 5<<20+2 {
		t.Errorf("the result has %d bytes, want 5 MB", len(got))
	}
	if _, err := callTool(p, "fill", object{"size": wire.MaxMessage}); !errors.Is(err, wire.TooLarge) {
		t.Errorf("got %v, want too_large", err)
	}
	mustCall(t, p, "fill", object{"size": 1})
}

func TestFailedStartSaysWhyAndLeavesNothing(t *testing.T) {
	for _, c := range []struct {
		name, path string
		fields     object
		files      layout
		want       string
	}{
		{"no python", "/nowhere", object{"entry": "a.py"}, layout{"a.py": ""}, "install Python 3.9"},
		{"no node", "/nowhere", object{"entry": "a.mjs"}, layout{"a.mjs": ""}, "install Node.js 20"},
		{"no go", "/nowhere", object{"entry": "a.go"}, layout{"a.go": ""}, "install Go"},
		{"no command", "", object{"command": []string{"no-such-program"}}, nil, "install it"},
		{"bare name", "", object{"command": []string{"my-run"}}, layout{"my-run": "#!/bin/sh"}, `write "./my-run"`},
		{"not executable", "", object{"command": []string{"./run"}}, layout{"run": "text"}, "chmod +x"},
		{"no interpreter", "", object{"command": []string{"./run"}}, layout{"run": "#!/no/such\n"}, `install its interpreter, "/no/such"`},
		{"CRLF", "", object{"command": []string{"./run"}}, layout{"run": "#!/bin/sh\r\n"}, "LF line endings"},
		{"exits", "", object{"command": []string{"sh", "-c", "echo oh no >&2; exit 3"}}, nil, "(exit status 3); its last output:\noh no"},
		{"silent", "", object{"command": []string{"sleep", "600"}, "timeout": "50ms"}, nil, "did not answer the handshake within 50ms"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.path != "" {
				t.Setenv("PATH", c.path)
			}
			h := newHarness(t)
			h.refuses(h.put("p", c.fields, c.files), c.want)
			if copies, _ := filepath.Glob(h.path("state/work/*/*")); copies != nil {
				t.Errorf("left behind: %v", copies)
			}
		})
	}
}

func TestCancelledStartEndsTheProcess(t *testing.T) {
	h := newHarness(t)
	spec, err := h.prepare(h.putScript("p", "echo $$ >&2; exec sleep 600"))
	noError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var pid int
	spec.Log = func(line wire.LogLine) { pid, _ = strconv.Atoi(line.Message); cancel() }
	if _, err := h.Start(ctx, spec); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want it cancelled", err)
	}
	waitForEnd(t, pid)
}

func TestOutputHasTheAuthorsPathsAndNoSecrets(t *testing.T) {
	needProgram(t, "python3")
	t.Setenv("API_KEY", "hunter2")
	t.Setenv("PLUGHOST_TOKEN", "the token")
	h := newHarness(t)
	dir := h.put("p", object{"entry": "plugin.py", "env": object{"KEY": "${env:API_KEY}"}}, layout{"plugin.py": `
import os
raise ValueError(os.environ["KEY"], os.getenv("API_KEY"), os.getenv("PLUGHOST_TOKEN"))`})
	h.refuses(dir, filepath.Join(dir, "plugin.py"), "('[redacted]', None, None)")
}

func BenchmarkStartToFirstCall(b *testing.B) {
	for name, fields := range map[string]object{"free": {}, "confined": {"permissions": object{}}} {
		b.Run(name, func(b *testing.B) {
			h := newHarness(b)
			fields["entry"] = "main.go"
			code, err := os.ReadFile("testdata/explorer/main.go")
			noError(b, err)
			dir := h.put("p", fields, layout{"main.go": string(code)}, "leak")
			h.start(dir).Close()
			spec, err := h.prepare(dir)
			noError(b, err)
			for b.Loop() {
				p, err := h.Start(b.Context(), spec)
				noError(b, err)
				mustCall(b, p, "leak", nil)
				b.StopTimer()
				p.Close()
				b.StartTimer()
			}
		})
	}
}

func TestHostWithNothingToInheritPassesOnNoVariable(t *testing.T) {
	h := newHarness(t)
	dir := h.put("p", object{"command": []string{"/bin/sh", "-c", `echo "key=[$HOST_KEY]" >&2; ` + greeting + "read _"}}, nil)
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		t.Setenv(name, "") // so that it is restored
		noError(t, os.Unsetenv(name))
	}
	t.Setenv("HOST_KEY", "private")
	h.start(dir)
	if got := h.logged("key="); got != "key=[]" {
		t.Errorf("the plugin printed %s", got)
	}
}
