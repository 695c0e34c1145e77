// Package mcpplugin tests MCP servers as plugins, through an embedded host.
package mcpplugin

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/host"
)

type M = rig.M

//go:embed testdata/server.py
var serverCode string

// stage is a host with a plugin directory of its own.
type stage struct {
	*host.Host
	t   testing.TB
	dir string
}

func newStage(t testing.TB, settings host.Settings) *stage {
	s := &stage{t: t, dir: t.TempDir()}
	s.open(settings)
	return s
}

func (s *stage) open(settings host.Settings) {
	t := s.t
	settings.Dirs, settings.ManualScan = []string{s.dir}, true
	var err error
	s.Host, err = host.New(host.Options{Settings: settings})
	must(t, err)
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
		defer cancel()
		must(t, s.Close(ctx))
	})
}

// start returns a stage on which the plugin "s" serves.
func start(t testing.TB, fields ...M) *stage {
	t.Helper()
	s := newStage(t, host.Settings{})
	must(t, s.load("s", fields...))
	return s
}

// quirky returns the manifest fields that run testdata/server.py.
func quirky(t testing.TB, quirks ...string) M {
	rig.Need(t, "python3")
	return M{"mcp": M{"command": "python3", "args": append([]string{"server.py"}, quirks...)}}
}

func (s *stage) write(plugin, file, text string) {
	s.t.Helper()
	must(s.t, os.MkdirAll(filepath.Join(s.dir, plugin), 0o755))
	must(s.t, os.WriteFile(filepath.Join(s.dir, plugin, file), []byte(text), 0o644))
}

// load writes a plugin's folder, and has the host read it.
func (s *stage) load(name string, fields ...M) error {
	s.t.Helper()
	s.put(name, fields...)
	return s.Reload(s.t.Context(), name, host.ReloadOptions{})
}

func (s *stage) put(name string, fields ...M) {
	s.t.Helper()
	manifest := M{"name": name, "version": "1.0.0"}
	for _, more := range fields {
		maps.Copy(manifest, more)
	}
	text, err := json.Marshal(manifest)
	must(s.t, err)
	s.write(name, "server.py", serverCode)
	s.write(name, "manifest.json", string(text))
}

func (s *stage) try(tool string, args any) error {
	_, err := s.CallTool(s.t.Context(), tool, args)
	return err
}

// call returns the result of a call that must succeed.
func (s *stage) call(tool string, args any) string {
	s.t.Helper()
	result, err := s.CallTool(s.t.Context(), tool, args)
	must(s.t, err)
	return string(result)
}

func (s *stage) status(name string) host.Status {
	s.t.Helper()
	status, err := s.Plugin(name)
	must(s.t, err)
	return status
}

// tool returns a listed tool, or the zero value.
func (s *stage) tool(name string) host.Tool {
	for _, tool := range s.Tools() {
		if tool.Name == name {
			return tool
		}
	}
	return host.Tool{}
}

func (s *stage) lists(tool string) bool { return s.tool(tool).Name != "" }

func (s *stage) logs(name string) (text string) {
	for entry := range s.Logs(s.t.Context(), host.FeedOptions{Plugin: name}) {
		text += entry.Level + " " + entry.Message + "\n"
	}
	return text
}

func (s *stage) logged(name, part string) {
	s.t.Helper()
	s.until("the log says "+part, func() bool { return strings.Contains(s.logs(name), part) })
}

func (s *stage) until(description string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(rig.Patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting until %s; the log:\n%s", description, s.logs("s"))
		}
	}
}

// invoke runs the one offer of a kind, and returns it with its result.
func (s *stage) invoke(kind string, params M) (host.Offer, string) {
	s.t.Helper()
	offers := s.Offers(kind)
	rig.Equal(s.t, "offers of the kind "+kind, len(offers), 1)
	result, err := s.NewTask(host.TaskOptions{}).Invoke(s.t.Context(), offers[0], params, host.InvokeOptions{})
	must(s.t, err)
	return offers[0], string(result)
}

// progressOf returns the chunks that a call sends, one a line.
func (s *stage) progressOf(tool string, args M) string {
	s.t.Helper()
	chunks := make(chan string, 100)
	task := s.NewTask(host.TaskOptions{Progress: func(chunk json.RawMessage) { chunks <- string(chunk) }})
	_, err := task.CallTool(s.t.Context(), tool, args)
	must(s.t, err)
	var lines []string
	for len(chunks) > 0 {
		lines = append(lines, <-chunks)
	}
	return strings.Join(lines, "\n")
}

// begin makes a call in the background.
func (s *stage) begin(ctx context.Context, tool string) <-chan error {
	ended := make(chan error, 1)
	go func() {
		_, err := s.CallTool(ctx, tool, nil)
		ended <- err
	}()
	return ended
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t testing.TB, err error, code host.Code, parts ...string) {
	t.Helper()
	if !errors.Is(err, code) {
		t.Fatalf("got %#v, want the code %s", err, code)
	}
	rig.Contains(t, err.Error(), parts...)
}

func refused(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", parts)
	}
	rig.Contains(t, err.Error(), parts...)
}
