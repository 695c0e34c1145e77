package registry_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/observe"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/manifest"
	"github.com/plughost/plughost/registry"
	"github.com/plughost/plughost/sdk/plugin"
)

// callLog is a Consumer that keeps a line for each call.
type callLog struct {
	observe.Metrics
	lines []string
}

func (l *callLog) Call(c observe.Call) {
	l.lines = append(l.lines, fmt.Sprintf("%s %s, attempts %d, runs %d", c.Name, c.Outcome, c.Attempts, len(c.Runs)))
}

func TestACallYieldsOneRecordHoweverItEnds(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	fails := func(err error) plugin.Func {
		return func(context.Context, plugin.Call, json.RawMessage) (json.RawMessage, error) { return nil, err }
	}
	code := &plugin.Plugin{
		Tools: map[string]plugin.Func{"sound": fails(nil), "broken": fails(errors.New("oops")), "private": fails(nil)},
		Hooks: map[string]plugin.Func{"pre_tool_call": fails(plugin.Deny("no")), "on_tool_error": fails(plugin.Retry("kit/sound", nil))},
	}
	m, err := manifest.Parse([]byte(`{"name": "kit", "version": "1.0.0", "tools": [{"name": "sound"}, {"name": "broken"}, {"name": "private"}],
		"events": ["on_tool_error", {"name": "pre_tool_call", "tools": ["kit/private"]}]}`))
	must(err)
	l, err := loader.Open(t.TempDir())
	must(err)
	defer l.Close()

	var log callLog
	ctx, r, gone := t.Context(), registry.New(observe.New(&log), nil), make(chan struct{})
	must(r.Replace(ctx, registry.ReplaceOptions{}, registry.Change{Manifest: m, Start: func() (*registry.Version, error) {
		return r.Start(ctx, l.Start, loader.Spec{Manifest: m, Code: code}, registry.Owner{Gone: func() { close(gone) }})
	}}))
	for _, request := range []registry.Request{
		{Name: "sound"}, {Name: "private"}, {Name: "absent"}, {Name: "broken"},
		{Name: "unread", Refusal: &plugin.Error{Code: "too_large"}},
	} {
		request.Kind = "tool"
		_, _ = r.NewTask(registry.Caller{}).Call(ctx, request) // the record has the outcome
	}
	r.SetPlaceholders(registry.Placeholder{Name: "kit", State: inspect.Stopped})
	<-gone

	want := []string{
		"kit/sound ok, attempts 1, runs 1",
		"kit/private denied, attempts 1, runs 0",
		"absent not_found, attempts 1, runs 0",
		"kit/sound ok, attempts 2, runs 2",
		"unread too_large, attempts 1, runs 0",
	}
	if !slices.Equal(log.lines, want) {
		t.Errorf("got %q, want %q", log.lines, want)
	}
}
