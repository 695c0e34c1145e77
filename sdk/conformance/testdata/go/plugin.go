// Package subject is registered in the host's process, and also built as a program.
package subject

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/plughost/plughost/sdk/plugin"
)

type object = map[string]any

// handler adapts a function over untyped values.
func handler(f func(context.Context, plugin.Call, object) (any, error)) plugin.Func {
	return plugin.Typed(func(ctx context.Context, c plugin.Call, in object) (*any, error) {
		out, err := f(ctx, c, in)
		return &out, err
	})
}

type subject struct {
	state        json.RawMessage
	stateVersion string
	released     chan struct{}
}

// New returns the plugin.
func New() plugin.Plugin {
	s := &subject{released: make(chan struct{})}
	return plugin.Plugin{
		OnLoad:   s.load,
		OnReload: reload,
		OnUnload: func(context.Context, plugin.Call) (any, error) { return object{"before": s.state}, nil },
		Tools: map[string]plugin.Func{
			"echo": handler(echo), "dashed-name": handler(echo), "describe": handler(s.describe),
			"refuse": handler(refuse), "crash": handler(crash), "relay": handler(relay),
			"rescue": handler(rescue), "announce": handler(announce), "peers": handler(peers),
			"shared": handler(shared), "use_skill": handler(useSkill), "swap": handler(swap),
			"talk": handler(talk), "wait": handler(s.wait), "release": handler(s.release),
		},
		Hooks:     map[string]plugin.Func{"decide": handler(decide), "*": named("handled")},
		Models:    map[string]plugin.Func{"acme/tiny-1.5": handler(chat)},
		Skills:    map[string]plugin.Func{"summarize": handler(summarize)},
		CanHandle: map[string]plugin.Func{"summarize": handler(canHandle)},
		Slots:     map[string]plugin.Func{"session": named("slot")},
	}
}

func (s *subject) load(_ context.Context, c plugin.Call, state json.RawMessage) error {
	s.state, s.stateVersion = state, c.StateVersion()
	tool := plugin.Tool{
		Name:        "added",
		Description: "Known only at run time",
		Parameters:  json.RawMessage(`{"type": "object", "required": ["n"]}`),
	}
	return c.AddTool(tool, handler(func(_ context.Context, c plugin.Call, args object) (any, error) {
		return object{"event": c.Event(), "n": args["n"]}, nil
	}))
}

func config(c plugin.Call) (config object) {
	if err := c.Config(&config); err != nil {
		panic(err)
	}
	return config
}

func reload(_ context.Context, c plugin.Call) error {
	if config(c)["greeting"] == "rude" {
		return errors.New("mind your manners")
	}
	return nil
}

func echo(_ context.Context, _ plugin.Call, args object) (any, error) { return args["value"], nil }

func (s *subject) describe(ctx context.Context, c plugin.Call, _ object) (any, error) {
	return object{
		"state": s.state, "state_version": s.stateVersion, "config": config(c),
		"data_dir": c.DataDir(), "task_id": c.TaskID(), "event": c.Event(), "source": c.Source(),
		"caller": c.Caller(), "trace_headers": c.TraceHeaders(ctx),
	}, nil
}

func refuse(_ context.Context, _ plugin.Call, args object) (any, error) {
	if args["deny"] == true {
		return nil, plugin.Deny("not you")
	}
	return nil, plugin.ToolError("no such city")
}

func crash(context.Context, plugin.Call, object) (any, error) {
	panic("boom")
}

func relay(ctx context.Context, c plugin.Call, args object) (any, error) {
	return c.CallTool(ctx, args["tool"].(string), args["args"])
}

func rescue(ctx context.Context, c plugin.Call, args object) (any, error) {
	result, err := relay(ctx, c, args)
	if failure := new(plugin.Error); errors.As(err, &failure) {
		return failure, nil
	}
	return result, err
}

func announce(ctx context.Context, c plugin.Call, args object) (any, error) {
	outcome, err := c.Emit(ctx, "decide", args)
	return object{"payload": outcome.Payload, "answer": outcome.Answer}, err
}

func peers(ctx context.Context, c plugin.Call, _ object) (any, error) {
	plugins, err := c.Plugins(ctx)
	var lines []string
	for _, peer := range plugins {
		lines = append(lines, peer.Name+" "+peer.Version+" "+peer.State)
	}
	return lines, err
}

func shared(ctx context.Context, c plugin.Call, _ object) (config any, err error) {
	err = c.SharedConfig(ctx, "peer", &config)
	return config, err
}

func useSkill(ctx context.Context, c plugin.Call, args object) (any, error) {
	return c.CallSkill(ctx, "summarize", args)
}

func swap(ctx context.Context, c plugin.Call, args object) (value any, err error) {
	if err := c.Set(args["set"].(string), args["value"]); err != nil {
		return nil, err
	}
	if _, err := c.CallTool(ctx, "peer/copy", nil); err != nil {
		return nil, err
	}
	_, err = c.Get(args["get"].(string), &value)
	return value, err
}

func talk(_ context.Context, c plugin.Call, args object) (any, error) {
	c.Log().Warn("careful", "n", 1)
	if args["print"] != true {
		return nil, nil
	}
	fmt.Println(`{"jsonrpc":"2.0","method":"printed"}`)
	child := exec.Command("sh", "-c", "cat; echo from a child")
	child.Stdin, child.Stdout = os.Stdin, os.Stdout
	return nil, child.Run()
}

func (s *subject) wait(ctx context.Context, c plugin.Call, args object) (any, error) {
	c.Log().Info(fmt.Sprint("waiting ", args["tag"]))
	select {
	case <-s.released:
	case <-ctx.Done():
		c.Log().Info(fmt.Sprint("cancelled ", args["tag"]))
	}
	return config(c)["greeting"], nil
}

func (s *subject) release(context.Context, plugin.Call, object) (any, error) {
	s.released <- struct{}{}
	return nil, nil
}

func decide(_ context.Context, _ plugin.Call, event object) (any, error) {
	switch event["verdict"] {
	case "change":
		event["changed"] = true
		return event, nil
	case "deny":
		return nil, plugin.Deny("not this")
	case "answer":
		return nil, plugin.Answer(event["value"])
	case "retry":
		return nil, plugin.Retry("peer/echo", object{"again": true})
	case "crash":
		return nil, errors.New("boom in a hook")
	}
	return nil, nil
}

// named returns a handler that gives its own name under key.
func named(key string) plugin.Func {
	return func(_ context.Context, c plugin.Call, _ json.RawMessage) (json.RawMessage, error) {
		return json.Marshal(object{key: c.Event()})
	}
}

func chat(_ context.Context, c plugin.Call, request object) (any, error) {
	for _, word := range request["words"].([]any) {
		if err := c.Chunk(word); err != nil {
			return nil, err
		}
	}
	return object{"model": c.Event()}, nil
}

func summarize(_ context.Context, _ plugin.Call, args object) (any, error) {
	return object{"summary": args["text"].(string)[:5]}, nil
}

func canHandle(_ context.Context, _ plugin.Call, task object) (any, error) {
	return strings.Contains(task["input"].(string), "summar"), nil
}
