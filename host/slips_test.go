package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

func TestANilErrorIsAFault(t *testing.T) {
	s := start(t)
	var none *plugin.Error
	s.tool("a", "", fails(none))
	_, err := s.CallTool(t.Context(), "a/run", nil)
	wantError(t, err, host.PluginFault, "nil or has no Code")

	load := func(context.Context, plugin.Call, json.RawMessage) error { return none }
	err = s.Register(t.Context(), `{"name": "b", "version": "1.0.0"}`, "", plugin.Plugin{OnLoad: load})
	wantError(t, err, host.Conflict, "nil or has no Code")
}

func TestAChangeInAnotherCaseIsNotLostInSilence(t *testing.T) {
	type untagged struct{ Result map[string]string }
	s := start(t)
	s.tool("a", "", echo)
	s.hook("mask", `"name": "post_tool_call"`, plugin.Typed(func(_ context.Context, _ plugin.Call, e untagged) (*untagged, error) {
		if e.Result["card"] != "" {
			e.Result["card"] = "masked"
		}
		return &e, nil
	}))
	s.wantResult("a/run", object{"name": "ada"}, `{"name":"ada"}`)
	_, err := s.CallTool(t.Context(), "a/run", object{"card": "4111"})
	wantError(t, err, host.PluginFault, `write "result"`)
}

func TestTheRemedyForARegisteredPluginThatCannotUnloadWorks(t *testing.T) {
	s := start(t)
	stuck := plugin.Plugin{OnUnload: func(context.Context, plugin.Call) (any, error) { return nil, errors.New("closed") }}
	must(t, s.Register(t.Context(), `{"name": "a", "version": "1.0.0"}`, "", stuck))
	wantError(t, s.Register(t.Context(), `{"name": "a", "version": "2.0.0"}`, "", plugin.Plugin{}), host.Conflict, `"reload": "overlap"`)
	must(t, s.Register(t.Context(), `{"name": "a", "version": "2.0.0", "reload": "overlap"}`, "", plugin.Plugin{}))
}

func TestRegisterFailsIfTheHostClosesFirst(t *testing.T) {
	s := start(t)
	loading, closed := make(chan struct{}), make(chan error)
	go func() {
		<-loading
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		closed <- s.Close(ctx)
	}()
	load := func(ctx context.Context, _ plugin.Call, _ json.RawMessage) error {
		close(loading)
		<-ctx.Done()
		return ctx.Err()
	}
	err := s.Register(t.Context(), `{"name": "a", "version": "1.0.0"}`, "", plugin.Plugin{OnLoad: load})
	<-closed
	wantError(t, err, host.Unavailable, "shutting down")
}
