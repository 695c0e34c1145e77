package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

const ttlSchema = `"config_schema": {"properties": {"ttl": {"type": "integer", "minimum": 60, "default": 300}}}`

func TestRegisteredPluginHasConfig(t *testing.T) {
	s := start(t)
	code := plugin.Plugin{
		Tools: funcs{"run": uses(func(_ context.Context, c plugin.Call, _ object) (config any, _ error) {
			return config, c.Config(&config)
		})},
		OnReload: func(context.Context, plugin.Call) error { s.note("reloaded"); return nil },
	}
	manifest := manifestOf("a", `"tools": [{"name": "run"}], `+ttlSchema)
	wantError(t, s.Register(t.Context(), manifest, `{"ttl": 1}`, code), host.Invalid, "ttl", "60")
	must(t, s.Register(t.Context(), manifest, "", code))
	s.wantResult("run", nil, `{"ttl":300}`)

	must(t, s.SetConfig(t.Context(), "a", []byte(`{"ttl": 600}`)))
	wantError(t, s.SetConfig(t.Context(), "a", []byte(`{"ttl": 6}`)), host.Invalid, "ttl")
	s.wantResult("run", nil, `{"ttl":600}`)
	s.wantNotes("reloaded")
}

func TestRefusedRegistrationLeavesNoTrace(t *testing.T) {
	s := start(t)
	broken := plugin.Plugin{OnLoad: func(context.Context, plugin.Call, json.RawMessage) error { return errors.New("no database") }}
	wantError(t, s.Register(t.Context(), manifestOf("a", ""), "", broken), host.Conflict, "no database")
	equal(t, len(s.Plugins()), 0)

	s.tool("a", "", gives("first"))
	wantError(t, s.Register(t.Context(), manifestOf("a", ""), "", broken), host.Conflict, "no database")
	wantError(t, s.Register(t.Context(), manifestOf("a", `"tools": [{"name": "lost"}]`), "", plugin.Plugin{}), host.Conflict, "lost")
	s.wantResult("a/run", nil, `"first"`)
	equal(t, s.status("a").Error, "")
}

func TestRegisteredPluginsWaitForTheirDependencies(t *testing.T) {
	s := start(t)
	s.add("app", `"dependencies": {"store": "^1"}, "tools": [{"name": "ask"}]`, plugin.Plugin{Tools: funcs{
		"ask": uses(func(ctx context.Context, c plugin.Call, _ object) (any, error) {
			return c.CallTool(ctx, "store/run", nil)
		}),
	}})
	equal(t, s.status("app").State, "blocked")
	s.tool("store", `"internal": true`, gives("stored"))
	s.wantResult("app/ask", nil, `"stored"`)
	s.wantFailure("store/run", nil, host.NotFound, "internal")
	wantError(t, s.Register(t.Context(), manifestOf("store", `"version": "2.0.0"`), "", plugin.Plugin{}), host.Conflict, "app")
}

func TestNoFileDisablesOrShadowsCode(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "a"), 0o755))
	must(t, os.WriteFile(filepath.Join(dir, "a/manifest.json"), []byte(manifestOf("a", `"version": "9.0.0", "command": ["false"]`)), 0o644))
	s := startWith(t, host.Options{Settings: host.Settings{Dirs: []string{dir}, Disabled: []string{"a"}}})
	s.tool("a", "", gives("code"))
	wantError(t, s.Disable(t.Context(), "a"), host.Conflict, "registered in code")
	s.wantResult("a/run", nil, `"code"`)
	equal(t, s.status("a").Shadowed, []string{filepath.Join(dir, "a")})
}

func TestStateOfCodeOutlivesVersionAndHost(t *testing.T) {
	options := host.Options{StateDir: t.TempDir()}
	register := func(s *testHost) {
		count := 0
		s.add("a", "", plugin.Plugin{
			OnLoad: func(_ context.Context, _ plugin.Call, state json.RawMessage) error {
				s.note("got %s", state)
				if state == nil {
					return nil
				}
				return json.Unmarshal(state, &count)
			},
			OnUnload: func(context.Context, plugin.Call) (any, error) { return count + 1, nil },
		})
	}
	first := startWith(t, options)
	register(first)
	register(first)
	first.wantNotes("got ", "got 1")
	must(t, first.Close(t.Context()))

	second := startWith(t, options)
	register(second)
	second.wantNotes("got 2")
}

func TestThreeFaultsDegradeAndASuccessHeals(t *testing.T) {
	s := start(t)
	s.tool("shaky", "", does(func(in object) (any, error) {
		return nil, map[any]error{"throw": errors.New("oops"), "deny": plugin.Deny("no")}[in["do"]]
	}))
	s.add("user", `"dependencies": ["shaky"], "tools": [{"name": "relay"}]`, plugin.Plugin{Tools: funcs{
		"relay": uses(func(ctx context.Context, c plugin.Call, in object) (any, error) {
			return c.CallTool(ctx, "shaky/run", in)
		}),
	}})
	for range 3 {
		equal(t, s.wantFailure("relay", object{"do": "throw"}, host.PluginFault).Plugin, "shaky")
	}
	s.awaitState("shaky", "degraded")
	equal(t, strings.Contains(s.status("shaky").Reason, "oops"), true)
	equal(t, s.status("user").Counts.Faults, 0)
	s.wantResult("relay", nil, "null")
	s.awaitState("shaky", "active")
}

func TestGuardsWatchOverAShutdown(t *testing.T) {
	s := start(t)
	s.tool("store", "", gives("saved"))
	s.hook("a-guard", `"name": "pre_tool_call", "guard": true`, s.noting("checked"))
	s.hook("z-audit", `"name": "on_tool_done"`, s.noting("logged"))
	s.add("memory", `"dependencies": ["store"]`, plugin.Plugin{OnUnload: func(ctx context.Context, c plugin.Call) (any, error) {
		result, err := c.CallTool(ctx, "store/run", nil)
		s.note("%s %v", result, err)
		return nil, nil
	}})
	must(t, s.Close(t.Context()))
	s.wantNotes("checked", "logged", `"saved" <nil>`)
	s.wantFailure("store/run", nil, host.Unavailable, "shutting down")
	wantError(t, s.Reload(t.Context(), "store", host.ReloadOptions{}), host.Conflict, "shutting down")
}

func TestForcedCloseNamesWhatItEnded(t *testing.T) {
	s := start(t)
	ctx, force := context.WithCancel(t.Context())
	s.tool("slow", "", uses(func(ctx context.Context, _ plugin.Call, _ object) (any, error) {
		force()
		<-ctx.Done()
		return nil, ctx.Err()
	}))
	failure := make(chan error)
	go func() { _, err := s.call("slow/run", nil); failure <- err }()
	<-ctx.Done()
	if err := s.Close(ctx); err == nil || !strings.Contains(err.Error(), "slow") {
		t.Errorf("got %v", err)
	}
	wantError(t, <-failure, host.Unavailable)
}

func TestTwoHostsShareNothing(t *testing.T) {
	first, second := start(t), start(t)
	first.tool("a", "", gives(1))
	second.tool("a", "", gives(2))
	must(t, second.Configure(host.Settings{Required: []string{"absent"}}))
	first.wantResult("a/run", nil, "1")
	second.wantFailure("a/run", nil, host.Unavailable, "absent")
	wantError(t, first.Configure(host.Settings{ConfirmFrom: "hihg"}), host.Invalid, "ConfirmFrom")
}
