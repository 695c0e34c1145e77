// Permission-guard refuses tool calls that meet a deny rule, and runs that lack a token.
package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/plughost/plughost/sdk/plugin"
)

type config struct {
	Deny          []rule
	Token, Header string
}

// guard keeps the config, so that its patterns are compiled once and not for each call.
type guard struct{ config atomic.Pointer[config] }

func main() {
	var g guard
	plugin.Serve(plugin.Plugin{
		OnLoad:   func(ctx context.Context, c plugin.Call, _ json.RawMessage) error { return g.configure(ctx, c) },
		OnReload: g.configure,
		Hooks:    map[string]plugin.Func{"pre_tool_call": g.checkCall, "before_run": plugin.Typed(g.checkRun)},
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

func (g *guard) checkCall(_ context.Context, _ plugin.Call, payload json.RawMessage) (json.RawMessage, error) {
	var call struct {
		Tool string
		Args map[string]any
	}
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber() // so that a rule sees a number as it was written
	if err := decoder.Decode(&call); err != nil {
		return nil, plugin.Deny("the call cannot be read: %v", err)
	}
	for i, r := range g.config.Load().Deny {
		if r.covers(call.Tool, call.Args) {
			// The arguments are not quoted, as they may hold secrets.
			return nil, plugin.Deny("%s is not allowed: %s", call.Tool, cmp.Or(r.Reason, fmt.Sprintf("it meets deny[%d]", i)))
		}
	}
	return nil, nil
}

type run struct{ Headers map[string]any }

func (g *guard) checkRun(_ context.Context, _ plugin.Call, r run) (*run, error) {
	config := g.config.Load()
	if config.Token == "" {
		return nil, nil
	}
	for name, value := range r.Headers {
		text, _ := value.(string)
		token := strings.TrimPrefix(text, "Bearer ")
		if strings.EqualFold(name, config.Header) && subtle.ConstantTimeCompare([]byte(token), []byte(config.Token)) == 1 {
			return nil, nil
		}
	}
	return nil, plugin.Deny("this run needs a valid token in the header %q", config.Header)
}
