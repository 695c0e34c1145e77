package wire

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// Peer is what a Conn needs of its owner. Only Ask may block.
type Peer struct {
	// Log receives the plugin's log notices.
	Log func(LogLine)
	// Stray receives each line that is not part of the protocol.
	Stray func(line []byte)
	// Ask serves the requests that belong to no running call.
	Ask func(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error)
	// Broken says that the plugin's input is closed. The owner must then Close the Conn.
	Broken func()
}

// Conn is the host's end of the connection to a plugin's process.
type Conn struct {
	peer      Peer
	out       outbox
	requests  batcher
	exact     exactProcess
	lastID    atomic.Uint64
	unloading atomic.Uint64   // the id of the on_unload that is awaited, or 0
	life      context.Context // ends with Close
	end       context.CancelFunc

	mu    sync.Mutex
	calls map[uint64]*pending // those whose handlers may be running
	queue queue
	asks  int // the plugin's open requests
	// One timer serves every deadline. Most calls end after it is due, and so never touch it.
	alarm   *time.Timer
	alarmAt time.Time // zero while it is not set
}

// pending is a call that was sent and has no reply yet.
type pending struct {
	id      uint64
	method  string
	size    int // of the request
	ctx     context.Context
	site    *Site
	link    Link
	settled chan struct{} // closed once reply is set
	reply   reply

	// Guarded by Conn.mu.
	timing
	unsent  bool
	stuck   bool          // set before ended is closed
	ended   chan struct{} // made when the caller stops waiting, closed when the handler ends
	asks    map[*context.CancelFunc]struct{}
	seen    map[origin]time.Duration // the errors that its requests got, which it may pass on, and their RetryAfter
	refusal error                    // why one of its set notices was refused
}

type origin struct {
	code   Code
	plugin string
}

// NewConn returns a Conn that writes to the plugin's input, a pipe from
// os.Pipe. The caller runs Read on the plugin's output, and closes both files.
func NewConn(input *os.File, peer Peer) *Conn {
	raw, _ := input.SyscallConn() // fails only for a nil file
	c := &Conn{peer: peer, calls: map[uint64]*pending{}}
	c.out.pipe, c.out.raw, c.out.broken = input, raw, peer.Broken
	c.requests.write = c.out.send
	c.life, c.end = context.WithCancel(context.Background())
	c.alarm = time.AfterFunc(time.Hour, c.expire)
	return c
}

// Greet shakes hands, and returns the names of the plugin's handlers, or nil
// if it does not list them.
func (c *Conn) Greet(ctx context.Context, hello Hello, timeout time.Duration) ([]string, error) {
	hello.complete()
	call := &pending{id: c.lastID.Add(1), ctx: ctx, site: &Site{Event: "the handshake", Timeout: timeout}}
	result, err := c.roundTrip(call, encodeRequest(call.id, methodHello, encode(hello)))
	if err != nil {
		return nil, err
	}
	var w welcome
	if err := json.Unmarshal(result, &w); err != nil || w.Protocol == 0 {
		return nil, fmt.Errorf(`the result of hello must be {"protocol": %d}, with an optional list of "handlers"`, Protocol)
	}
	if w.Protocol != Protocol {
		return nil, fmt.Errorf("the plugin speaks protocol %d, and this host speaks protocol %d", w.Protocol, Protocol)
	}
	c.exact.dialect = w.Dialect
	return w.Handlers, nil
}

// Handler returns the Func that calls the named handler. A null result is nil.
func (c *Conn) Handler(name string) Func {
	return c.exact.wrap(name, func(ctx context.Context, call Call, in json.RawMessage) (json.RawMessage, error) {
		p := &pending{id: c.lastID.Add(1), method: name, ctx: ctx, site: call.site, link: call.link}
		if name == OnUnload {
			c.unloading.Store(p.id)
			defer c.unloading.CompareAndSwap(p.id, 0)
		}
		return c.roundTrip(p, encodeCall(p, in))
	})
}

func encodeCall(p *pending, in json.RawMessage) []byte {
	b := beginRequest(len(in)+256, p.id, p.method)
	b = appendString(append(b, `{"task_id":`...), p.link.TaskID())
	b = appendString(append(b, `,"source":`...), p.link.Source())
	if snapshot := p.link.Context(p.site); len(snapshot) > 0 {
		b = appendValue(append(b, `,"context":`...), encode(snapshot))
	}
	if p.site.StateVersion != "" {
		b = appendString(append(b, `,"state_version":`...), p.site.StateVersion)
	}
	return append(appendValue(append(b, `,"input":`...), in), "}}\n"...)
}

