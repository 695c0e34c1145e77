// Permission-guard refuses calls and requests to a model that meet a deny rule,
// and runs that lack a token.
package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/plughost/plughost/sdk/plugin"
)

type config struct {
	Deny   []rule `json:"deny"`
	Token  string `json:"token"`
	Header string `json:"header"`
}

// guard keeps the config, so that its patterns are compiled once and not for each call.
type guard struct{ config atomic.Pointer[config] }

func main() {
	var g guard
	plugin.Serve(plugin.Plugin{
		OnLoad:   func(ctx context.Context, c plugin.Call, _ json.RawMessage) error { return g.configure(ctx, c) },
		OnReload: g.configure,
		Hooks:    map[string]plugin.Func{"pre_tool_call": g.checkCall, "pre_model_call": g.checkModel, "before_run": g.checkRun},
	})
}

func (g *guard) configure(_ context.Context, c plugin.Call) error {
	var next config
	if err := c.Config(&next); err != nil {
		return err
	}
	for i, r := range next.Deny {
		if err := r.check(); err != nil {
			return fmt.Errorf("config.json: deny[%d]: %w", i, err)
		}
	}
	g.config.Store(&next)
	return nil
}

// An object is read into a map. A struct would also take "ARGS" for "args", which the host does not.
type object = map[string]any

func read(payload json.RawMessage) (event object) {
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber()        // so that a rule sees a number as it was written
	_ = decoder.Decode(&event) // then it has no members, and is refused
	return event
}

func (g *guard) checkCall(_ context.Context, _ plugin.Call, payload json.RawMessage) (json.RawMessage, error) {
	event := read(payload)
	tool, named := event["tool"].(string)
	args, isObject := event["args"].(object)
	if !named || !isObject {
		return nil, plugin.Deny(`the call cannot be read: it needs "tool" and an object of "args"`)
	}
	return nil, g.judge(tool, func(r rule) bool { return r.coversCall(tool, args, event["kind"] == "resource") })
}

func (g *guard) checkModel(_ context.Context, _ plugin.Call, payload json.RawMessage) (json.RawMessage, error) {
	event := read(payload)
	model, named := event["model"].(string)
	request, isObject := event["request"].(object)
	if !named || !isObject {
		return nil, plugin.Deny(`the request cannot be read: it needs "model" and an object as "request"`)
	}
	return nil, g.judge("this request to the model "+model, func(r rule) bool { return r.coversModel(model, request["messages"]) })
}

func (g *guard) judge(subject string, covers func(rule) bool) error {
	rules := g.config.Load().Deny
	i := slices.IndexFunc(rules, covers)
	if i < 0 {
		return nil
	}
	// The arguments are not quoted, as they may hold secrets.
	return plugin.Deny("%s is not allowed: %s", subject, cmp.Or(rules[i].Reason, fmt.Sprintf("it meets deny[%d]", i)))
}

func (g *guard) checkRun(_ context.Context, _ plugin.Call, payload json.RawMessage) (json.RawMessage, error) {
	config := g.config.Load()
	if config.Token == "" {
		return nil, nil
	}
	headers, _ := read(payload)["headers"].(object)
	for name, value := range headers {
		text, _ := value.(string)
		token := strings.TrimPrefix(text, "Bearer ")
		if strings.EqualFold(name, config.Header) && subtle.ConstantTimeCompare([]byte(token), []byte(config.Token)) == 1 {
			return nil, nil
		}
	}
	return nil, plugin.Deny("this run needs a valid token in the header %q", config.Header)
}
