// Package plugins_test runs the example folders in a real host.
package plugins_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

type object = map[string]any

// fixture is a host that serves copies of some examples.
type fixture struct {
	*host.Host
	t    *testing.T
	root string
}

func start(t *testing.T, examples ...string) *fixture {
	t.Helper()
	t.Parallel()
	f := &fixture{t: t, root: t.TempDir()}
	for _, name := range examples {
		if _, err := os.Stat(filepath.Join(name, "plugin.py")); err == nil {
			need(t, "python3")
		}
		must(t, os.CopyFS(filepath.Join(f.root, "plugins", name), os.DirFS(name)))
	}
	f.open()
	t.Cleanup(func() { must(t, f.Close(context.Background())) })
	return f
}

func (f *fixture) open() {
	f.t.Helper()
	var err error
	f.Host, err = host.New(host.Options{
		Settings: host.Settings{Dirs: []string{filepath.Join(f.root, "plugins")}},
		StateDir: filepath.Join(f.root, "state"),
	})
	must(f.t, err)
	must(f.t, f.Settle(f.t.Context()))
}

func (f *fixture) restart() {
	f.t.Helper()
	must(f.t, f.Close(f.t.Context()))
	f.open()
}

func (f *fixture) configure(name string, config any) {
	f.t.Helper()
	must(f.t, f.SetConfig(f.t.Context(), name, encode(config)))
}

func (f *fixture) status(name string) host.Status {
	f.t.Helper()
	status, err := f.Plugin(name)
	must(f.t, err)
	return status
}

// offer registers a plugin with these tools.
func (f *fixture) offer(name string, tools map[string]plugin.Func) {
	f.t.Helper()
	var declared []object
	for tool := range tools {
		declared = append(declared, object{"name": tool})
	}
	manifest := encode(object{"name": name, "version": "1.0.0", "tools": declared})
	must(f.t, f.Register(f.t.Context(), string(manifest), "", plugin.Plugin{Tools: tools}))
}

func echo(_ context.Context, _ plugin.Call, args json.RawMessage) (json.RawMessage, error) {
	return args, nil
}

// failWithArgs fails with its arguments as the message.
func failWithArgs(_ context.Context, _ plugin.Call, args json.RawMessage) (json.RawMessage, error) {
	return nil, plugin.ToolError("cannot use %s", args)
}

func (f *fixture) try(tool string, args any) (json.RawMessage, error) {
	return f.CallTool(f.t.Context(), tool, json.RawMessage(encode(args)))
}

func (f *fixture) call(tool string, args any) json.RawMessage {
	f.t.Helper()
	result, err := f.try(tool, args)
	must(f.t, err)
	return result
}

func (f *fixture) fails(tool string, args any, code host.Code, parts ...string) {
	f.t.Helper()
	result, err := f.try(tool, args)
	if !errors.Is(err, code) {
		f.t.Fatalf("%s gave %s, %v; want the error %s", tool, result, err, code)
	}
	mentions(f.t, err, parts...)
}

// encode takes a string as JSON text.
func encode(value any) []byte {
	if text, ok := value.(string); ok {
		return []byte(text)
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}

func decode[T any](t *testing.T, text []byte) (value T) {
	t.Helper()
	must(t, json.Unmarshal(text, &value))
	return value
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(decode[any](t, encode(got)), decode[any](t, encode(want))) {
		t.Errorf("got  %s\nwant %s", encode(got), encode(want))
	}
}

func mentions(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func need(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
}

func write(t *testing.T, file, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(file), 0o755))
	must(t, os.WriteFile(file, []byte(text), 0o644))
}

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	must(t, err)
	return string(text)
}
