package wire

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/plughost/plughost/sdk/plugin"
)

func TestEachCallerGetsItsOwnReply(t *testing.T) {
	const callers = 200
	var arrived sync.WaitGroup
	arrived.Add(callers)
	p := serveTool(t, func(_ context.Context, _ plugin.Call, in json.RawMessage) (json.RawMessage, error) {
		arrived.Done()
		arrived.Wait() // so no handler may wait for another to end
		return in, nil
	})
	input := func(i int) string { return fmt.Sprintf("[%d,%s]", i, text(2+i*500)) }
	var calls []<-chan reply
	for i := range callers {
		calls = append(calls, p.start(request{in: input(i)}))
	}
	for i, call := range calls {
		next(t, call).is(t, input(i))
	}
}

func TestInputOnSeveralLinesStaysOneMessage(t *testing.T) {
	serveTool(t, echo).call(request{in: "{\n\"a\":\r\n\"é\\n\"}"}).is(t, "{ \"a\":\r \"é\\n\"}")
}

// waiter returns a plugin whose tool runs until it is cancelled, and then until release is closed.
func waiter(t *testing.T) (p *pair, started, cancelled, release chan struct{}) {
	started, cancelled, release = make(chan struct{}), make(chan struct{}), make(chan struct{})
	wait := func(ctx context.Context, _ plugin.Call, _ json.RawMessage) (json.RawMessage, error) {
		close(started)
		<-ctx.Done()
		close(cancelled)
		<-release
		return nil, ctx.Err()
	}
	return serve(t, plugin.Plugin{Tools: map[string]plugin.Func{"t": wait, "echo": echo}}), started, cancelled, release
}

