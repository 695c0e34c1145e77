package wire

import (
	"context"
	"encoding/json"
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/plughost/plughost/internal/protocol"
	"github.com/plughost/plughost/internal/protocol/jsonscan"
	"github.com/plughost/plughost/internal/protocol/server"
	"github.com/plughost/plughost/sdk/plugin"
)

func TestAHandlerThatEndsBadlyFailsOnlyItsCall(t *testing.T) {
	p := serve(t, plugin.Plugin{Tools: map[string]plugin.Func{
		"t":     echo,
		"panic": func(context.Context, plugin.Call, json.RawMessage) (json.RawMessage, error) { panic("oh no") },
		"exit": func(context.Context, plugin.Call, json.RawMessage) (json.RawMessage, error) {
			runtime.Goexit()
			return nil, nil
		},
		"garbage": func(context.Context, plugin.Call, json.RawMessage) (json.RawMessage, error) {
			return json.RawMessage("{oops"), nil
		},
	}})
	p.call(request{handler: "tool/panic"}).fails(t, PluginFault, "panic: oh no")
	p.call(request{handler: "tool/exit"}).fails(t, PluginFault, "ended its goroutine")
	p.call(request{handler: "tool/garbage"}).fails(t, PluginFault, "not valid JSON")
	p.call(request{handler: "tool/absent"}).fails(t, PluginFault, `there is no handler "tool/absent"`)
	p.call(request{in: strings.Repeat("[", 10000) + strings.Repeat("]", 10000)}).fails(t, Invalid, "nested too deeply")
	p.call(request{in: "1"}).is(t, "1")
}

func TestAConfigThatTheHostGaveUpOnIsTakenBack(t *testing.T) {
	p := serve(t, plugin.Plugin{
		OnReload: func(context.Context, plugin.Call) error { return nil },
		Tools: map[string]plugin.Func{"t": func(_ context.Context, c plugin.Call, _ json.RawMessage) (json.RawMessage, error) {
			var config json.RawMessage
			err := c.Config(&config)
			return config, err
		}},
	})
	p.call(request{handler: OnReload, in: `{"n":1}`}).is(t, "")
	p.call(request{handler: OnReload, in: `{"n":2}`}).is(t, "")
	late := p.lastID.Load()
	p.call(request{}).is(t, `{"n":2}`)
	if err := p.out.send(protocol.EncodeNotice(protocol.NoticeCancel, protocol.CancelParams{ID: late})); err != nil {
		t.Fatal(err)
	}
	p.call(request{}).is(t, `{"n":1}`)
}

func TestAddedToolsLastUntilTheNextSuccessfulLoad(t *testing.T) {
	name := func(_ context.Context, c plugin.Call, _ json.RawMessage) (json.RawMessage, error) {
		return json.Marshal(c.Event())
	}
	p := serve(t, plugin.Plugin{
		Tools: map[string]plugin.Func{"t": echo},
		OnLoad: func(_ context.Context, c plugin.Call, state json.RawMessage) error {
			err := c.AddTool(plugin.Tool{Name: jsonscan.Unquote(state)}, name)
			if jsonscan.Unquote(state) == "refused" {
				return errors.New("no")
			}
			return err
		},
	})
	p.call(request{handler: OnLoad, in: `"t"`}).is(t, `{"tools":[{"name":"t"}]}`)
	p.call(request{in: "1"}).is(t, `"t"`)
	p.call(request{handler: OnLoad, in: `"u"`}).is(t, `{"tools":[{"name":"u"}]}`)
	p.call(request{handler: OnLoad, in: `"refused"`}).fails(t, PluginFault, "no")
	p.call(request{in: "1"}).is(t, "1")
	p.call(request{handler: "tool/u"}).is(t, `"u"`)
	p.call(request{handler: "tool/refused"}).fails(t, PluginFault, `there is no tool "refused"`)
}

// The blocked call arrives alone, so it is the reader that runs it.
func TestBlockedHandlersHoldUpNoLaterCall(t *testing.T) {
	entered, release := make(chan bool), make(chan bool)
	p := serve(t, plugin.Plugin{Tools: map[string]plugin.Func{
		"t": echo,
		"block": func(_ context.Context, _ plugin.Call, in json.RawMessage) (json.RawMessage, error) {
			entered <- true
			<-release
			return in, nil
		},
	}})
	for range 200 {
		blocked := p.start(request{handler: "tool/block", in: "1"})
		next(t, entered)
		p.call(request{in: "2"}).is(t, "2")
		release <- true
		next(t, blocked).is(t, "1")
	}
}

func TestServeEndsWithItsInputWhileAHandlerRuns(t *testing.T) {
	p, entered, ended := connect(t), make(chan bool), make(chan bool)
	go func() {
		server.Serve(plugin.Plugin{Tools: map[string]plugin.Func{"t": func(context.Context, plugin.Call, json.RawMessage) (json.RawMessage, error) {
			close(entered)
			<-t.Context().Done()
			return nil, nil
		}}}.Bind, p.input, p.output)
		close(ended)
	}()
	if _, err := p.Greet(t.Context(), Hello{Tools: []string{"t"}}, patience); err != nil {
		t.Fatal(err)
	}
	p.start(request{})
	next(t, entered)
	p.out.pipe.Close()
	next(t, ended)
}
