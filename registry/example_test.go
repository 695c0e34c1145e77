package registry_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/manifest"
	"github.com/plughost/plughost/registry"
	"github.com/plughost/plughost/sdk/plugin"
)

// counter returns a plugin that counts its calls, and hands the count over.
func counter() *plugin.Plugin {
	var count int
	return &plugin.Plugin{
		Tools: map[string]plugin.Func{"next": func(context.Context, plugin.Call, json.RawMessage) (json.RawMessage, error) {
			count++
			return json.Marshal(count)
		}},
		OnUnload: func(context.Context, plugin.Call) (any, error) { return count, nil },
		OnLoad: func(_ context.Context, _ plugin.Call, state json.RawMessage) error {
			if state == nil {
				return nil
			}
			return json.Unmarshal(state, &count)
		},
	}
}

// This replaces a plugin by a hand-over, in which its state passes to the new version.
func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	stateDir, err := os.MkdirTemp("", "registry-example")
	check(err)
	defer os.RemoveAll(stateDir)
	l, err := loader.Open(stateDir)
	check(err)
	defer l.Close()

	ctx, r := context.Background(), registry.New(nil, nil)
	var saved registry.SavedState
	gone := make(chan struct{}, 2)
	owner := registry.Owner{
		State:    func() (registry.SavedState, error) { return saved, nil },
		Unloaded: func(state registry.SavedState, _ error) { saved = state },
		Gone:     func() { gone <- struct{}{} },
	}
	for _, version := range []string{"1.0.0", "2.0.0"} {
		m, err := manifest.Parse([]byte(`{"name": "counter", "version": "` + version + `", "tools": [{"name": "next"}]}`))
		check(err)
		check(r.Replace(ctx, registry.ReplaceOptions{}, registry.Change{
			Manifest: m,
			Mode:     registry.Handover,
			Start: func() (*registry.Version, error) {
				return r.Start(ctx, l.Start, loader.Spec{Manifest: m, Code: counter()}, owner)
			},
		}))
		count, err := r.NewTask(registry.Caller{Source: "example"}).Call(ctx, registry.Request{Kind: "tool", Name: "counter/next"})
		check(err)
		fmt.Printf("version %s counts %s\n", r.Serving("counter").Manifest.Version, count)
	}

	r.SetPlaceholders(registry.Placeholder{Name: "counter", State: inspect.Stopped})
	<-gone
	<-gone
	fmt.Printf("version %s has left the state %s\n", saved.Version, saved.Value)

	// Output:
	// version 1.0.0 counts 1
	// version 2.0.0 counts 2
	// version 2.0.0 has left the state 2
}
