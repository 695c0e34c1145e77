package plugins_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

func (f *fixture) logs(name string) (text string) {
	for entry := range f.Logs(f.t.Context(), host.FeedOptions{Plugin: name}) {
		text += entry.Message + "\n"
	}
	return text
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in %.2000s", part, text)
		}
	}
}

func until(t *testing.T, description string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + description)
		}
	}
}

// zeros is a list of n values.
func zeros(n int) string { return "[" + strings.Repeat("0,", n-1) + "0]" }

func TestPermissionGuardWithSlipsAndFloods(t *testing.T) {
	f := start(t, "permission-guard")
	f.offer("fs", map[string]plugin.Func{"read": echo, "write": echo, "a.b": echo, "run": echo})
	f.configure("permission-guard", object{"deny": []object{
		{"tool": "fs__wr*"}, {"tool": host.Alias("fs", "a.b")}, {"tool": "fs/raed"},
		{"tool": "read", "args": []string{"pth"}, "path": "/vault"},
		{"tool": "run", "args": []string{"force"}, "matches": "."},
	}})
	has(t, f.logs("permission-guard"), `deny[2]: "fs/raed" matches no tool`)
	f.fails("fs/write", `{}`, host.Denied)
	f.fails("fs/a.b", `{}`, host.Denied)
	f.fails("fs/read", `{"path": "/vault/a"}`, host.Denied)
	f.call("fs/read", `{"pth": [], "text": "/vault/a"}`)
	f.call("fs/run", `{"command": "ls \"force\": 1", "list": ["force", 1]}`)
	f.fails("fs/run", `{"a": [{"b": "\\"}], "\u0066orce" : {"x": [], "y": [true]}}`, host.Denied)
	has(t, f.logs("permission-guard"), "deny[4]: a call of fs/run has no argument force")
	same(t, strings.Count(f.logs("permission-guard"), "deny["), 2)

	f.call("fs/read", `{"pth": "a", "data": `+zeros(100_001)+`}`)
	f.fails("fs/read", `{"pth": `+zeros(100_001)+`}`, host.Denied, "more than 100000 values")
	f.fails("fs/read", object{"pth": strings.Repeat("../", 5000) + "vault/" + strings.Repeat("a/", 5000)}, host.Denied, "deny[3]")

	for _, path := range []string{"/srv/{vault,keys}", "$HOME/.ssh", "~root/.ssh", "/vault "} {
		mentions(t, f.SetConfig(t.Context(), "permission-guard", encode(object{"deny": []object{{"tool": "*", "path": path}}})), "deny[0]", path)
	}

	must(t, f.Register(t.Context(), `{"name": "disk", "version": "1.0.0", "tools": [{"name": "wipe", "risk": "high"}]}`, "",
		plugin.Plugin{Tools: map[string]plugin.Func{"wipe": echo}}))
	_, err := f.NewTask(host.TaskOptions{Confirm: func(context.Context, host.Confirmation) (bool, error) {
		f.configure("permission-guard", `{"deny": [{"tool": "disk/wipe"}]}`)
		return true, nil
	}}).CallTool(t.Context(), "disk/wipe", nil)
	mentions(t, err, "disk/wipe is not allowed")
}

func TestAuditLogLosesNoLineAndBoundsEach(t *testing.T) {
	f := start(t, "audit-log")
	f.offer("fs", map[string]plugin.Func{"read": echo})
	folder := filepath.Join(t.TempDir(), "logs")
	file := filepath.Join(folder, "audit.jsonl")
	f.configure("audit-log", object{"file": file, "show_args": []string{"path", "text"}})

	must(t, os.RemoveAll(folder))
	args := object{"path": "last", "text": strings.Repeat("x", 100_000), strings.Repeat("0", 100_000): 0}
	for i := range 10_000 {
		args[fmt.Sprint(i)] = 0
	}
	f.call("fs/read", args)
	has(t, read(t, file), `"path":"last"`, `"text":"[cut: 100002 bytes]"`, `"cut":["args"]`)
	if size := len(read(t, file)); size > 2000 {
		t.Errorf("the line has %d bytes", size)
	}

	must(t, os.RemoveAll(folder))
	write(t, folder, "a file in the folder's place")
	for _, path := range []string{"one", "two", "three"} {
		f.call("fs/read", object{"path": path})
	}
	until(t, "it is degraded", func() bool { return f.status("audit-log").State == "degraded" })
	must(t, f.Close(t.Context()))
	must(t, os.Remove(folder))
	f.open()
	has(t, read(t, file), `"one"`, `"two"`, `"three"`)
	same(t, strings.Count(read(t, file), "\n"), 3)

	// Past its bound it counts the lines, and it tries again without a call.
	f.offer("fs", map[string]plugin.Func{"read": echo})
	var show []string
	large := object{}
	for i := range 140 {
		show, large[fmt.Sprint(i)] = append(show, fmt.Sprint(i)), strings.Repeat("x", 8000)
	}
	f.configure("audit-log", object{"file": file, "show_args": show})
	must(t, os.RemoveAll(folder))
	write(t, folder, "")
	for range 6 {
		f.call("fs/read", large)
	}
	must(t, os.Remove(folder))
	until(t, "the loss is logged", func() bool {
		text, _ := os.ReadFile(file)
		return strings.HasSuffix(string(text), `"event":"lost","lines":2}`+"\n")
	})
	same(t, strings.Count(read(t, file), "\n"), 5)
}

func TestRedactReadsTextBlobsAndRefusesFloods(t *testing.T) {
	f := start(t, "redact")
	f.offer("fs", map[string]plugin.Func{"read": echo})
	f.configure("redact", `{"values": ["hush"]}`)
	media := func(content string) object {
		encoded := base64.StdEncoding.EncodeToString([]byte(content))
		return object{"resource": object{"uri": "a", "blob": encoded}, "type": "image", "data": encoded, "url": "data:text/plain;base64," + encoded}
	}
	wide := func(text string) string { return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00" }
	for content, want := range map[string]string{
		"say hush???>>>\r\n":   "say [secret]???>>>\r\n",
		"caf\xe9 hush":         "caf\xe9 [secret]",
		wide("hush"):           wide("[secret]"),
		"\x89PNG\x00 a@b.com ": "\x89PNG\x00 a@b.com ",
	} {
		same(t, f.call("fs/read", media(content)), media(want))
	}
	f.fails("fs/read", `{"a": `+zeros(500_001)+`}`, host.TooLarge, "500000")
}
