package wire

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/plughost/plughost/internal/protocol"
)

// Peer is what a Conn needs from the code that runs the process. Only Ask may block.
type Peer struct {
	// Log receives the plugin's log notices.
	Log func(LogLine)
	// Stray receives each line that is not part of the protocol.
	Stray func(line []byte)
	// Ask serves the requests that belong to no running call.
	Ask func(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error)
	// Broken says that the plugin's input is closed. The Conn must then be closed.
	Broken func()
}

// Conn is the host's end of the connection to a plugin's process.
type Conn struct {
	peer      Peer
	out       outbox
	sending   sync.Mutex // held by send
	exact     exactProcess
	lastID    atomic.Uint64
	unloading atomic.Uint64   // the id of the on_unload that is awaited, or 0
	lifetime  context.Context // ends with Close
	cancel    context.CancelFunc

	mu    sync.Mutex
	calls map[uint64]*pendingCall // those whose handlers may be running
	queue queue
	asks  int // the plugin's open requests
	// One timer serves every deadline. It is reset only for a call that is due before it fires.
	timer    *time.Timer
	timerDue time.Time // zero while it is not set
}

// pendingCall is a call that was sent and has no reply yet.
type pendingCall struct {
	id     uint64
	method string
	size   int // of the request
	ctx    context.Context
	info   *HandlerInfo
	link   Link
	done   chan struct{} // closed once reply is set
	reply  reply

	// Guarded by Conn.mu.
	timing
	unsent   bool
	stuck    bool          // set before ended is closed
	ended    chan struct{} // made when the caller stops waiting, closed when the handler ends
	asks     map[*context.CancelFunc]struct{}
	received map[errorKind]time.Duration // the errors that its requests got, which it may pass on, and their RetryAfter
	refusal  error                       // why one of its set notices was refused
}

type reply struct {
	value json.RawMessage
	err   error
}

// errorKind is what a plugin must repeat of an error in order to pass it on.
type errorKind struct {
	code   Code
	plugin string
}

// NewConn returns a Conn that writes to the plugin's input, a pipe from
// os.Pipe. The caller runs Read on the plugin's output, and closes both files.
func NewConn(input *os.File, peer Peer) *Conn {
	raw, _ := input.SyscallConn() // fails only for a nil file
	c := &Conn{peer: peer, calls: map[uint64]*pendingCall{}}
	c.out.pipe, c.out.raw, c.out.broken = input, raw, peer.Broken
	c.lifetime, c.cancel = context.WithCancel(context.Background())
	c.timer = time.AfterFunc(time.Hour, c.expire)
	return c
}

// Greet does the handshake. The result's Handlers is nil if the plugin does not list them.
func (c *Conn) Greet(ctx context.Context, hello Hello, timeout time.Duration) (w protocol.HelloResult, _ error) {
	hello.Protocol = protocol.Version
	// A plugin never meets a null.
	if len(hello.Config) == 0 {
		hello.Config = json.RawMessage("{}")
	}
	for _, list := range []*[]string{&hello.Tools, &hello.Events, &hello.Offers, &hello.Writes} {
		if *list == nil {
			*list = []string{}
		}
	}
	call := &pendingCall{id: c.lastID.Add(1), ctx: ctx, info: &HandlerInfo{Event: "the handshake", Timeout: timeout}}
	result, err := c.roundTrip(call, protocol.EncodeRequest(call.id, protocol.MethodHello, hello))
	if err != nil {
		return w, err
	}
	if err := json.Unmarshal(result, &w); err != nil || w.Protocol == 0 {
		return w, fmt.Errorf(`the result of hello must be {"protocol": %d}, with an optional list of "handlers"`, protocol.Version)
	}
	if w.Protocol != protocol.Version {
		return w, fmt.Errorf("the plugin speaks protocol %d, and this host speaks protocol %d", w.Protocol, protocol.Version)
	}
	c.exact.dialect = w.Dialect
	return w, nil
}

