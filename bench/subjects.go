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

func (l *lab) goPlugin() (subject, error) { return l.ours(l.command()) }

func (l *lab) statefulGoPlugin() (subject, error) { return l.ours(l.command("stateful")) }

func (l *lab) pythonPlugin() (subject, error) { return l.ours(`"entry": "plugin.py"`) }

// command is the field of a manifest that runs our Go plugin.
func (l *lab) command(args ...string) string {
	list, _ := json.Marshal(append([]string{l.program("ours")}, args...))
	return `"command": ` + string(list)
}

func manifest(name, fields string) string {
	return fmt.Sprintf(`{"name": %s, "version": "1.0.0", %s}`, strconv.Quote(name), fields)
}

func (l *lab) ours(runs string) (subject, error) {
	dir, err := l.folder(files{
		"hook/manifest.json": manifest("hook", runs+`, "lazy": true, "events": ["work"]`),
		"hook/plugin.py":     pythonHook,
	})
	if err != nil {
		return nil, err
	}
	h, err := l.host(host.Settings{Dirs: []string{dir}})
	return ours{h}, err
}

// host returns a host that has settled, on an empty state folder.
func (l *lab) host(settings host.Settings) (*host.Host, error) {
	dir, err := l.folder(nil)
	if err != nil {
		return nil, err
	}
	h, err := host.New(host.Options{Settings: settings, StateDir: filepath.Join(dir, "state")})
	if err != nil {
		return nil, err
	}
	l.later(func() error {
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

func overProtocol(protocol plugin.Protocol) func(*lab) (subject, error) {
	return func(l *lab) (subject, error) {
		t := &theirs{program: l.program("theirs"), protocol: protocol}
		l.later(func() error { t.client.Kill(); return nil })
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
func (l *lab) rawPipes(payload []byte) side {
	return l.afresh("raw pipes", func(l *lab) (float64, error) {
		cat := exec.Command("cat")
		input, output, err := l.converse(cat)
		if err != nil {
			return 0, err
		}
		echo := make([]byte, len(payload))
		return l.latency(func() error {
			if _, err := input.Write(payload); err != nil {
				return err
			}
			_, err := io.ReadFull(output, echo)
			return err
		})
	})
}

// converse spawns a program with pipes to its input and from its output.
func (l *lab) converse(cmd *exec.Cmd) (input io.Writer, output io.Reader, err error) {
	if input, err = cmd.StdinPipe(); err != nil {
		return nil, nil, err
	}
	if output, err = cmd.StdoutPipe(); err != nil {
		return nil, nil, err
	}
	return input, output, l.spawn(cmd)
}
