package agent_test

import (
	"context"
	"fmt"
	"log"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/sdk/plugin"
)

func Example() {
	ctx := context.Background()
	h, err := host.New(host.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close(ctx)

	type chatRequest struct{ Messages []struct{ Content string } }
	parrot := plugin.Typed(func(_ context.Context, _ plugin.Call, r chatRequest) (*string, error) {
		return new("You said: " + r.Messages[0].Content), nil
	})
	const manifest = `{"name": "birds", "version": "1.0.0", "models": [{"id": "parrot"}]}`
	if err := h.Register(ctx, manifest, "", plugin.Plugin{Models: map[string]plugin.Func{"parrot": parrot}}); err != nil {
		log.Fatal(err)
	}

	a, err := agent.New(h, agent.Settings{Agents: map[string]agent.Profile{"default": {Model: "parrot"}}})
	if err != nil {
		log.Fatal(err)
	}
	defer a.Close(ctx)
	result, err := a.Run(ctx, agent.Request{Input: "hello"})
	fmt.Println(string(result.Output), err)
	// Output: "You said: hello" <nil>
}
