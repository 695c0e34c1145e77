package wire

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/plughost/plughost/sdk/plugin"
)

func describe(r reply) string {
	if verdict, ok := errors.AsType[*Verdict](r.err); ok {
		return fmt.Sprintf("answer %s, retry %s", verdict.Answer, verdict.Retry)
	}
	if err, ok := errors.AsType[*Error](r.err); ok {
		return fmt.Sprintf("%s [%s] %s", err.Code, err.Plugin, err.Message)
	}
	return fmt.Sprintf("%s %v", r.value, r.err)
}

func TestReplies(t *testing.T) {
	const start, flaw = `{"jsonrpc":"2.0","id":1,`, "plugin_fault [] the plugin sent a malformed message: "
	for line, want := range map[string]string{
		start + `"result":null}`:                                         " <nil>",
		start + `"result":1,"error":null}`:                               "1 <nil>",
		start + "\"result\":\"\xff\"}":                                   "\"\uFFFD\" <nil>",
		` { "result": [], "id": "1", "jsonrpc": "2.0" }` + "\r":          "[] <nil>",
		start + `"error":{"message":"m"}}`:                               "plugin_fault [] m",
		start + `"error":{"message":"m","data":"details"}}`:              "plugin_fault [] m",
		start + `"error":{}}`:                                            "plugin_fault [] the plugin gave no reason",
		start + `"error":{"message":"m","data":{"code":"denied"}}}`:      "denied [] m",
		start + `"error":{"message":"m","data":{"code":"unavailable"}}}`: "plugin_fault [] m",
		start + `"error":{"message":"m","data":{"plugin":"other"}}}`:     "plugin_fault [] m",
		start + `"error":{"data":{"answer":null}}}`:                      "answer null, retry ",
		start + `"error":{"data":{"retry":{}}}}`:                         "answer , retry {}",
		start + `"error":{"data":{"retry":true}}}`:                       flaw + `"retry" must be an object`,
		start + `"error":"m"}`:                                           flaw + `"error" must be an object with a "message"`,
		start + `"reslut":1}`:                                            flaw + `a reply needs "result" or "error"`,
		start + `"result":NaN}`:                                          flaw + "it is not valid JSON",
		`{"result":NaN,"jsonrpc":"2.0","id":1}`:                          flaw + "it is not valid JSON",
		`{"id":1,"result":1}`:                                            flaw + `it lacks "jsonrpc": "2.0"`,
	} {
		p := connect(t)
		call := p.start(request{})
		p.readLine()
		p.writeLine(line)
		if got := describe(next(t, call)); got != want {
			t.Errorf("%s\n got %s\nwant %s", line, got, want)
		}
	}
}

func TestOtherLinesGoToTheLog(t *testing.T) {
	p := connect(t)
	call := p.start(request{})
	p.readLine()
	for _, line := range []string{"starting", `{"id":1,"name":"a record"}`, "[1]", `{"jsonrpc":"2.0","id":9,"result":1}`} {
		p.writeLine(line)
		if got := next(t, p.logged); got != line {
			t.Errorf("logged %s, want %s", got, line)
		}
	}
	p.writeLine(`{"jsonrpc":"2.0","method":"chunk","params":{"parent":9}}`)
	if got := next(t, p.logged); got != `warn: ignored the notice "chunk": the call that it belongs to is over` {
		t.Errorf("logged %s", got)
	}
	p.writeLine(`{"jsonrpc":"2.0","id":1,"result":1}`)
	next(t, call).is(t, "1")
}

func TestARefusedSetFailsItsCall(t *testing.T) {
	p := connect(t)
	call := p.start(request{})
	p.readLine()
	p.writeLine(`{"jsonrpc":"2.0","method":"set","params":{"parent":1,"key":"other.key","value":1}}`)
	p.writeLine(`{"jsonrpc":"2.0","id":1,"result":1}`)
	next(t, call).fails(t, PluginFault, "may not write other.key")
}

func TestARequestWithoutAParentIsATaskOfItsOwn(t *testing.T) {
	p := connect(t)
	p.writeLine(`{"jsonrpc":"2.0","id":"a","method":"plugins"}`)
	if got, want := p.readLine(), `{"jsonrpc":"2.0","id":"a","result":{"value":"background"}}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func relay(ctx context.Context, c plugin.Call, in json.RawMessage) (json.RawMessage, error) {
	return c.CallTool(ctx, "other/t", in)
}

func TestAnErrorThatIsPassedOnKeepsItsOrigin(t *testing.T) {
	link := &task{ask: func(context.Context, string, json.RawMessage) (json.RawMessage, error) {
		return nil, &Error{Code: Timeout, Message: "slow", Plugin: "other"}
	}}
	if got := describe(serveTool(t, relay).call(request{link: link})); got != "timeout [other] slow" {
		t.Errorf("got %s", got)
	}
}

func TestCancellingACallCancelsItsRequests(t *testing.T) {
	asked, cancelled := make(chan struct{}), make(chan struct{})
	link := &task{ask: func(ctx context.Context, _ string, _ json.RawMessage) (json.RawMessage, error) {
		close(asked)
		<-ctx.Done()
		close(cancelled)
		return nil, ctx.Err()
	}}
	ctx, cancel := context.WithCancel(t.Context())
	call := serveTool(t, relay).start(request{ctx: ctx, link: link})
	next(t, asked)
	cancel()
	next(t, call).fails(t, context.Canceled, "")
	next(t, cancelled)
}

func TestOpenRequestsAreBounded(t *testing.T) {
	p := connect(t)
	p.start(request{timeout: time.Hour, link: &task{ask: func(ctx context.Context, _ string, _ json.RawMessage) (json.RawMessage, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}}})
	p.readLine()
	for id := range maxAsks + 1 {
		p.writeLine(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"emit","params":{"parent":1}}`, id))
	}
	if got := p.readLine(); !strings.Contains(got, `"id":4096,"error"`) || !strings.Contains(got, "4096 requests open") {
		t.Errorf("got %s", got)
	}
}

func TestAHandlerSeesTheHostsErrorAsItsOwnType(t *testing.T) {
	link := &task{ask: func(context.Context, string, json.RawMessage) (json.RawMessage, error) {
		return nil, &Error{Code: Denied, Message: "no", Plugin: "guard"}
	}}
	inspect := func(ctx context.Context, c plugin.Call, in json.RawMessage) (json.RawMessage, error) {
		_, err := relay(ctx, c, in)
		if e, ok := errors.AsType[*plugin.Error](err); !ok || e.Plugin != "guard" || !errors.Is(err, Denied) {
			t.Errorf("the handler got %#v", err)
		}
		return nil, fmt.Errorf("wrapped: %w", err)
	}
	if got := describe(serveTool(t, inspect).call(request{link: link})); got != "denied [guard] wrapped: no" {
		t.Errorf("from a process: %s", got)
	}
	bound, _ := plugin.Plugin{Tools: map[string]plugin.Func{"t": inspect}}.Bind(Hello{Tools: []string{"t"}})
	local := bound.Handlers["tool/t"]
	_, err := local(t.Context(), Call{Info: &HandlerInfo{}, Link: link}, nil)
	if got := describe(reply{err: err}); got != "denied [guard] no" {
		t.Errorf("in this process: %s", got)
	}
}
