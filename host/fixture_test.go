package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	object = map[string]any
	funcs  = map[string]plugin.Func
)

// testHost is a host of plugins that are registered in code.
type testHost struct {
	*host.Host
	t *testing.T

	mu    sync.Mutex
	notes []string
}

func start(t *testing.T) *testHost { return startWith(t, host.Options{}) }

func startWith(t *testing.T, options host.Options) *testHost {
	t.Helper()
	h, err := host.New(options)
	must(t, err)
	t.Cleanup(func() { must(t, h.Close(context.Background())) })
	return &testHost{Host: h, t: t}
}

func manifestOf(name, fields string) string {
	if !strings.Contains(fields, `"version"`) {
		fields = `"version": "1.0.0", ` + fields
	}
	return fmt.Sprintf(`{"name": %q, %s}`, name, fields)
}

func (s *testHost) add(name, fields string, code plugin.Plugin) {
	s.t.Helper()
	must(s.t, s.Register(s.t.Context(), manifestOf(name, fields), "", code))
}

// hook registers a plugin with one hook, described by the fields of its event.
func (s *testHost) hook(name, event string, f plugin.Func) {
	s.t.Helper()
	s.add(name, `"events": [{`+event+`}]`, plugin.Plugin{Hooks: funcs{"*": f}})
}

// tool registers a plugin with one tool, named run.
func (s *testHost) tool(name, fields string, f plugin.Func) {
	s.t.Helper()
	s.add(name, `"tools": [{"name": "run", `+fields+`}]`, plugin.Plugin{Tools: funcs{"run": f}})
}

func (s *testHost) note(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

// noting is a handler that notes its name, and passes.
func (s *testHost) noting(name string) plugin.Func {
	return does(func(object) (any, error) { s.note("%s", name); return nil, nil })
}

// wantNotes checks the notes since it was last called.
func (s *testHost) wantNotes(want ...string) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.notes, want) {
		s.t.Errorf("got the notes %q, want %q", s.notes, want)
	}
	s.notes = nil
}

func (s *testHost) call(tool string, args any) (json.RawMessage, error) {
	return s.CallTool(s.t.Context(), tool, args)
}

func (s *testHost) wantResult(tool string, args any, want string) {
	s.t.Helper()
	got, err := s.call(tool, args)
	must(s.t, err)
	equal(s.t, string(got), want)
}

func (s *testHost) wantFailure(tool string, args any, code host.Code, parts ...string) *host.Error {
	s.t.Helper()
	_, err := s.call(tool, args)
	return wantError(s.t, err, code, parts...)
}

func (s *testHost) status(name string) host.Status {
	s.t.Helper()
	status, err := s.Plugin(name)
	must(s.t, err)
	return status
}

func (s *testHost) awaitState(name string, state host.State) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); s.status(name).State != state; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("%s never became %s: %+v", name, state, s.status(name))
		}
	}
}

// does makes a handler of a function that needs only its input.
func does(f func(in object) (any, error)) plugin.Func {
	return uses(func(_ context.Context, _ plugin.Call, in object) (any, error) { return f(in) })
}

func uses(f func(context.Context, plugin.Call, object) (any, error)) plugin.Func {
	return plugin.Typed(func(ctx context.Context, c plugin.Call, in object) (*any, error) {
		out, err := f(ctx, c, in)
		if out == nil {
			return nil, err
		}
		return &out, err
	})
}

func gives(result any) plugin.Func { return does(func(object) (any, error) { return result, nil }) }
func fails(err error) plugin.Func  { return does(func(object) (any, error) { return nil, err }) }

func echo(_ context.Context, _ plugin.Call, in json.RawMessage) (json.RawMessage, error) {
	return in, nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func wantError(t *testing.T, err error, code host.Code, parts ...string) *host.Error {
	t.Helper()
	e, ok := errors.AsType[*host.Error](err)
	if !ok || !errors.Is(err, code) {
		t.Fatalf("got %#v, want the code %s", err, code)
	}
	for _, part := range parts {
		if !strings.Contains(e.Message, part) {
			t.Errorf("want %q in %q", part, e.Message)
		}
	}
	return e
}
