package pgtest

import (
	"net"
	"net/url"
	"sync"
	"testing"
)

// Proxy is a way to a database that a test can break, for the hosts that use its URL.
type Proxy struct {
	URL string

	mu     sync.Mutex
	cut    bool
	budget int64 // bytes that still pass, or -1 for all
	passed int64
	conns  []net.Conn
}

// NewProxy passes connections on to a database until the test ends.
func NewProxy(t testing.TB, database string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	p := &Proxy{budget: -1}
	var target string
	p.URL = Edit(t, database, func(u *url.URL) { target, u.Host = u.Host, listener.Addr().String() })
	t.Cleanup(func() {
		listener.Close()
		p.Cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client, target)
		}
	}()
	return p
}

// Cut closes all connections, and each new one, as when the server has stopped.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		conn.Close()
	}
	p.cut, p.conns = true, nil
}

// Drop loses all that is sent, even the news that one end has closed.
func (p *Proxy) Drop() { p.DropAfter(0) }

// DropAfter is Drop, once so many more bytes have passed.
func (p *Proxy) DropAfter(bytes int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.budget = bytes
}

// Mend lets new connections through again. One that has lost something stays silent.
func (p *Proxy) Mend() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut, p.budget = false, -1
}

// Passed returns the number of bytes that have passed, both ways.
func (p *Proxy) Passed() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.passed
}

func (p *Proxy) serve(client net.Conn, target string) {
	server, err := net.Dial("tcp", target)
	if err != nil {
		client.Close()
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cut {
		client.Close()
		server.Close()
		return
	}
	p.conns = append(p.conns, client, server)
	go p.pass(server, client)
	go p.pass(client, server)
}

func (p *Proxy) pass(to, from net.Conn) {
	buffer := make([]byte, 32<<10)
	for lost := false; ; {
		n, err := from.Read(buffer)
		if !lost {
			var allowed int
			allowed, lost = p.allow(n)
			to.Write(buffer[:allowed])
		}
		if err != nil {
			if !lost {
				to.Close()
			}
			return
		}
	}
}

func (p *Proxy) allow(n int) (allowed int, dropping bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.budget >= 0 {
		n = int(min(int64(n), p.budget))
		p.budget -= int64(n)
	}
	p.passed += int64(n)
	return n, p.budget == 0
}