func (c *Conn) roundTrip(p *pending, request []byte) (json.RawMessage, error) {
	if err := p.ctx.Err(); err != nil {
		return nil, err
	}
	if len(request) > MaxMessage+len("\n") && p.method != OnLoad {
		err := tooLarge("the input of " + p.site.Event)
		err.Plugin = p.site.Plugin // the caller's doing, so not to be blamed
		return nil, err
	}
	p.size = len(request)
	running := c.enter(p)
	if running == 0 {
		return nil, ErrGone
	}
	if err := c.requests.send(request, running > 1, func() { c.enqueue(p) }); err != nil {
		c.notSent(p, err)
	}
	select {
	case <-p.settled:
	case <-p.ctx.Done():
		c.mu.Lock()
		c.abandonLocked(p, p.ctx.Err())
		c.mu.Unlock()
	}
	if p.ended != nil && !p.unsent {
		// The caller sends the notice, so that it follows the request and
		// precedes the caller's next call.
		_ = c.out.send(encodeNotice(noticeCancel, cancellation{p.id}))
	}
	return p.reply.value, p.reply.err
}

// enter returns how many calls are running with p, or 0 after Close.
func (c *Conn) enter(p *pending) int {
	p.settled = make(chan struct{})
	p.start = time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.calls == nil {
		return 0
	}
	c.calls[p.id] = p
	c.wakeByLocked(p.start.Add(p.site.limit()))
	return len(c.calls)
}

// enqueue runs when p's place in the plugin's input is certain.
func (c *Conn) enqueue(p *pending) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.calls[p.id] == p {
		c.queue.join(p)
	}
}

// notSent deals with a failed write. After a broken pipe the call waits for
// Close, so that whoever gets ErrGone also finds Done closed.
func (c *Conn) notSent(p *pending, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p.unsent = true
	c.queue.drop(p)
	if c.calls == nil && p.ended == nil {
		p.reply = reply{err: ErrGone}
	} else if err == errBacklog {
		c.finishLocked(p, reply{err: Errorf(Unavailable, "%v", err)})
	}
}

// finishLocked records that p's handler has ended.
func (c *Conn) finishLocked(p *pending, r reply) {
	if c.calls[p.id] != p {
		return
	}
	delete(c.calls, p.id)
	now := time.Now()
	c.queue.advance(p, now)
	if p.ended != nil {
		c.passTurnLocked(p, now)
	}
	p.settle(r)
}

// settle tells whoever waits for p that it is over.
func (p *pending) settle(r reply) {
	if p.ended != nil {
		close(p.ended)
		return
	}
	p.reply = r
	close(p.settled)
}

// releaseLocked lets p's caller go with err, while its handler may still run.
func (c *Conn) releaseLocked(p *pending, err func() error) {
	if c.calls[p.id] != p || p.ended != nil {
		return
	}
	p.ended = make(chan struct{})
	p.reply = reply{err: err()}
	for cancel := range p.asks {
		(*cancel)()
	}
	close(p.settled)
}

func (c *Conn) abandonLocked(p *pending, why error) {
	c.releaseLocked(p, func() error {
		return &Abandoned{Err: why, Wait: func() bool { <-p.ended; return !p.stuck }}
	})
}

// Abort makes the running calls return err, and sends each a cancel notice.
// Later calls are served as usual.
func (c *Conn) Abort(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.calls {
		c.releaseLocked(p, func() error { return err })
	}
}

// Done is closed by Close, before any call learns of it.
func (c *Conn) Done() <-chan struct{} { return c.life.Done() }

// Close fails the running calls with a fault that gives cause, and cancels the
// plugin's requests. Later calls return ErrGone.
func (c *Conn) Close(cause error) {
	c.end()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.calls {
		if p.unsent {
			p.settle(reply{err: ErrGone})
		} else {
			p.settle(reply{err: Crashed(cause, p.size)})
		}
		p.queued = false
	}
	c.calls, c.queue = nil, queue{}
	c.alarm.Stop()
}
