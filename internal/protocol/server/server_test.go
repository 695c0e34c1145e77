package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/plughost/plughost/internal/protocol"
)

// serveBurst gives a server the handshake and n calls of f at once, followed by
// more, and returns the replies to the calls in the order of writing.
func serveBurst(t *testing.T, n int, more string, f protocol.Func) (replies []protocol.Message) {
	burst := `{"jsonrpc":"2.0","id":"hello","method":"hello","params":{}}` + "\n"
	for id := 1; id <= n; id++ {
		burst += fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tool/t","params":{"input":%[1]d}}`+"\n", id)
	}
	open, hangUp := io.Pipe()
	defer hangUp.Close()
	fromPlugin, out := io.Pipe()
	defer time.AfterFunc(time.Minute, func() { out.Close() }).Stop()
	handlers := func(protocol.Hello) (protocol.Binding, error) {
		return protocol.Binding{Handlers: map[string]protocol.Func{"tool/t": f}}, nil
	}
	go Serve(handlers, io.MultiReader(strings.NewReader(burst+more), open), out)

	lines := protocol.NewLineReader(fromPlugin, func() int { return protocol.MaxMessage })
	for len(replies) < n {
		line, _ := lines.Next()
		if line == nil {
			t.Fatalf("only %d of %d calls got a reply", len(replies), n)
		}
		if m := protocol.Parse(line); m.Number() != 0 {
			replies = append(replies, m)
		}
	}
	return replies
}

func TestBusyHandlersDoNotAllBeginAtOnce(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const calls = 200
	var active atomic.Int32
	replies := serveBurst(t, calls, "", func(context.Context, protocol.Call, json.RawMessage) (json.RawMessage, error) {
		defer active.Add(-1)
		n := active.Add(1)
		for range 3 {
			runtime.Gosched() // as if its time slice were over
		}
		return json.Marshal(n)
	})
	for _, m := range replies {
		if n, _ := strconv.Atoi(string(m.Result)); n == 0 || n > calls/10 {
			t.Fatalf("%s handlers ran at once", m.Result)
		}
	}
}

func TestACallThatIsCancelledWhileItWaitsDoesNotRun(t *testing.T) {
	cancel := `{"jsonrpc":"2.0","method":"cancel","params":{"id":2}}` + "\n"
	replies := serveBurst(t, 3, cancel, func(_ context.Context, _ protocol.Call, in json.RawMessage) (json.RawMessage, error) {
		return in, nil
	})
	for _, m := range replies {
		if ran := m.Result != nil; ran == (m.Number() == 2) {
			t.Errorf("call %s gave %s%s", m.ID, m.Result, m.Failure)
		}
	}
}

// The first call returns while the second waits, so its reply is buffered.
func TestAReplyDoesNotWaitForALaterCall(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	blocked := `{"jsonrpc":"2.0","id":2,"method":"tool/t","params":{"input":2}}` + "\n"
	replies := serveBurst(t, 1, blocked, func(_ context.Context, _ protocol.Call, in json.RawMessage) (json.RawMessage, error) {
		if string(in) == "2" {
			<-release
		}
		return in, nil
	})
	if string(replies[0].Result) != "1" {
		t.Errorf("got %s", replies[0].Result)
	}
}