// Handler returns the Func that calls the named handler. A null result is nil.
func (c *Conn) Handler(name string) Func {
	return c.exact.wrap(name, func(ctx context.Context, call Call, in json.RawMessage) (json.RawMessage, error) {
		p := &pendingCall{id: c.lastID.Add(1), method: name, ctx: ctx, info: call.Info, link: call.Link}
		if name == OnUnload {
			c.unloading.Store(p.id)
			defer c.unloading.CompareAndSwap(p.id, 0)
		}
		return c.roundTrip(p, protocol.EncodeCall(ctx, p.id, name, call, in))
	})
}

func (c *Conn) roundTrip(p *pendingCall, request []byte) (json.RawMessage, error) {
	if err := p.ctx.Err(); err != nil {
		return nil, err
	}
	if len(request) > MaxMessage+len("\n") && p.method != OnLoad {
		err := tooLarge("the input of " + p.info.Event)
		err.Plugin = p.info.Plugin // so that it counts as no fault: the caller sent it
		return nil, err
	}
	p.size = len(request)
	if err := c.send(p, request); err == ErrGone {
		return nil, err
	} else if err != nil {
		c.notSent(p, err)
	}
	select {
	case <-p.done:
	case <-p.ctx.Done():
		c.mu.Lock()
		c.abandonLocked(p, p.ctx.Err())
		c.mu.Unlock()
	}
	if p.ended != nil && !p.unsent {
		// The caller sends the notice, so that it follows the request and
		// precedes the caller's next call.
		_ = c.out.send(protocol.EncodeNotice(protocol.NoticeCancel, protocol.CancelParams{ID: p.id}))
	}
	return p.reply.value, p.reply.err
}

// send registers p and writes its request, so that both happen in one order.
func (c *Conn) send(p *pendingCall, request []byte) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	if !c.register(p) {
		return ErrGone
	}
	return c.out.send(request)
}

// register makes p a running call, at the end of the queue. It reports false after Close.
func (c *Conn) register(p *pendingCall) bool {
	p.done = make(chan struct{})
	p.start = time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.calls == nil {
		return false
	}
	c.calls[p.id] = p
	c.queue.join(p)
	c.checkByLocked(p.start.Add(p.info.Limit()))
	return true
}

// notSent deals with a failed write. After a broken pipe the call waits for
// Close, so that nobody gets ErrGone before the process's end is known.
func (c *Conn) notSent(p *pendingCall, err error) {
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

func (c *Conn) finishLocked(p *pendingCall, r reply) {
	if c.calls[p.id] != p {
		return
	}
	delete(c.calls, p.id)
	now := time.Now()
	c.queue.advance(p, now)
	if p.ended != nil {
		c.unblockLaterLocked(p, now)
	}
	p.complete(r)
}

// complete tells whoever waits for p that it is over.
func (p *pendingCall) complete(r reply) {
	if p.ended != nil {
		close(p.ended)
		return
	}
	p.reply = r
	close(p.done)
}

// releaseLocked lets p's caller go with err, while its handler may still run.
func (c *Conn) releaseLocked(p *pendingCall, err error) {
	if c.calls[p.id] != p || p.ended != nil {
		return
	}
	p.ended = make(chan struct{})
	p.reply = reply{err: err}
	for cancel := range p.asks {
		(*cancel)()
	}
	close(p.done)
}

// abandonLocked is releaseLocked with an error that lets the caller wait for the handler's end.
func (c *Conn) abandonLocked(p *pendingCall, why error) {
	c.releaseLocked(p, &Abandoned{Err: why, Wait: func() bool { <-p.ended; return !p.stuck }})
}

// Abort makes the running calls return err, and sends each a cancel notice.
// Later calls are served as usual.
func (c *Conn) Abort(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.calls {
		c.releaseLocked(p, err)
	}
}

// Close fails the running calls with a fault that gives cause, and cancels the
// plugin's requests. Later calls return ErrGone.
func (c *Conn) Close(cause error) {
	c.cancel()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.calls {
		if p.unsent {
			p.complete(reply{err: ErrGone})
		} else {
			p.complete(reply{err: Crashed(cause, p.size)})
		}
		p.queued = false
	}
	c.calls, c.queue = nil, queue{}
	c.timer.Stop()
}
