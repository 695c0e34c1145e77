package mcpclient

import (
	"context"
	"errors"
	"io"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/internal/protocol"
	"github.com/plughost/plughost/internal/wire"
)

// lastWithInitialize is the newest revision that begins with initialize.
const lastWithInitialize = "2025-11-25"

// Pipe is a server on the standard input and output of a process. Unlike the
// SDK's own transport, it survives a stray line and an answer that is too large.
type Pipe struct {
	input  io.Writer
	stray  func(line []byte)
	broken func()

	incoming chan jsonrpc.Message
	writing  chan struct{} // held during a write
	life     context.Context
	end      context.CancelFunc
	waiting  sync.Map // jsonrpc.ID -> waiter
	queue    queue
	unread   atomic.Int64 // the size of the line that is being written, or was cut short
}

// waiter is a request that has no response yet.
type waiter struct {
	*exchange
	stopCleanup func() bool
}

// NewPipe returns a Pipe that writes to input. stray gets each line of output
// that is not part of the protocol. broken is called when the Pipe can no longer be
// used, and must end the process.
func NewPipe(input io.Writer, stray func(line []byte), broken func()) *Pipe {
	p := &Pipe{input: input, stray: stray, broken: broken, incoming: make(chan jsonrpc.Message), writing: make(chan struct{}, 1)}
	p.life, p.end = context.WithCancel(context.Background())
	return p
}

// Read handles the process's output until it ends.
func (p *Pipe) Read(output io.Reader) {
	defer p.end()
	protocol.ReadLines(output, wire.MaxMessage, func(line, tail []byte) {
		if tail != nil {
			p.failTooLarge(line, tail)
		} else if message, err := jsonrpc.DecodeMessage(line); err != nil {
			p.stray(line)
		} else {
			select {
			case p.incoming <- message:
			case <-p.life.Done():
			}
		}
	})
}

// Unread returns the size of a message of which the server has taken only a part, or 0.
func (p *Pipe) Unread() int { return int(p.unread.Load()) }

// A response has its id before its result, or after it.
var (
	leadingID  = regexp.MustCompile(`^\s*\{[^{]*"id"\s*:\s*(\d+)`)
	trailingID = regexp.MustCompile(`"id"\s*:\s*(\d+)[^}]*\}\s*$`)
)

// failTooLarge fails the request that an overlong line answers.
func (p *Pipe) failTooLarge(head, tail []byte) {
	match := leadingID.FindSubmatch(head)
	if match == nil {
		match = trailingID.FindSubmatch(tail)
	}
	if match == nil {
		p.stray(head)
		return
	}
	number, _ := strconv.ParseFloat(string(match[1]), 64) // it is all digits
	id, _ := jsonrpc.MakeID(number)
	if x := p.takeWaiter(id); x != nil {
		x.cancel(tooLarge())
	}
}

func (p *Pipe) takeWaiter(id jsonrpc.ID) *exchange {
	found, ok := p.waiting.LoadAndDelete(id)
	if !ok {
		return nil
	}
	w := found.(waiter)
	w.stopCleanup()
	return w.exchange
}

// connect tries initialize first, since there are servers that exit on, or
// ignore, a server/discover. One that refuses it may know only the newer way.
func (p *Pipe) connect(ctx context.Context, c *Client) (*session, error) {
	opened, err := c.sdk.Connect(ctx, p.newConn(c), &mcp.ClientSessionOptions{ProtocolVersion: lastWithInitialize})
	if _, refused := errors.AsType[*jsonrpc.Error](err); refused && p.life.Err() == nil {
		if second, failure := c.sdk.Connect(ctx, p.newConn(c), nil); failure == nil {
			opened, err = second, nil
		}
	}
	if err != nil {
		if p.life.Err() != nil {
			err = InterruptedError{}
		}
		p.end()
		return nil, err
	}
	var watcher sync.WaitGroup
	watcher.Go(func() {
		_ = opened.Wait() // the process's end says more
		p.end()
		p.broken()
	})
	// The session is never renewed: it is the process that gets replaced.
	return &session{ClientSession: opened, lost: context.Background(), markLost: p.end, close: func() {
		p.end()
		_ = opened.Close()
		watcher.Wait()
	}}, nil
}

func (p *Pipe) explain(err error, x *exchange) error {
	switch {
	case p.life.Err() == nil:
		return err
	case x.delivered.Load():
		return InterruptedError{Size: int(x.size.Load())}
	}
	return ErrUnsent
}

// pipeConn is one attempt at a session over a Pipe, in the shape that the SDK wants.
type pipeConn struct {
	pipe   *Pipe
	client *Client
	open   context.Context
	close  context.CancelFunc
}

func (p *Pipe) newConn(client *Client) *pipeConn {
	c := &pipeConn{pipe: p, client: client}
	c.open, c.close = context.WithCancel(p.life)
	return c
}

func (c *pipeConn) Connect(context.Context) (mcp.Connection, error) { return c, nil }
func (c *pipeConn) SessionID() string                               { return "" }
func (c *pipeConn) Close() error                                    { c.close(); return nil }

func (c *pipeConn) Read(context.Context) (jsonrpc.Message, error) {
	for {
		select {
		case <-c.open.Done():
			return nil, io.EOF
		case message := <-c.pipe.incoming:
			if response, ok := message.(*jsonrpc.Response); ok {
				id, _ := response.ID.Raw().(int64)
				c.pipe.queue.answered(id)
				if x := c.pipe.takeWaiter(response.ID); x != nil {
					message = x.keep(response)
				}
			}
			if !c.client.progress.route(message) && !c.client.dropOversized(message) {
				return message, nil
			}
		}
	}
}

// Write waits no longer than ctx lasts, but never leaves half a line behind.
func (c *pipeConn) Write(ctx context.Context, message jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	p, x := c.pipe, exchangeOf(ctx)
	request, isCall := message.(*jsonrpc.Request)
	if isCall = isCall && request.IsCall(); isCall {
		id, _ := request.ID.Raw().(int64)
		x.position.Store(p.queue.sent(id))
	}
	select {
	case p.writing <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	case <-c.open.Done():
		return io.ErrClosedPipe
	}
	if isCall {
		p.waiting.Store(request.ID, waiter{x, context.AfterFunc(ctx, func() { p.waiting.Delete(request.ID) })})
	}
	written := make(chan error, 1)
	go func() {
		defer func() { <-p.writing }()
		// Even a part of a line may be what ends a server, and would end the next.
		x.size.Store(int64(len(data)))
		first := p.unread.CompareAndSwap(0, int64(len(data)))
		n, err := p.input.Write(append(data, '\n'))
		if first && (err == nil || n == 0) {
			p.unread.Store(0)
		}
		if x.delivered.Store(n > 0); err != nil {
			p.end()
			p.broken()
		}
		written <- err
	}()
	select {
	case err := <-written:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
