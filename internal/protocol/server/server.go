// Package server is a Go plugin's end of the connection to its host.
package server

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/plughost/plughost/internal/protocol"
	"github.com/plughost/plughost/internal/protocol/jsonscan"
)

type server struct {
	bind  func(protocol.Hello) (protocol.Binding, error)
	lines *protocol.LineReader // used by one goroutine at a time, the reader
	out   writer
	procs int           // how many handlers can compute at once
	ended chan struct{} // closed at the end of the input

	// Set by the handshake.
	hello    protocol.Hello
	handlers map[string]handler

	mu          sync.Mutex
	config      json.RawMessage
	lastReload  uint64                        // the id of the last accepted on_reload
	oldConfig   json.RawMessage               // what that replaced
	running     map[uint64]context.CancelFunc // the calls that have no reply yet
	waiting     []*call                       // those of them that have not begun
	workerDue   bool                          // a worker was started, and has not yet taken a call
	nextReader  *time.Timer                   // set while nobody reads
	requests    map[uint64]chan protocol.Message
	lastRequest uint64
}

type handler struct {
	run  protocol.Func
	info *protocol.HandlerInfo
}

// Serve speaks the protocol until input ends. bind returns the plugin's handlers,
// by name, which run concurrently. An error of theirs is a plugin_fault, unless
// it is a *protocol.Failure.
func Serve(bind func(protocol.Hello) (protocol.Binding, error), input io.Reader, out io.Writer) {
	s := &server{
		bind:     bind,
		lines:    protocol.NewLineReader(input, func() int { return protocol.MaxStateMessage }),
		out:      writer{to: bufio.NewWriter(out)},
		procs:    runtime.GOMAXPROCS(0),
		ended:    make(chan struct{}),
		running:  map[uint64]context.CancelFunc{},
		requests: map[uint64]chan protocol.Message{},
	}
	s.out.write([]byte("\n")) // ends any line that the program printed before it got here
	s.mu.Lock()
	s.nextReader = time.AfterFunc(0, s.read)
	s.mu.Unlock()
	<-s.ended
}

func (s *server) receive(line []byte) {
	m := protocol.Parse(line)
	switch method := jsonscan.Unquote(m.Method); method {
	case "":
		s.mu.Lock()
		defer s.mu.Unlock()
		if reply := s.requests[m.Number()]; reply != nil {
			reply <- m
		}
	case protocol.MethodHello:
		result, err := s.handshake(m.Params)
		s.out.write(encodeReply(m.ID, result, err))
	case protocol.NoticeCancel:
		s.cancel(m.Params)
	default:
		if m.ID == nil {
			return
		}
		if err := s.accept(method, &m); err != nil {
			s.out.write(encodeReply(m.ID, nil, err))
		}
	}
}

func (s *server) handshake(params []byte) (json.RawMessage, error) {
	if err := json.Unmarshal(params, &s.hello); err != nil {
		return nil, err
	}
	s.config, s.handlers = s.hello.Config, map[string]handler{}
	log := func(line protocol.LogLine) { s.out.write(protocol.EncodeNotice(protocol.NoticeLog, line)) }
	bound, err := s.bind(s.hello)
	if err != nil {
		return nil, protocol.NewFailure(err, protocol.Invalid, "")
	}
	for _, warning := range bound.Warnings {
		log(protocol.LogLine{Level: "warn", Message: warning})
	}
	names := []string{}
	for name, run := range bound.Handlers {
		if name != protocol.AnyTool {
			names = append(names, name)
		}
		s.handlers[name] = handler{run, &protocol.HandlerInfo{
			Plugin: s.hello.Name, Version: s.hello.Version, Event: protocol.EventOf(name), DataDir: s.hello.DataDir, Log: log,
		}}
	}
	return protocol.Encode(protocol.HelloResult{Protocol: protocol.Version, Handlers: names, Tools: bound.Tools}), nil
}

func (s *server) cancel(params []byte) {
	var target protocol.CancelParams
	if json.Unmarshal(params, &target) != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.running[target.ID]; cancel != nil {
		cancel()
	} else if target.ID == s.lastReload {
		s.config = s.oldConfig // the reply came too late for the host
	}
}

func (s *server) accept(method string, m *protocol.Message) error {
	h, ok := s.handlers[method]
	if added, has := s.handlers[protocol.AnyTool]; !ok && has && strings.HasPrefix(method, protocol.ToolPrefix) {
		info := *added.info
		info.Event = protocol.EventOf(method)
		h, ok = handler{added.run, &info}, true
	}
	if !ok {
		return fmt.Errorf("there is no handler %q", method)
	}
	if !m.Valid {
		err := fmt.Errorf("the input of %s is not JSON, or is nested too deeply", h.info.Event)
		return protocol.NewFailure(err, protocol.Invalid, "")
	}
	c := newCall(s, h, m)
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.config, c.isReload = s.config, method == protocol.OnReload; c.isReload {
		c.config = c.input
	}
	s.running[c.number], s.waiting = c.cancel, append(s.waiting, c)
	return nil
}

// runLocked runs a call and replies, with the lock released meanwhile.
func (s *server) runLocked(c *call) {
	s.mu.Unlock()
	defer s.mu.Lock()
	var result json.RawMessage
	err := protocol.ErrGoexit
	defer func() { s.reply(c, result, err) }()
	if c.ctx.Err() != nil {
		err = c.ctx.Err() // it was cancelled while it waited
		return
	}
	result, err = c.run(c.ctx, protocol.Call{Info: c.info, Link: c, Config: &c.config, Remote: true}, c.input)
}

func (s *server) reply(c *call, result json.RawMessage, err error) {
	defer c.cancel()
	s.mu.Lock()
	delete(s.running, c.number)
	if c.isReload && err == nil && c.ctx.Err() == nil {
		s.lastReload, s.oldConfig, s.config = c.number, s.config, c.config
	}
	more := len(s.waiting) > 0
	s.mu.Unlock()
	if line := encodeReply(c.id, result, err); more {
		s.out.writeSoon(line)
	} else {
		s.out.write(line)
	}
}

func encodeReply(id []byte, result json.RawMessage, err error) []byte {
	if err == nil {
		return protocol.EncodeResult(id, result)
	}
	f, ok := err.(*protocol.Failure)
	if !ok {
		f = protocol.NewFailure(err, protocol.PluginFault, "")
	}
	return protocol.EncodeFailure(id, f)
}

func (s *server) request(ctx context.Context, method string, params protocol.PluginParams) (protocol.Message, error) {
	reply := make(chan protocol.Message, 1)
	s.mu.Lock()
	s.lastRequest++
	id := s.lastRequest
	s.requests[id] = reply
	if s.nextReader.Stop() { // the reader is running calls, and the reply must not wait for it
		go s.read()
	}
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.requests, id)
	}()
	s.out.write(protocol.EncodeRequest(id, method, params))
	select {
	case m := <-reply:
		return m, nil
	case <-ctx.Done():
		return protocol.Message{}, ctx.Err()
	}
}
