package hotreload_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/plughost/plughost/hotreload"
	"github.com/plughost/plughost/sdk/plugin"
)

const (
	ms  = time.Millisecond
	sec = time.Second

	// fakeTimeLimit turns a wait that would never end into a failure.
	fakeTimeLimit = 24 * time.Hour

	// Only a plugin whose manifest has this field has on_load and on_unload.
	stateful = `"description": "stateful"`
)

// A timeline is a rig in fake time. Its times count from the start of the test,
// and each of its actions returns once the host has done all that takes no time.
//
// Every plugin has the tools "run" and "other", which answer "NAME VERSION". Its
// state is the number of tool calls that it has had.
type timeline struct {
	*hotreload.Rig
	t                   *testing.T
	began               time.Time
	pluginDir, stateDir string
	probation           time.Duration

	mu        sync.Mutex
	manifests map[string]string // by "NAME VERSION"
	scripts   map[string]script // by "NAME VERSION HANDLER"
	processes []*hotreload.Process
	log       []string
}

// A script is what a handler does first, or the start of a process.
type script func(context.Context, plugin.Call) error

func fails(message string) script {
	return func(context.Context, plugin.Call) error { return errors.New(message) }
}

func takes(span time.Duration) script {
	return func(context.Context, plugin.Call) error { time.Sleep(span); return nil }
}

func inFakeTime(t *testing.T, test func(*timeline)) { withProbation(t, time.Minute, test) }

func withProbation(t *testing.T, probation time.Duration, test func(*timeline)) {
	synctest.Test(t, func(t *testing.T) {
		s := &timeline{
			t: t, began: time.Now(), pluginDir: t.TempDir(), stateDir: t.TempDir(), probation: probation,
			manifests: map[string]string{}, scripts: map[string]script{},
		}
		s.open()
		defer func() {
			s.close()
			time.Sleep(fakeTimeLimit) // handlers that the host has left behind must end too
		}()
		test(s)
	})
}

func (s *timeline) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *timeline) open() {
	rig, err := hotreload.OpenRig(s.pluginDir, s.stateDir, s.probation, s.start)
	s.must(err)
	s.Rig = rig
	synctest.Wait()
}

func (s *timeline) close() { s.do(s.Close) }

// do runs a command that must succeed.
func (s *timeline) do(command func(context.Context) error) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), fakeTimeLimit)
	defer cancel()
	s.must(command(ctx))
	synctest.Wait()
}

func (s *timeline) reload(name string) {
	s.t.Helper()
	s.do(func(ctx context.Context) error { return s.Reload(ctx, name, false) })
}

// save writes the manifest of a version, given as "NAME VERSION", and has the host see it.
func (s *timeline) save(id string, fields ...string) {
	s.t.Helper()
	name, version, _ := strings.Cut(id, " ")
	manifest := fmt.Sprintf(`{"name": %q, "version": %q, "command": ["never-run"], "timeout": "1h", "tools": [{"name": "run"}, {"name": "other"}], %s}`,
		name, version, strings.Join(fields, ", "))
	s.mu.Lock()
	s.manifests[id] = manifest
	s.mu.Unlock()
	s.saveFile(name, "manifest.json", manifest)
}

func (s *timeline) saveFile(name, file, text string) {
	s.t.Helper()
	s.must(os.MkdirAll(filepath.Join(s.pluginDir, name), 0o755))
	s.must(os.WriteFile(filepath.Join(s.pluginDir, name, file), []byte(text), 0o644))
	s.Rescan(name)
	synctest.Wait()
}

// given is save for a version that serves at once. It clears the log.
func (s *timeline) given(id string, fields ...string) {
	s.t.Helper()
	s.save(id, fields...)
	s.wantServing(id)
	s.newLog()
}

// on sets the script of "NAME VERSION HANDLER", or with nil removes it. The handler is a
// tool, a lifecycle handler, the event "ping" or "start". In a trial it has the suffix " in a trial".
func (s *timeline) on(handler string, sc script) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts[handler] = sc
}

func (s *timeline) start(p *hotreload.Process) (plugin.Plugin, error) {
	id, where, beside := p.Name+" "+p.Version, "", ""
	if p.InTrial {
		where = " in a trial"
	} else if other := s.running(p.Name); other != nil {
		beside = " beside " + other.Version
	}
	run := func(ctx context.Context, c plugin.Call, handler string) error {
		s.mu.Lock()
		sc := s.scripts[id+" "+handler+where]
		s.mu.Unlock()
		if sc == nil {
			return nil
		}
		return sc(ctx, c)
	}
	s.logf("%s starts%s%s", id, where, beside)
	if err := run(context.Background(), plugin.Call{}, "start"); err != nil {
		return plugin.Plugin{}, err
	}

	var calls atomic.Int64
	tool := func(ctx context.Context, c plugin.Call, _ json.RawMessage) (json.RawMessage, error) {
		calls.Add(1)
		if err := run(ctx, c, c.Event()); err != nil {
			return nil, err
		}
		return json.Marshal(id)
	}
	hook := func(ctx context.Context, c plugin.Call, _ json.RawMessage) (json.RawMessage, error) {
		s.logf("%s ping", id)
		return nil, run(ctx, c, "ping")
	}
	code := plugin.Plugin{Tools: map[string]plugin.Func{"run": tool, "other": tool}, Hooks: map[string]plugin.Func{"ping": hook}}

	s.mu.Lock()
	defer s.mu.Unlock()
	if strings.Contains(s.manifests[id], stateful) {
		code.OnLoad = func(ctx context.Context, c plugin.Call, state json.RawMessage) error {
			var count int64
			_ = json.Unmarshal(state, &count) // the first load has no state
			if calls.Store(count); !p.InTrial {
				s.logf("%s on_load(%d)", id, count)
			}
			return run(ctx, c, "on_load")
		}
		code.OnUnload = func(ctx context.Context, c plugin.Call) (any, error) {
			if !p.InTrial {
				s.logf("%s on_unload", id)
			}
			err := run(ctx, c, "on_unload")
			return calls.Load(), err
		}
	}
	if !p.InTrial {
		s.processes = append(s.processes, p)
	}
	return code, nil
}

// running returns a plugin's oldest process that has not ended, or nil.
func (s *timeline) running(name string) *hotreload.Process {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.processes {
		if p.Name == name && p.Running() {
			return p
		}
	}
	return nil
}

func (s *timeline) crash(name string) {
	s.t.Helper()
	p := s.running(name)
	if p == nil {
		s.t.Fatalf("at %v, %s has no process to crash", s.now(), name)
	}
	p.Crash()
	synctest.Wait()
}

func (s *timeline) now() time.Duration { return time.Since(s.began) }

func (s *timeline) advanceTo(at time.Duration) {
	s.t.Helper()
	if at < s.now() {
		s.t.Fatalf("cannot advance to %v: it is %v already", at, s.now())
	}
	time.Sleep(at - s.now())
	synctest.Wait()
}

func (s *timeline) logf(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log = append(s.log, s.now().String()+" "+fmt.Sprintf(format, args...))
}

func (s *timeline) newLog() (lines []string) {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	lines, s.log = s.log, nil
	return lines
}
