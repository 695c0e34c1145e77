package plugins_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/sdk/plugin"
)

type request = agent.Request

// agent returns an agent whose model repeats its prompt.
func (f *fixture) agent(slots map[string]string) *agent.Agent {
	f.t.Helper()
	f.model(func(prompt string) string { return prompt })
	a, err := agent.New(f.Host, agent.Settings{Agents: map[string]agent.Profile{"default": {Model: "scripted"}}, Slots: slots})
	must(f.t, err)
	return a
}

// model has reply answer each request, given its messages as "role: text | role: text".
func (f *fixture) model(reply func(prompt string) string) {
	f.t.Helper()
	type message struct{ Role, Content any }
	chat := func(_ context.Context, _ plugin.Call, request struct{ Messages []message }) (*object, error) {
		var parts []string
		for _, m := range request.Messages {
			parts = append(parts, fmt.Sprintf("%v: %v", m.Role, m.Content))
		}
		answer := object{"role": "assistant", "content": reply(strings.Join(parts, " | "))}
		return &object{"choices": []object{{"message": answer}}}, nil
	}
	must(f.t, f.Register(f.t.Context(), `{"name": "model", "version": "1.0.0", "models": [{"id": "scripted"}]}`, "",
		plugin.Plugin{Models: map[string]plugin.Func{"scripted": plugin.Typed(chat)}}))
}

func (f *fixture) run(a *agent.Agent, r request) (json.RawMessage, error) {
	result, err := a.Run(f.t.Context(), r)
	return result.Output, err
}
