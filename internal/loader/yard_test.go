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

	"github.com/plughost/plughost/internal/loader"
	"github.com/plughost/plughost/internal/store"
	"github.com/plughost/plughost/internal/wire"
)

type object = map[string]any

// yard is a working folder, with plugins/ and state/, whose plugins a test starts as a host would.
type yard struct {
	t      testing.TB
	dir    string
	state  *store.Store
	loader *loader.Loader
	policy loader.Sandbox

	mu  sync.Mutex
	log []string
}

func newYard(t testing.TB) *yard {
	y := &yard{t: t, dir: realTempDir(t)}
	var err error
	y.state, err = store.Open(y.path("state"))
	noError(t, err)
	t.Cleanup(func() { noError(t, y.state.Close()) })
	y.loader = loader.New(y.state)
	return y
}

func (y *yard) path(name string) string { return filepath.Join(y.dir, name) }

// put writes a plugin's folder, and returns its path.
func (y *yard) put(name string, fields object, files layout, tools ...string) string {
	declared := []object{}
	for _, tool := range tools {
		declared = append(declared, object{"name": tool})
	}
	all := object{"name": name, "version": "1.0.0", "tools": declared, "timeout": "2m"}
	maps.Copy(all, fields)
	text, err := json.Marshal(all)
	noError(y.t, err)
	dir := y.path("plugins/" + name)
	layout{"manifest.json": string(text)}.writeTo(y.t, dir)
	return files.writeTo(y.t, dir)
}

// prepare does all that comes before Start.
func (y *yard) prepare(dir string) (spec loader.Spec, err error) {
	folder := loader.Look(dir, nil)
	if folder.Err != nil {
		return spec, folder.Err
	}
	spec = loader.Spec{Manifest: folder.Manifest, Digest: folder.Digest, SourceDir: dir, Sandbox: y.policy, Log: y.note}
	if err := y.loader.Permit(y.policy, folder.Manifest, dir, folder.Config); err != nil {
		return spec, err
	}
	if spec.Config, err = folder.Manifest.ParseConfig("config.json", folder.Config, os.LookupEnv); err != nil {
		return spec, err
	}
	if spec.DataDir, err = y.state.DataDir(folder.Manifest.Name); err != nil {
		return spec, err
	}
	return spec, y.loader.Capture(y.t.Context(), folder)
}

// try starts a plugin, which is closed when the test ends.
func (y *yard) try(dir string) (*loader.Instance, error) {
	spec, err := y.prepare(dir)
	if err != nil {
		return nil, err
	}
	instance, err := y.loader.Start(y.t.Context(), spec)
	if err == nil {
		y.t.Cleanup(instance.Close)
	}
	return instance, err
}

func (y *yard) start(dir string) *loader.Instance {
	y.t.Helper()
	instance, err := y.try(dir)
	noError(y.t, err)
	return instance
}

func (y *yard) refuses(dir string, parts ...string) error {
	y.t.Helper()
	_, err := y.try(dir)
	wantFailure(y.t, err, parts...)
	return err
}

func (y *yard) note(line wire.LogLine) {
	y.mu.Lock()
	defer y.mu.Unlock()
	y.log = append(y.log, line.Message)
}

// logged waits for a line that contains part, and returns it.
func (y *yard) logged(part string) (found string) {
	y.t.Helper()
	eventually(y.t, "the log has "+part, func() bool {
		y.mu.Lock()
		defer y.mu.Unlock()
		for _, found = range y.log {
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

func (noHost) TaskID() string                                { return "task" }
func (noHost) Source() string                                { return "test" }
func (noHost) Context(*wire.Site) map[string]json.RawMessage { return nil }

func invoke(f wire.Func, name string, in any) (string, error) {
	_, event, _ := strings.Cut(name, "/")
	encoded, _ := json.Marshal(in)
	out, err := f(context.Background(), wire.NewCall(&wire.Site{Event: event, Timeout: time.Minute}, noHost{}, nil), encoded)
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
