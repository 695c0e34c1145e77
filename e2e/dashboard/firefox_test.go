package dashboard_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// firefox is driven by WebDriver BiDi.
type firefox struct {
	socket *websocket.Conn
	lastID int
	tab    string
	console
}

// firefoxPreferences keep it from looking up any name, and from starting what no test needs.
const firefoxPreferences = `
user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("network.trr.mode", 5);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("network.process.enabled", false);
user_pref("media.rdd-process.enabled", false);
user_pref("fission.autostart", false);
user_pref("dom.ipc.processCount", 1);
user_pref("dom.ipc.processPrelaunch.enabled", false);
user_pref("extensions.webextensions.remote", false);
user_pref("browser.tabs.remote.separatePrivilegedContentProcess", false);
user_pref("browser.newtabpage.enabled", false);
user_pref("browser.newtab.preload", false);
user_pref("browser.startup.page", 0);
user_pref("layout.frame_rate", 10);
user_pref("ui.prefersReducedMotion", 1);
`

func startFirefox(t *testing.T) browser {
	program := rig.Need(t, cmp.Or(found("firefox"), "firefox-esr"))
	profile := t.TempDir()
	if err := os.WriteFile(filepath.Join(profile, "user.js"), []byte(firefoxPreferences), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0", "about:blank")
	cmd.Env = append(os.Environ(), "HOME="+profile, "MOZ_CRASHREPORTER_DISABLE=1")
	startGroup(t, cmd)

	var server struct {
		Port int `json:"ws_port"`
	}
	await(t, "Firefox listens", func() bool {
		text, _ := os.ReadFile(filepath.Join(profile, "WebDriverBiDiServer.json"))
		return json.Unmarshal(text, &server) == nil
	})
	socket, _, err := websocket.Dial(t.Context(), fmt.Sprintf("ws://127.0.0.1:%d/session", server.Port), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { socket.CloseNow() })
	socket.SetReadLimit(-1)

	f := &firefox{socket: socket}
	var created struct{ Context string }
	if err := cmp.Or(
		f.send("session.new", rig.M{"capabilities": rig.M{}}, nil),
		f.send("session.subscribe", rig.M{"events": []string{"log.entryAdded"}}, nil),
		f.send("browsingContext.create", rig.M{"type": "tab"}, &created), // in the first, the address bar keeps the focus
	); err != nil {
		t.Fatal(err)
	}
	f.tab = created.Context
	return f
}

// startGroup starts a program, and kills it with its children when the test ends.
func startGroup(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		cmd.Wait()
	})
}

func await(t *testing.T, description string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(rig.Patience); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", description)
		}
	}
}

// send sends a command, and decodes its result unless into is nil.
func (f *firefox) send(method string, params rig.M, into any) error {
	ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
	defer cancel()
	f.lastID++
	if err := wsjson.Write(ctx, f.socket, rig.M{"id": f.lastID, "method": method, "params": params}); err != nil {
		return err
	}
	for {
		var message struct {
			Type, Error, Message string
			Params               struct{ Text string }
			Result               any
		}
		message.Result = into
		switch err := wsjson.Read(ctx, f.socket, &message); {
		case err != nil:
			return fmt.Errorf("%s: %w", method, err)
		case message.Type == "event":
			f.note(message.Params.Text)
		case message.Type == "error":
			return fmt.Errorf("%s: %s: %s", method, message.Error, message.Message)
		default:
			return nil
		}
	}
}

func (f *firefox) navigate(url string) error {
	return f.send("browsingContext.navigate", rig.M{"context": f.tab, "url": url, "wait": "complete"}, nil)
}

func (f *firefox) evaluate(expression string) (string, error) {
	var answer struct {
		Result           struct{ Value string }
		ExceptionDetails *struct{ Text string }
	}
	err := f.send("script.evaluate", rig.M{"expression": expression, "target": rig.M{"context": f.tab}, "awaitPromise": true}, &answer)
	if err == nil && answer.ExceptionDetails != nil {
		err = fmt.Errorf("%s: %s", expression, answer.ExceptionDetails.Text)
	}
	return answer.Result.Value, err
}

func (f *firefox) keys(text string) error {
	named := map[rune]string{'\b': "\uE003", '\t': "\uE004", '\r': "\uE007", '\x1b': "\uE00C"}
	var actions []rig.M
	for _, char := range text {
		key := cmp.Or(named[char], string(char))
		actions = append(actions, rig.M{"type": "keyDown", "value": key}, rig.M{"type": "keyUp", "value": key})
	}
	keyboard := rig.M{"type": "key", "id": "keyboard", "actions": actions}
	return f.send("input.performActions", rig.M{"context": f.tab, "actions": []rig.M{keyboard}}, nil)
}

func (f *firefox) paste(text string) error {
	_, err := f.evaluate(fmt.Sprintf(`String(document.execCommand("insertText", false, %q))`, text))
	return err
}

func (f *firefox) resize(width, height int) error {
	return f.send("browsingContext.setViewport", rig.M{"context": f.tab, "viewport": rig.M{"width": width, "height": height}}, nil)
}