func TestACallerStopsWaiting(t *testing.T) {
	for _, want := range []error{context.Canceled, Timeout} {
		t.Run(want.Error(), func(t *testing.T) {
			p, started, cancelled, release := waiter(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var call <-chan reply
			if want == Timeout {
				call = p.start(request{timeout: 20 * time.Millisecond})
			} else {
				call = p.start(request{ctx: ctx})
				next(t, started)
				cancel()
			}
			r := next(t, call)
			r.fails(t, want, "")
			next(t, cancelled)
			p.call(request{handler: "tool/echo", in: "1"}).is(t, "1")

			ended := make(chan bool, 1)
			go func() { ended <- r.err.(*Abandoned).Wait() }()
			close(release)
			if !next(t, ended) {
				t.Error("the handler ended, and still counts as stuck")
			}
		})
	}
}

func TestAShortDeadlineAfterALongOne(t *testing.T) {
	p := connect(t)
	long := p.start(request{timeout: time.Hour})
	p.readLine()
	p.call(request{timeout: time.Millisecond}).fails(t, Timeout, "t did not finish within 1ms")
	p.writeLine(`{"jsonrpc":"2.0","id":1,"result":1}`)
	next(t, long).is(t, "1")
}

func TestAbortEndsOnlyTheRunningCalls(t *testing.T) {
	p, started, cancelled, release := waiter(t)
	defer close(release)
	call := p.start(request{})
	next(t, started)
	p.Abort(Errorf(Unavailable, "by force"))
	next(t, call).fails(t, Unavailable, "by force")
	next(t, cancelled)
	p.call(request{handler: "tool/echo", in: "1"}).is(t, "1")
}

func TestChunksArriveInOrderBeforeTheResult(t *testing.T) {
	var want []string
	for i := range 1000 {
		want = append(want, strconv.Itoa(i))
	}
	p := serveTool(t, func(_ context.Context, c plugin.Call, _ json.RawMessage) (json.RawMessage, error) {
		for i := range want {
			if err := c.Chunk(i); err != nil {
				return nil, err
			}
		}
		return json.RawMessage(`"end"`), nil
	})
	link := &task{}
	p.call(request{link: link}).is(t, `"end"`)
	if !slices.Equal(link.chunks, want) {
		t.Errorf("got the chunks %v", link.chunks)
	}
}

func TestAPeerThatStopsReading(t *testing.T) {
	t.Parallel()
	p := connect(t)
	for range 3 {
		r := p.call(request{in: text(1 << 20), timeout: 10 * time.Millisecond})
		r.fails(t, Timeout, "")
	}

	// Once it reads again, it finds whole lines in order.
	for id := 1; id <= 3; id++ {
		if line := p.readLine(); !json.Valid([]byte(line)) || !strings.HasPrefix(line, fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,`, id)) {
			t.Fatalf("request %d is %.80s", id, line)
		}
		if line, want := p.readLine(), fmt.Sprintf(`{"jsonrpc":"2.0","method":"cancel","params":{"id":%d}}`, id); line != want {
			t.Fatalf("got %.80s, want %s", line, want)
		}
	}
}

func TestAPeerThatNeverRepliesCountsAsStuck(t *testing.T) {
	t.Parallel()
	r := connect(t).call(request{timeout: time.Millisecond})
	if r.err.(*Abandoned).Wait() {
		t.Error("the handler counts as ended")
	}
}

func TestTheBacklogIsBounded(t *testing.T) {
	p := connect(t)
	megabyte := make([]byte, 1<<20)
	for held := 0; p.out.send(megabyte) == nil; held += len(megabyte) {
		if held > 2*maxBacklog {
			t.Fatal("the outbox takes anything")
		}
	}
	p.call(request{in: text(2 << 20)}).fails(t, Unavailable, "not reading its input")
}

func TestMessageSize(t *testing.T) {
	t.Parallel()
	large, huge := text(5<<20), text(MaxMessage)
	p := serve(t, plugin.Plugin{Tools: map[string]plugin.Func{
		"t": echo,
		"result": func(context.Context, plugin.Call, json.RawMessage) (json.RawMessage, error) {
			return json.RawMessage(huge), nil
		},
		"chunk": func(_ context.Context, c plugin.Call, _ json.RawMessage) (json.RawMessage, error) {
			return json.Marshal(errors.Is(c.Chunk(huge), TooLarge))
		},
		"ask": func(ctx context.Context, c plugin.Call, _ json.RawMessage) (json.RawMessage, error) {
			_, err := c.CallTool(ctx, "other", nil)
			return json.Marshal(errors.Is(err, TooLarge))
		},
	}})
	// None of these has a timeout to fall back on.
	p.call(request{in: huge}).fails(t, TooLarge, "the input of t is over the limit of 16 MB")
	p.call(request{handler: "tool/result"}).fails(t, TooLarge, "over the limit of 16 MB")
	p.call(request{handler: "tool/chunk"}).is(t, "true")
	link := &task{ask: func(context.Context, string, json.RawMessage) (json.RawMessage, error) {
		return json.RawMessage(huge), nil
	}}
	p.call(request{handler: "tool/ask", link: link}).is(t, "true")
	p.call(request{in: large}).is(t, large)
}

func TestAnOversizedLineWithItsIDLast(t *testing.T) {
	t.Parallel()
	p := connect(t)
	call := p.start(request{})
	p.readLine()
	p.writeLine(`{"result":` + text(MaxMessage+1<<20) + `,"id":1,"jsonrpc":"2.0"}`)
	next(t, call).fails(t, TooLarge, "what the plugin sent")
}

func TestAPeerThatHangsUp(t *testing.T) {
	p := connect(t)
	call := p.start(request{})
	p.readLine()
	p.output.Close()
	next(t, call).fails(t, PluginFault, "it hung up")
	p.call(request{}).fails(t, ErrGone, "")
}

func TestACallThatWasNeverSentMayGoElsewhere(t *testing.T) {
	p := connect(t)
	p.input.Close()
	p.call(request{}).fails(t, ErrGone, "")
	next(t, p.lifetime.Done())
}

func TestHandshake(t *testing.T) {
	for result, want := range map[string]string{
		`{"protocol":1}`:                       "[] <nil>",
		`{"protocol":1,"handlers":["tool/t"]}`: "[tool/t] <nil>",
		`{"protocol":2}`:                       "[] the plugin speaks protocol 2, and this host speaks protocol 1",
		`"hi"`:                                 `[] the result of hello must be {"protocol": 1}, with an optional list of "handlers"`,
	} {
		p := connect(t)
		got := make(chan string)
		go func() {
			result, err := p.Greet(t.Context(), Hello{}, patience)
			got <- fmt.Sprint(result.Handlers, err)
		}()
		if hello := p.readLine(); strings.Contains(hello, "null") {
			t.Errorf("the hello has a null: %s", hello)
		}
		p.writeLine(`{"jsonrpc":"2.0","id":1,"result":` + result + "}")
		if got := next(t, got); got != want {
			t.Errorf("%s: got %s, want %s", result, got, want)
		}
	}
}

func TestNoCallOfACrowdIsLostWithABrokenPipe(t *testing.T) {
	p := connect(t)
	p.start(request{})
	p.readLine()
	p.input.Close()
	var crowd []<-chan reply
	for range 32 {
		crowd = append(crowd, p.start(request{}))
	}
	for _, call := range crowd {
		next(t, call).fails(t, ErrGone, "")
	}
}
