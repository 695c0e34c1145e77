package host_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

// fakeTimeLimit turns a wait that would never end into a failure.
const fakeTimeLimit = 24 * time.Hour

// A timeline is a host in fake time. Its times count from the start of the test,
// and each of its actions returns once the host has done all that takes no time.
type timeline struct {
	*host.Host
	t     *testing.T
	began time.Time

	mu          sync.Mutex
	log         []string
	journalRead map[string]int
}

func inFakeTime(t *testing.T, test func(*timeline)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		h, err := host.New(host.Options{Settings: host.Settings{ManualScan: true}})
		must(t, err)
		defer func() {
			ctx, cancel := context.WithTimeout(context.Background(), fakeTimeLimit)
			defer cancel()
			if err := h.Close(ctx); err != nil {
				t.Error(err)
			}
			time.Sleep(fakeTimeLimit) // handlers that ignore their context must end too
		}()
		test(&timeline{Host: h, t: t, began: time.Now(), journalRead: map[string]int{}})
	})
}

// A script is what a handler does, in the order of its fields. A tool gets one as its arguments.
type script struct {
	Sleep        time.Duration
	IgnoreCancel bool
	Emit         string
	Call         string
	With         *script // the arguments of Call
	Fail         string
}

// run returns the result of the script's call, if it has one.
func (sc *script) run(ctx context.Context, c plugin.Call) (result string, err error) {
	if sc.IgnoreCancel {
		time.Sleep(sc.Sleep)
	} else if sc.Sleep > 0 {
		select {
		case <-time.After(sc.Sleep):
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	if sc.Emit != "" {
		_, err = c.Emit(ctx, sc.Emit, struct{}{})
	}
	if sc.Call != "" && err == nil {
		result, err = textOf(c.CallTool(ctx, sc.Call, cmp.Or(sc.With, &script{})))
	}
	if sc.Fail != "" {
		err = errors.New(sc.Fail)
	}
	return result, err
}

func textOf(result json.RawMessage, err error) (text string, _ error) {
	if err != nil {
		return "", err
	}
	err = json.Unmarshal(result, &text)
	return text, err
}

// scripted is a version of a plugin. It has the tools "run" and "serial", which is not
// concurrent. Both answer "NAME VERSION", followed by " > " and the result of their
// own call, if they make one. Its state is the number of tool calls that it has had.
type scripted struct {
	name, version      string // the version is 1.0.0 by default
	timeout            string // an hour by default
	fields             string // more of the manifest
	load, unload, hook *script
}

func (p scripted) v2() scripted { p.version = "2.0.0"; return p }

func (p scripted) loading(sc script) scripted { p.load = &sc; return p }

// register begins to add or replace a plugin.
func (s *timeline) register(p scripted) *pending {
	version := cmp.Or(p.version, "1.0.0")
	id := p.name + " " + version
	var calls atomic.Int64
	tool := func(ctx context.Context, c plugin.Call, args json.RawMessage) (json.RawMessage, error) {
		calls.Add(1)
		var sc script
		if err := json.Unmarshal(args, &sc); err != nil {
			return nil, err
		}
		result, err := sc.run(ctx, c)
		if err != nil {
			return nil, err
		}
		return json.Marshal(strings.TrimSuffix(id+" > "+result, " > "))
	}
	// A lifecycle handler logs what came of its own call, and does not fail with it.
	lifecycle := func(ctx context.Context, c plugin.Call, sc *script) error {
		result, err := sc.run(ctx, c)
		if sc.Call == "" && sc.Emit == "" {
			return err
		}
		if e, ok := errors.AsType[*host.Error](err); ok {
			result = string(e.Code)
		}
		s.logf("%s got %s", id, cmp.Or(result, fmt.Sprint(err)))
		return nil
	}
	code := plugin.Plugin{Tools: map[string]plugin.Func{"run": tool, "serial": tool}}
	if p.hook != nil {
		code.Hooks = map[string]plugin.Func{"*": func(ctx context.Context, c plugin.Call, _ json.RawMessage) (json.RawMessage, error) {
			s.logf("%s %s", id, c.Event())
			_, err := p.hook.run(ctx, c)
			return nil, err
		}}
	}
	if p.load != nil {
		code.OnLoad = func(ctx context.Context, c plugin.Call, state json.RawMessage) error {
			var count int64
			_ = json.Unmarshal(state, &count) // the first load has no state
			calls.Store(count)
			s.logf("%s on_load(%d)", id, count)
			return lifecycle(ctx, c, p.load)
		}
	}
	if p.unload != nil {
		code.OnUnload = func(ctx context.Context, c plugin.Call) (any, error) {
			s.logf("%s on_unload", id)
			err := lifecycle(ctx, c, p.unload)
			return calls.Load(), err
		}
	}
	manifest := fmt.Sprintf(`{"name": %q, "version": %q, "timeout": %q, "tools": [{"name": "run"}, {"name": "serial", "concurrent": false}], %s}`,
		p.name, version, cmp.Or(p.timeout, "1h"), p.fields)
	return s.begin(func(ctx context.Context) (string, error) { return "", s.Register(ctx, manifest, "", code) })
}

// given registers plugins that load at once, and leaves that out of the log and the journal.
func (s *timeline) given(plugins ...scripted) {
	s.t.Helper()
	for _, p := range plugins {
		s.register(p).wantDone(s.now())
		s.newTransitions(p.name)
	}
	s.newLog()
}

func (s *timeline) call(tool string, sc script) *pending { return s.callFor(fakeTimeLimit, tool, sc) }

// callFor begins a call whose caller hangs up after a while.
func (s *timeline) callFor(limit time.Duration, tool string, sc script) *pending {
	return s.begin(func(ctx context.Context) (string, error) {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		return textOf(s.CallTool(ctx, tool, sc))
	})
}

func (s *timeline) emit(event string) *pending {
	return s.begin(func(ctx context.Context) (string, error) {
		_, err := s.Emit(ctx, event, struct{}{})
		return "", err
	})
}

func (s *timeline) reload(name string, options host.ReloadOptions) *pending {
	return s.begin(func(ctx context.Context) (string, error) { return "", s.Reload(ctx, name, options) })
}

// shutDown begins a shutdown, which is forced after a while.
func (s *timeline) shutDown(forceAfter time.Duration) *pending {
	return s.begin(func(ctx context.Context) (string, error) {
		ctx, cancel := context.WithTimeout(ctx, forceAfter)
		defer cancel()
		return "", s.Close(ctx)
	})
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

// newTransitions gives one line for the states that one version entered at one instant.
func (s *timeline) newTransitions(name string) (lines []string) {
	synctest.Wait()
	entries := slices.Collect(s.Journal(s.t.Context(), host.FeedOptions{Plugin: name}))
	last := ""
	for _, entry := range entries[s.journalRead[name]:] {
		if head := fmt.Sprint(entry.Time.Sub(s.began), " ", entry.Version); head != last {
			lines, last = append(lines, head), head
		}
		lines[len(lines)-1] += " " + entry.State
	}
	s.journalRead[name] = len(entries)
	return lines
}

// wantLog checks the hooks and lifecycle handlers that have run since the last check.
func (s *timeline) wantLog(want ...string) { s.t.Helper(); s.wantLines("log", s.newLog(), want) }

// wantJournal checks a plugin's transitions since the last check.
func (s *timeline) wantJournal(name string, want ...string) {
	s.t.Helper()
	s.wantLines("journal", s.newTransitions(name), want)
}

func (s *timeline) wantLines(what string, got, want []string) {
	s.t.Helper()
	if !slices.Equal(got, want) {
		s.t.Errorf("got the %s\n\t%s\nwant\n\t%s", what, strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

// wantStatus checks a plugin's state, and a part of its error. "" wants no error.
func (s *timeline) wantStatus(name string, state host.State, errorPart string) {
	s.t.Helper()
	synctest.Wait()
	got, err := s.Plugin(name)
	must(s.t, err)
	if got.State != state || !strings.Contains(got.Error, errorPart) || errorPart == "" && got.Error != "" {
		s.t.Errorf("%s is %s with the error %q, want %s with %q", name, got.State, got.Error, state, errorPart)
	}
}

// pending is a call or a command that runs beside the test.
type pending struct {
	t      *testing.T
	done   chan struct{}
	at     time.Duration
	result string
	err    error
}

func (s *timeline) begin(action func(context.Context) (string, error)) *pending {
	p := &pending{t: s.t, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		ctx, cancel := context.WithTimeout(context.Background(), fakeTimeLimit)
		defer cancel()
		p.result, p.err = action(ctx)
		p.at = s.now()
	}()
	synctest.Wait()
	return p
}

func (p *pending) wantDone(at time.Duration) { p.t.Helper(); p.want(at, "") }

func (p *pending) want(at time.Duration, result string) {
	p.t.Helper()
	<-p.done
	if synctest.Wait(); p.at != at || p.result != result || p.err != nil {
		p.t.Errorf("got %q and the error %v at %v, want %q at %v", p.result, p.err, p.at, result, at)
	}
}

func (p *pending) wantError(at time.Duration, kind error, part string) {
	p.t.Helper()
	<-p.done
	if synctest.Wait(); p.at != at || !errors.Is(p.err, kind) || !strings.Contains(p.err.Error(), part) {
		p.t.Errorf("got %q and the error %v at %v, want %v with %q at %v", p.result, p.err, p.at, kind, part, at)
	}
}
