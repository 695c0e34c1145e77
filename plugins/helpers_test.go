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

// bench is a host that serves copies of some examples.
type bench struct {
	*host.Host
	t    *testing.T
	root string
}

func start(t *testing.T, examples ...string) *bench {
	t.Helper()
	t.Parallel()
	b := &bench{t: t, root: t.TempDir()}
	for _, name := range examples {
		if _, err := os.Stat(filepath.Join(name, "plugin.py")); err == nil {
			need(t, "python3")
		}
		must(t, os.CopyFS(filepath.Join(b.root, "plugins", name), os.DirFS(name)))
	}
	b.open()
	t.Cleanup(func() { must(t, b.Close(context.Background())) })
	return b
}

func (b *bench) open() {
	b.t.Helper()
	var err error
	b.Host, err = host.New(host.Options{
		Settings: host.Settings{Dirs: []string{filepath.Join(b.root, "plugins")}},
		StateDir: filepath.Join(b.root, "state"),
	})
	must(b.t, err)
	must(b.t, b.Settle(b.t.Context()))
}

func (b *bench) restart() {
	b.t.Helper()
	must(b.t, b.Close(b.t.Context()))
	b.open()
}

func (b *bench) configure(name string, config any) {
	b.t.Helper()
	must(b.t, b.SetConfig(b.t.Context(), name, encode(config)))
}

func (b *bench) status(name string) host.Status {
	b.t.Helper()
	status, err := b.Plugin(name)
	must(b.t, err)
	return status
}

// offer registers a plugin with these tools.
func (b *bench) offer(name string, tools map[string]plugin.Func) {
	b.t.Helper()
	var declared []object
	for tool := range tools {
		declared = append(declared, object{"name": tool})
	}
	manifest := encode(object{"name": name, "version": "1.0.0", "tools": declared})
	must(b.t, b.Register(b.t.Context(), string(manifest), "", plugin.Plugin{Tools: tools}))
}

func echo(_ context.Context, _ plugin.Call, args json.RawMessage) (json.RawMessage, error) {
	return args, nil
}

// complain fails with its arguments as the message.
func complain(_ context.Context, _ plugin.Call, args json.RawMessage) (json.RawMessage, error) {
	return nil, plugin.ToolError("cannot use %s", args)
}

func (b *bench) try(tool string, args any) (json.RawMessage, error) {
	return b.CallTool(b.t.Context(), tool, json.RawMessage(encode(args)))
}

func (b *bench) call(tool string, args any) json.RawMessage {
	b.t.Helper()
	result, err := b.try(tool, args)
	must(b.t, err)
	return result
}

func (b *bench) fails(tool string, args any, code host.Code, parts ...string) {
	b.t.Helper()
	result, err := b.try(tool, args)
	if !errors.Is(err, code) {
		b.t.Fatalf("%s gave %s, %v; want the error %s", tool, result, err, code)
	}
	mentions(b.t, err, parts...)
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
