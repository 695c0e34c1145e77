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
	"strings"
	"sync"
	"sync/atomic"

	"github.com/plughost/plughost/sdk/plugin"
)

type config struct {
	Deny   []rule `json:"deny"`
	Token  string `json:"token"`
	Header string `json:"header"`

	toolsChecked atomic.Bool // its rules have been compared with the tools
	argsChecked  sync.Map    // the indexes of the rules whose args have been compared with a call
}

// guard keeps the config, so that its patterns are compiled once and not for each call.
type guard struct{ config atomic.Pointer[config] }

func main() {
	var g guard
	plugin.Serve(plugin.Plugin{
		OnLoad:   func(ctx context.Context, c plugin.Call, _ json.RawMessage) error { return g.configure(ctx, c) },
		OnReload: g.reconfigure,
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

// reconfigure also warns of rules that match no tool. After a start that waits
// for the first call, since other plugins may not have loaded yet.
func (g *guard) reconfigure(ctx context.Context, c plugin.Call) error {
	err := g.configure(ctx, c)
	if err == nil {
		g.config.Load().warnOfUnmatchedRules(ctx, c)
	}
	return err
}

// membersOf splits an object, and returns nil for another value. A struct would
// also take "ARGS" for "args", which the host does not.
func membersOf(object json.RawMessage) (members map[string]json.RawMessage) {
	_ = json.Unmarshal(object, &members)
	return members
}

func stringOf(value json.RawMessage) (content string) {
	_ = json.Unmarshal(value, &content)
	return content
}

func isObject(value json.RawMessage) bool { return bytes.HasPrefix(value, []byte("{")) }

func (g *guard) checkCall(ctx context.Context, c plugin.Call, payload json.RawMessage) (json.RawMessage, error) {
	event, config := membersOf(payload), g.config.Load()
	tool, args := stringOf(event["tool"]), event["args"]
	if tool == "" || !isObject(args) {
		return nil, plugin.Deny(`the call cannot be read: it needs "tool" and an object of "args"`)
	}
	config.warnOfUnmatchedRules(ctx, c)
	for i, r := range config.Deny {
		if !r.matchesTool(tool) || !r.matchesCaller(c.Caller()) {
			continue
		}
		if stringOf(event["kind"]) == "resource" { // its URI is its only argument
			r.Args = nil
		}
		if err := r.enforce(ctx, i, tool, args); err != nil {
			return nil, err
		}
		config.warnOfMissingArgs(c, i, tool, args)
	}
	return nil, nil
}

func (g *guard) checkModel(ctx context.Context, c plugin.Call, payload json.RawMessage) (json.RawMessage, error) {
	event := membersOf(payload)
	model := stringOf(event["model"])
	if event["model"] == nil || !isObject(event["request"]) {
		return nil, plugin.Deny(`the request cannot be read: it needs "model" and an object as "request"`)
	}
	for i, r := range g.config.Load().Deny {
		if !r.matchesModel(model) || !r.matchesCaller(c.Caller()) {
			continue
		}
		if err := r.enforce(ctx, i, "this request to the model "+model, membersOf(event["request"])["messages"]); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// enforce returns a denial if args meet the rule. It does not quote them, as they may hold secrets.
func (r rule) enforce(ctx context.Context, index int, subject string, args []byte) error {
	if met, err := r.isMetBy(ctx, args); !met {
		return err
	}
	return plugin.Deny("%s is not allowed: %s", subject, cmp.Or(r.Reason, fmt.Sprintf("it meets deny[%d]", index)))
}

func (g *guard) checkRun(_ context.Context, _ plugin.Call, payload json.RawMessage) (json.RawMessage, error) {
	config := g.config.Load()
	if config.Token == "" {
		return nil, nil
	}
	for name, value := range membersOf(membersOf(payload)["headers"]) {
		token := strings.TrimPrefix(stringOf(value), "Bearer ")
		if strings.EqualFold(name, config.Header) && subtle.ConstantTimeCompare([]byte(token), []byte(config.Token)) == 1 {
			return nil, nil
		}
	}
	return nil, plugin.Deny("this run needs a valid token in the header %q", config.Header)
}
