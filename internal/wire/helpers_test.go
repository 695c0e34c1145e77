package wire

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/plughost/plughost/internal/protocol"
	"github.com/plughost/plughost/internal/protocol/server"
	"github.com/plughost/plughost/sdk/plugin"
)

// patience bounds every wait for something that should happen at once.
const patience = time.Minute

// task is a Link that records what a plugin does with it.
type task struct {
	ask func(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error)

	mu     sync.Mutex
	values protocol.Values
	chunks []string
}

func (*task) TaskID() string     { return "task-1" }
func (*task) Source() string     { return "test" }
func (*task) CallerName() string { return "" }

func (*task) TraceHeaders(context.Context) map[string]string { return nil }

func (l *task) Context() protocol.Values {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.values)
}

func (l *task) Set(key string, value json.RawMessage) error {
	if !strings.HasPrefix(key, "own.") {
		return Errorf(Invalid, "may not write %s", key)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.values == nil {
		l.values = protocol.Values{}
	}
	l.values[key] = value
	return nil
}

func (l *task) Ask(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	return l.ask(ctx, method, params)
}

func (l *task) Chunk(value json.RawMessage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.chunks = append(l.chunks, string(value))
}

// pair is a Conn and the far ends of its two pipes.
type pair struct {
	*Conn
	t             *testing.T
	input, output *os.File // the plugin's
	lines         *bufio.Reader
	logged        chan string // log notices and stray lines
}

// connect returns a Conn whose plugin the test plays by hand.
func connect(t *testing.T) *pair {
	input, toPlugin := pipe(t)
	fromPlugin, output := pipe(t)
	p := &pair{t: t, input: input, output: output, lines: bufio.NewReader(input), logged: make(chan string, 100)}
	p.Conn = NewConn(toPlugin, Peer{
		Log:   func(line LogLine) { p.logged <- line.Level + ": " + line.Message + string(line.Fields) },
		Stray: func(line []byte) { p.logged <- string(line[:min(len(line), 100)]) },
		Ask: func(context.Context, string, json.RawMessage) (json.RawMessage, error) {
			return json.RawMessage(`"background"`), nil
		},
		Broken: func() { fromPlugin.Close() },
	})
	go func() {
		p.Read(fromPlugin)
		p.Close(errors.New("it hung up"))
	}()
	t.Cleanup(func() {
		toPlugin.Close()
		output.Close()
		<-p.lifetime.Done()
	})
	return p
}

func pipe(t testing.TB) (r, w *os.File) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close(); w.Close() })
	return r, w
}

// serve returns a Conn that has done the handshake with program.
func serve(t *testing.T, program plugin.Plugin) *pair {
	p := connect(t)
	go server.Serve(program.Bind, p.input, p.output)
	hello := Hello{Name: "own", Writes: []string{"own"}, Tools: slices.Collect(maps.Keys(program.Tools))}
	if _, err := p.Greet(t.Context(), hello, patience); err != nil {
		t.Fatal(err)
	}
	return p
}

func serveTool(t *testing.T, f plugin.Func) *pair {
	return serve(t, plugin.Plugin{Tools: map[string]plugin.Func{"t": f}})
}

// request is a call to make. What is left out has a default.
type request struct {
	ctx     context.Context
	handler string
	link    *task
	timeout time.Duration
	in      string
}

func (p *pair) start(r request) <-chan reply {
	if r.ctx == nil {
		r.ctx = p.t.Context()
	}
	if r.handler == "" {
		r.handler = "tool/t"
	}
	if r.link == nil {
		r.link = &task{}
	}
	info := &HandlerInfo{Plugin: "own", Event: protocol.EventOf(r.handler), Timeout: r.timeout}
	done := make(chan reply, 1)
	go func() {
		value, err := p.Handler(r.handler)(r.ctx, Call{Info: info, Link: r.link}, json.RawMessage(r.in))
		done <- reply{value, err}
	}()
	return done
}

func (p *pair) call(r request) reply {
	p.t.Helper()
	return next(p.t, p.start(r))
}

// readLine reads the host's next line.
func (p *pair) readLine() string {
	p.t.Helper()
	_ = p.input.SetReadDeadline(time.Now().Add(patience))
	line, err := p.lines.ReadString('\n')
	if err != nil {
		p.t.Fatal(err)
	}
	return strings.TrimSuffix(line, "\n")
}

func (p *pair) writeLine(line string) {
	p.t.Helper()
	if _, err := io.WriteString(p.output, line+"\n"); err != nil {
		p.t.Fatal(err)
	}
}

func next[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatal("gave up waiting")
		panic("unreachable")
	}
}

func (r reply) is(t *testing.T, want string) {
	t.Helper()
	if r.err != nil || string(r.value) != want {
		t.Fatalf("got %.200s, %v; want %.200s", r.value, r.err, want)
	}
}

func (r reply) fails(t *testing.T, want error, text string) {
	t.Helper()
	if !errors.Is(r.err, want) || !strings.Contains(r.err.Error(), text) {
		t.Fatalf("got %.200s, %v; want %v with %q", r.value, r.err, want, text)
	}
}

func echo(_ context.Context, _ plugin.Call, in json.RawMessage) (json.RawMessage, error) {
	return in, nil
}

// text returns a JSON string of the given size.
func text(size int) string { return `"` + strings.Repeat("x", size-2) + `"` }
