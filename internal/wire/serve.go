package wire

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
)

// guest is the plugin's end of the connection.
type guest struct {
	program  Program
	hello    Hello
	handlers map[string]*served
	workers  workers

	lines   *lineReader // of one goroutine at a time, the reader
	lookout *lookout
	ended   chan struct{}

	writing sync.Mutex
	output  io.Writer
	replies batcher

	mu      sync.Mutex
	config  json.RawMessage
	undo    reload
	running map[uint64]context.CancelFunc
	asks    map[uint64]chan message
	lastAsk uint64
}

// reload is the last accepted on_reload, and the config that it replaced.
type reload struct {
	id       uint64
	previous json.RawMessage
}

type served struct {
	run  Func
	site *Site
}

// Serve speaks the protocol for a program until input ends.
func Serve(program Program, input io.Reader, output io.Writer) {
	g := &guest{
		program: program,
		lines:   newLineReader(input, func() int { return maxStateMessage }),
		ended:   make(chan struct{}),
		output:  directWriter(output),
		workers: workers{work: make(chan *guestCall)},
		running: map[uint64]context.CancelFunc{},
		asks:    map[uint64]chan message{},
	}
	g.replies.write = func(lines []byte) error { g.send(lines); return nil }
	g.lookout = newLookout(input, g.read)
	g.send([]byte("\n")) // ends any line that the program printed before it got here
	go g.read()
	<-g.ended
}

// read handles the input until it ends, or another goroutine takes over.
//
// To wake a thread for a call costs more than most handlers do. So the reader
// runs a lone call itself, and leaves a lookout for whatever arrives meanwhile.
func (g *guest) read() {
	for line, _ := g.lines.next(); line != nil; line, _ = g.lines.next() {
		switch call := g.receive(line); {
		case call == nil:
		case call.alone && g.lines.Buffered() == 0 && g.lookout != nil:
			if !g.runAsReader(call) {
				return
			}
		default:
			g.workers.run(call)
		}
	}
	close(g.ended)
}

// receive returns the call to run, if line is one.
func (g *guest) receive(line []byte) *guestCall {
	m := parse(line)
	switch method := unquote(m.method); method {
	case "":
		g.mu.Lock()
		defer g.mu.Unlock()
		if waiting := g.asks[m.number()]; waiting != nil {
			waiting <- m
		}
	case methodHello:
		g.greet(&m)
	case noticeCancel:
		g.cancel(m.params)
	default:
		if m.id != nil {
			return g.accept(method, &m)
		}
	}
	return nil
}

func (g *guest) greet(m *message) {
	if err := json.Unmarshal(m.params, &g.hello); err != nil {
		g.reply(m.id, nil, err)
		return
	}
	g.config, g.handlers = g.hello.Config, map[string]*served{}
	log := func(line LogLine) { g.send(encodeNotice(noticeLog, line)) }
	for name, run := range g.program.Handlers(g.hello) {
		site := &Site{Plugin: g.hello.Name, Version: g.hello.Version, Event: eventOf(name), DataDir: g.hello.DataDir, Log: log}
		g.handlers[name] = &served{run, site}
	}
	names := slices.AppendSeq([]string{}, maps.Keys(g.handlers))
	names = slices.DeleteFunc(names, func(name string) bool { return name == AnyTool })
	g.reply(m.id, encode(welcome{Protocol: Protocol, Handlers: names}), nil)
}

func (g *guest) cancel(params []byte) {
	var target cancellation
	if json.Unmarshal(params, &target) != nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if cancel := g.running[target.ID]; cancel != nil {
		cancel()
	} else if target.ID == g.undo.id {
		g.config = g.undo.previous // the reply came too late for the host
	}
}

// find returns the handler of a method, or nil.
func (g *guest) find(method string) *served {
	if handler := g.handlers[method]; handler != nil {
		return handler
	}
	added := g.handlers[AnyTool]
	if added == nil || !strings.HasPrefix(method, ToolPrefix) {
		return nil
	}
	site := *added.site
	site.Event = eventOf(method)
	return &served{added.run, &site}
}

func (g *guest) accept(method string, m *message) *guestCall {
	handler := g.find(method)
	if handler == nil {
		g.reply(m.id, nil, fmt.Errorf("there is no handler %q", method))
		return nil
	}
	if !m.valid {
		g.reply(m.id, nil, Errorf(Invalid, "the input of %s is not JSON, or is nested too deeply", handler.site.Event))
		return nil
	}
	call := newGuestCall(g, *handler, m)
	call.reloading = method == OnReload
	g.mu.Lock()
	call.config, call.alone = g.config, len(g.running) == 0
	g.running[call.number] = call.cancel
	g.mu.Unlock()
	if call.reloading {
		call.config = call.input
	}
	return call
}

// runAsReader reports whether its goroutine is still the reader.
func (g *guest) runAsReader(call *guestCall) (still bool) {
	g.lookout.post()
	defer g.finish(call) // after the recall, or the host's next call would alert the lookout
	call.execute()
	return g.lookout.recall()
}

// finish replies to a call.
func (g *guest) finish(call *guestCall) {
	g.mu.Lock()
	delete(g.running, call.number)
	if call.reloading && call.result.err == nil && call.ctx.Err() == nil {
		g.undo, g.config = reload{call.number, g.config}, call.config
	}
	crowded := len(g.running) > 0
	g.mu.Unlock()
	_ = g.replies.send(encodeResult(call.id, call.result), crowded, func() {})
	call.cancel()
}

func (g *guest) reply(id []byte, value json.RawMessage, err error) {
	g.send(encodeResult(id, reply{value, err}))
}

func encodeResult(id []byte, r reply) []byte {
	if r.err != nil {
		return encodeReply(id, "error", encode(newFailure(r.err, PluginFault)))
	}
	return encodeReply(id, "result", r.value)
}

func (g *guest) send(line []byte) {
	g.writing.Lock()
	defer g.writing.Unlock()
	_, _ = g.output.Write(line) // it fails only if the host is gone, and then the input ends
}

// request sends a request to the host, and waits for the reply.
func (g *guest) request(ctx context.Context, method string, params fromCall) (message, error) {
	waiting := make(chan message, 1)
	g.mu.Lock()
	g.lastAsk++
	id := g.lastAsk
	g.asks[id] = waiting
	g.mu.Unlock()
	defer func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.asks, id)
	}()
	g.send(encodeRequest(id, method, encode(params)))
	select {
	case m := <-waiting:
		return m, nil
	case <-ctx.Done():
		return message{}, ctx.Err()
	}
}
