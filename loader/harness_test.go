package loader_test

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/plughost/plughost/internal/wire"
	"github.com/plughost/plughost/internal/workcopy"
	"github.com/plughost/plughost/loader"
)

type object = map[string]any

// harness is a Loader in a folder with plugins/ and state/, whose plugins a test starts as a host would.
type harness struct {
	*loader.Loader
	t      testing.TB
	dir    string
	policy loader.Sandbox

	mu  sync.Mutex
	log []string
}

func newHarness(t testing.TB) *harness {
	h := &harness{t: t, dir: realTempDir(t)}
	var err error
	h.Loader, err = loader.Open(h.path("state"))
	noError(t, err)
	t.Cleanup(func() { noError(t, h.Close()) })
	return h
}

func (h *harness) path(name string) string { return filepath.Join(h.dir, name) }

// put writes a plugin's folder, and returns its path.
func (h *harness) put(name string, fields object, files layout, tools ...string) string {
	declared := []object{}
	for _, tool := range tools {
		declared = append(declared, object{"name": tool})
	}
	all := object{"name": name, "version": "1.0.0", "tools": declared, "timeout": "2m"}
	maps.Copy(all, fields)
	text, err := json.Marshal(all)
	noError(h.t, err)
	dir := h.path("plugins/" + name)
	layout{"manifest.json": string(text)}.writeTo(h.t, dir)
	return files.writeTo(h.t, dir)
}

// prepare does all that comes before Start.
func (h *harness) prepare(dir string) (spec loader.Spec, err error) {
	folder := loader.ReadFolder(dir, nil)
	if folder.Err != nil {
		return spec, folder.Err
	}
	spec = loader.Spec{Manifest: folder.Manifest, Digest: folder.Digest, SourceDir: dir, Sandbox: h.policy, Log: h.record}
	if err := h.Permit(h.policy, folder.Manifest, dir, folder.Config); err != nil {
		return spec, err
	}
	if spec.Config, err = folder.Manifest.ParseConfig("config.json", folder.Config, os.LookupEnv); err != nil {
		return spec, err
	}
	return spec, h.Capture(h.t.Context(), folder)
}

// try starts a plugin, which is closed when the test ends.
func (h *harness) try(dir string) (*loader.Instance, error) {
	spec, err := h.prepare(dir)
	if err != nil {
		return nil, err
	}
	instance, err := h.Start(h.t.Context(), spec)
	if err == nil {
		h.t.Cleanup(instance.Close)
	}
	return instance, err
}

func (h *harness) start(dir string) *loader.Instance {
	h.t.Helper()
	instance, err := h.try(dir)
	noError(h.t, err)
	return instance
}

func (h *harness) refuses(dir string, parts ...string) error {
	h.t.Helper()
	_, err := h.try(dir)
	wantFailure(h.t, err, parts...)
	return err
}

func (h *harness) record(line wire.LogLine) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.log = append(h.log, line.Message)
}

// logged waits for a line that contains part, and returns it.
func (h *harness) logged(part string) (found string) {
	h.t.Helper()
	eventually(h.t, "the log has "+part, func() bool {
		h.mu.Lock()
		defer h.mu.Unlock()
		for _, found = range h.log {
			if strings.Contains(found, part) {
				return true
			}
		}
		return false
	})
	return found
}

// noHost is the link of a call that asks nothing of the host.
type noHost struct{ wire.Link }

func (noHost) TaskID() string     { return "task" }
func (noHost) Source() string     { return "test" }
func (noHost) CallerName() string { return "" }

func (noHost) TraceHeaders(context.Context) map[string]string { return nil }

func (noHost) Context() map[string]json.RawMessage { return nil }

func invoke(f wire.Func, name string, in any) (string, error) {
	_, event, _ := strings.Cut(name, "/")
	encoded, _ := json.Marshal(in)
	out, err := f(context.Background(), wire.Call{Info: &wire.HandlerInfo{Event: event, Timeout: time.Minute}, Link: noHost{}}, encoded)
	return string(out), err
}

func callTool(instance *loader.Instance, tool string, args object) (string, error) {
	return invoke(instance.Handlers[wire.ToolPrefix+tool], wire.ToolPrefix+tool, args)
}

func mustCall(t testing.TB, instance *loader.Instance, tool string, args object) string {
	t.Helper()
	result, err := callTool(instance, tool, args)
	if err != nil {
		t.Fatalf("%s %v: %v", tool, args, err)
	}
	return result
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func needProgram(t testing.TB, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		skipOutsideCI(t, name+" is not installed")
	}
}

func skipOutsideCI(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

func (h *harness) capture(dir string) (digest string) {
	h.t.Helper()
	folder := readFolder(h.t, dir, nil)
	noError(h.t, h.Capture(h.t.Context(), folder))
	return folder.Digest
}

func (h *harness) checkOut(digest string) (dir string) {
	h.t.Helper()
	c, err := h.Copies.Checkout(h.t.Context(), workcopy.Request{Digest: digest})
	noError(h.t, err)
	h.t.Cleanup(c.Release)
	return c.Dir
}

// sweep deletes every stored version that is not held.
func (h *harness) sweep() error {
	return h.Versions.Sweep(func() ([]string, error) { return nil, nil })
}
