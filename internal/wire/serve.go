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
	"sync/atomic"
)

// maxIdleWorkers is how many goroutines stay for later calls. Their stacks
// have grown already, which spares each call the copying.
const maxIdleWorkers = 64

// guest is the plugin's end of the connection.
type guest struct {
	program  Program
	hello    Hello
	handlers map[string]*served
	work     chan *guestCall
	idle     atomic.Int32

	writing sync.Mutex
	output  io.Writer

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
		output:  output,
		work:    make(chan *guestCall),
		running: map[uint64]context.CancelFunc{},
		asks:    map[uint64]chan message{},
	}
	defer close(g.work)
	g.send([]byte("\n")) // ends any line that the program printed before it got here
	ReadLines(input, MaxMessage, func(line, _ []byte) { g.receive(line) })
}

func (g *guest) receive(line []byte) {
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
			g.dispatch(method, &m)
		}
	}
}

func (g *guest) greet(m *message) {
	if err := json.Unmarshal(m.params, &g.hello); err != nil {
		g.reply(m.id, nil, err)
		return
	}
	g.config, g.handlers = g.hello.Config, map[string]*served{}
	log := func(line LogLine) { g.send(encodeNotice(noticeLog, line)) }
	for name, run := range g.program.Handlers(g.hello.Tools, g.hello.Events, g.hello.Offers) {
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

func (g *guest) dispatch(method string, m *message) {
	handler := g.find(method)
	if handler == nil {
		g.reply(m.id, nil, fmt.Errorf("there is no handler %q", method))
		return
	}
	if !m.valid {
		g.reply(m.id, nil, Errorf(Invalid, "the input of %s is not JSON, or is nested too deeply", handler.site.Event))
		return
	}
	call := newGuestCall(g, *handler, m)
	call.reloading = method == OnReload
	g.mu.Lock()
	call.config = g.config
	g.running[call.number] = call.cancel
	g.mu.Unlock()
	if call.reloading {
		call.config = call.input
	}
	select {
	case g.work <- call:
	default:
		go g.labour(call)
	}
}

func (g *guest) labour(call *guestCall) {
	for call != nil {
		g.run(call)
		if g.idle.Add(1) > maxIdleWorkers {
			call = nil
		} else {
			call = <-g.work
		}
		g.idle.Add(-1)
	}
}

func (g *guest) run(call *guestCall) {
	r := reply{err: errGoexit}
	defer func() {
		g.mu.Lock()
		delete(g.running, call.number)
		if call.reloading && r.err == nil && call.ctx.Err() == nil {
			g.undo, g.config = reload{call.number, g.config}, call.config
		}
		g.mu.Unlock()
		g.reply(call.id, r.value, r.err)
		call.cancel()
	}()
	c := Call{site: call.site, link: call, config: call.config, bounded: true}
	r.value, r.err = recovering(call.ctx, call.run, c, call.input)
}

func (g *guest) reply(id []byte, value json.RawMessage, err error) {
	if err != nil {
		g.send(encodeReply(id, "error", encode(newFailure(err, PluginFault))))
	} else {
		g.send(encodeReply(id, "result", value))
	}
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
