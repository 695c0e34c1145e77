package conformance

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
	"time"

	"github.com/plughost/plughost/host"
	subject "github.com/plughost/plughost/sdk/conformance/testdata/go"
	"github.com/plughost/plughost/sdk/plugin"
)

// patience is long enough to build a Go plugin with an empty cache on a busy machine.
const patience = 5 * time.Minute

type object = map[string]any

// rig is a host with a plugin named subject, as one test sees it.
type rig struct {
	*testing.T
	runtime
	ctx  context.Context
	host *host.Host
	dir  string // the subject's folder
}

// newRig writes files to the subject's folder, and starts a host.
func newRig(t *testing.T, run runtime, files map[string]string) rig {
	if _, err := exec.LookPath(run.needs); err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	r := rig{runtime: run, dir: filepath.Join(t.TempDir(), "my plügins", "subject")}.in(t)
	for name, text := range files {
		r.write(name, text)
	}
	var err error
	r.host, err = host.New(host.Options{
		Settings: host.Settings{Dirs: []string{filepath.Dir(r.dir)}, ManualScan: true},
		StateDir: filepath.Join(t.TempDir(), "my stäte"),
	})
	r.must(err)
	t.Cleanup(func() { r.must(r.host.Close(r.ctx)) })
	r.must(r.host.Settle(r.ctx))
	return r
}

// in returns the rig for a subtest.
func (r rig) in(t *testing.T) rig {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	r.T, r.ctx = t, ctx
	return r
}

// startSubject starts a host with the subject of testdata, and the peer that it depends on.
func startSubject(t *testing.T, run runtime) rig {
	r, files := rig{T: t, runtime: run}, map[string]string{}
	if !run.inProcess() {
		files["manifest.json"], files[run.entry] = r.manifest("1.0.0"), r.code()
	}
	r = newRig(t, run, files)
	r.must(r.host.Register(r.ctx, peerManifest, `{"unit": "km", "private": 1}`, peer()))
	if run.inProcess() {
		r.must(r.host.Register(r.ctx, r.manifest("1.0.0"), "", subject.New()))
	}
	r.must(r.host.Settle(r.ctx))
	if status := r.status(); status.State != "active" {
		t.Fatalf("the subject is %s: %s", status.State, status.Error)
	}
	return r
}

const peerManifest = `{
	"name": "peer", "version": "2.0.0", "shared_config": ["unit"],
	"config_schema": {"type": "object", "properties": {"unit": {}, "private": {}}},
	"context": {"reads": ["subject"]},
	"tools": [{"name": "echo"}, {"name": "fail"}, {"name": "copy"}]
}`

func peer() plugin.Plugin {
	return plugin.Plugin{Tools: map[string]plugin.Func{
		"echo": func(_ context.Context, c plugin.Call, args json.RawMessage) (json.RawMessage, error) {
			return json.Marshal(object{"args": args, "source": c.Source(), "caller": c.Caller(), "task_id": c.TaskID()})
		},
		"fail": func(context.Context, plugin.Call, json.RawMessage) (json.RawMessage, error) {
			return nil, errors.New("the peer broke")
		},
		"copy": func(_ context.Context, c plugin.Call, _ json.RawMessage) (json.RawMessage, error) {
			var note any
			_, err := c.Get("subject.note", &note)
			return nil, errors.Join(err, c.Set("peer.copy", note))
		},
	}}
}

func (r rig) testdata(name string) string {
	text, err := os.ReadFile(filepath.Join("testdata", name))
	r.must(err)
	return string(text)
}

func (r rig) code() string {
	if r.rewrite != nil {
		return r.rewrite(r.testdata(r.source))
	}
	return r.testdata(r.source)
}

func (r rig) manifest(version string) string { return r.manifestFrom("manifest.json", version) }

func (r rig) manifestFrom(file, version string) string {
	var m object
	r.must(json.Unmarshal([]byte(r.testdata(file)), &m))
	if m["version"] = version; r.command != nil {
		m["command"] = r.command
	} else if !r.inProcess() {
		m["entry"] = r.entry
	}
	return string(r.encode(m))
}

func (r rig) write(name, text string) {
	path := filepath.Join(r.dir, name)
	r.must(os.MkdirAll(filepath.Dir(path), 0o755))
	r.must(os.WriteFile(path, []byte(text), 0o644))
}

// upgrade replaces the subject with another version of the same code.
func (r rig) upgrade(version string) {
	if r.inProcess() {
		r.must(r.host.Register(r.ctx, r.manifest(version), "", subject.New()))
		return
	}
	r.write("manifest.json", r.manifest(version))
	r.must(r.host.Reload(r.ctx, "subject", host.ReloadOptions{}))
}

func (r rig) status() host.Status {
	status, err := r.host.Plugin("subject")
	r.must(err)
	return status
}

func (r rig) try(tool string, args any) (json.RawMessage, error) {
	return r.host.CallTool(r.ctx, "subject/"+tool, args)
}

func (r rig) call(tool string, args any) json.RawMessage {
	r.Helper()
	return r.result(r.try(tool, args))
}

func (r rig) result(value json.RawMessage, err error) json.RawMessage {
	r.Helper()
	r.must(err)
	return value
}

func (r rig) describe() (facts object) {
	r.Helper()
	r.must(json.Unmarshal(r.call("describe", nil), &facts))
	return facts
}

// logged waits for a line of the subject's log that contains text.
func (r rig) logged(text string) host.LogEntry {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.ctx, time.Minute)
	defer cancel()
	var seen []string
	for entry := range r.host.Logs(ctx, host.FeedOptions{Plugin: "subject", Follow: true}) {
		if strings.Contains(entry.Message, text) {
			return entry
		}
		seen = append(seen, entry.Message)
	}
	r.Fatalf("%q is not in the log:\n%s", text, strings.Join(seen, "\n"))
	return host.LogEntry{}
}

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r rig) encode(value any) json.RawMessage {
	encoded, err := json.Marshal(value)
	r.must(err)
	return encoded
}

// equal compares two values as JSON.
func (r rig) equal(got, want any) {
	r.Helper()
	var a, b any
	r.must(errors.Join(json.Unmarshal(r.encode(got), &a), json.Unmarshal(r.encode(want), &b)))
	if !reflect.DeepEqual(a, b) {
		r.Errorf("got %.500s, want %.500s", r.encode(got), r.encode(want))
	}
}

func (r rig) contains(text, want string) {
	r.Helper()
	if !strings.Contains(text, want) {
		r.Errorf("%q is not in:\n%s", want, text)
	}
}

// failed checks an error's code, the plugin that it names, and a part of its message.
func (r rig) failed(err error, code host.Code, plugin, text string) {
	r.Helper()
	got, ok := errors.AsType[*host.Error](err)
	if !ok || got.Code != code || got.Plugin != plugin || !strings.Contains(got.Message, text) {
		r.Errorf("got %#v, want %s from %q with %q", err, code, plugin, text)
	}
}
