package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"

	"github.com/plughost/plughost/bench/internal/goplugin"
	"github.com/plughost/plughost/host"
)

//go:embed programs/plugin.py
var pythonHook string

// A subject is a plugin under some host. Its process has yet to start.
type subject interface {
	start() error // may be left to the first call
	call(payload []byte) ([]byte, error)
	pid() int
	// reload replaces the process, and makes calls wait meanwhile.
	reload() error
}

// ours is a lazy plugin in a folder, under a host with the default settings.
type ours struct{ host *host.Host }

func (hn *harness) goPlugin() (subject, error) { return hn.ours(hn.command()) }

func (hn *harness) statefulGoPlugin() (subject, error) { return hn.ours(hn.command("stateful")) }

func (hn *harness) pythonPlugin() (subject, error) { return hn.ours(`"entry": "plugin.py"`) }

// command is the field of a manifest that runs our Go plugin.
func (hn *harness) command(args ...string) string {
	list, _ := json.Marshal(append([]string{hn.program("ours")}, args...))
	return `"command": ` + string(list)
}

func manifest(name, fields string) string {
	return fmt.Sprintf(`{"name": %s, "version": "1.0.0", %s}`, strconv.Quote(name), fields)
}

func (hn *harness) ours(runs string) (subject, error) {
	dir, err := hn.folder(files{
		"hook/manifest.json": manifest("hook", runs+`, "lazy": true, "events": ["work"]`),
		"hook/plugin.py":     pythonHook,
	})
	if err != nil {
		return nil, err
	}
	h, err := hn.host(host.Settings{Dirs: []string{dir}})
	return ours{h}, err
}

// host returns a host that has settled, on an empty state folder.
func (hn *harness) host(settings host.Settings) (*host.Host, error) {
	dir, err := hn.folder(nil)
	if err != nil {
		return nil, err
	}
	h, err := host.New(host.Options{Settings: settings, StateDir: filepath.Join(dir, "state")})
	if err != nil {
		return nil, err
	}
	hn.onCleanUp(func() error {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		return h.Close(ctx)
	})
	return h, h.Settle(context.Background())
}

func (o ours) start() error { return nil }

func (o ours) call(payload []byte) ([]byte, error) {
	outcome, err := o.host.Emit(context.Background(), "work", json.RawMessage(payload))
	return outcome.Payload, err
}

func (o ours) pid() int {
	status, _ := o.host.Plugin("hook")
	return status.PID
}

func (o ours) reload() error {
	return o.host.Reload(context.Background(), "hook", host.ReloadOptions{})
}

// theirs is a plugin under hashicorp/go-plugin.
type theirs struct {
	program  string
	protocol plugin.Protocol

	mu     sync.RWMutex // go-plugin has no reload, so this keeps calls from failing in one
	client *plugin.Client
	hook   goplugin.Hook
}

func overProtocol(protocol plugin.Protocol) func(*harness) (subject, error) {
	return func(hn *harness) (subject, error) {
		t := &theirs{program: hn.program("theirs"), protocol: protocol}
		hn.onCleanUp(func() error { t.client.Kill(); return nil })
		return t, nil
	}
}

func (t *theirs) start() error {
	t.client = plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig:  goplugin.Handshake(),
		Plugins:          goplugin.Plugins(t.protocol),
		AllowedProtocols: []plugin.Protocol{t.protocol},
		Cmd:              exec.Command(t.program, string(t.protocol)),
		Logger:           hclog.NewNullLogger(),
	})
	connection, err := t.client.Client()
	if err != nil {
		return err
	}
	hook, err := connection.Dispense(goplugin.Name)
	t.hook, _ = hook.(goplugin.Hook)
	return err
}

func (t *theirs) call(payload []byte) ([]byte, error) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.hook(payload)
}

func (t *theirs) pid() int { return t.client.ReattachConfig().Pid }

func (t *theirs) reload() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.client.Kill()
	return t.start()
}

// rawPipes is the floor: bytes go through cat and back, and nothing reads them as JSON.
func (hn *harness) rawPipes(payload []byte) variant {
	return hn.perRound("raw pipes", func(hn *harness) (float64, error) {
		cat := exec.Command("cat")
		input, output, err := hn.spawnPiped(cat)
		if err != nil {
			return 0, err
		}
		echo := make([]byte, len(payload))
		return hn.latency(func() error {
			if _, err := input.Write(payload); err != nil {
				return err
			}
			_, err := io.ReadFull(output, echo)
			return err
		})
	})
}

// spawnPiped spawns a program with pipes to its input and from its output.
func (hn *harness) spawnPiped(cmd *exec.Cmd) (input io.Writer, output io.Reader, err error) {
	if input, err = cmd.StdinPipe(); err != nil {
		return nil, nil, err
	}
	if output, err = cmd.StdoutPipe(); err != nil {
		return nil, nil, err
	}
	return input, output, hn.spawn(cmd)
}
