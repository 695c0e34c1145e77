package mcpserver

import (
	"bytes"
	"io"
	"net/http"
	"sync"
	"time"
)

// keepAliveInterval is well under the minute after which proxies end a quiet response.
const keepAliveInterval = 25 * time.Second

// An eventStream is a response of the SDK's transport, which writes each event or comment whole.
// It gives the first event an id, and keeps a quiet stream open.
type eventStream struct {
	http.ResponseWriter
	opened, begun chan struct{} // closed at the first write, and at the first event

	mu        sync.Mutex
	id        string // "" for none
	keepAlive *time.Timer
	closed    bool
}

func newEventStream(w http.ResponseWriter, id string) *eventStream {
	e := &eventStream{ResponseWriter: w, id: id, opened: make(chan struct{}), begun: make(chan struct{})}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.keepAlive = time.AfterFunc(keepAliveInterval, func() {
		if _, err := io.WriteString(e, ":\n\n"); err == nil {
			e.Flush()
		}
	})
	return e
}

func (e *eventStream) Write(p []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return 0, io.ErrClosedPipe
	}
	e.keepAlive.Reset(keepAliveInterval)
	if !isClosed(e.opened) {
		close(e.opened)
	}
	if !isClosed(e.begun) && bytes.HasPrefix(p, []byte("event:")) {
		if close(e.begun); e.id != "" {
			_, _ = io.WriteString(e.ResponseWriter, "id: "+e.id+"\n") // the next write fails too
		}
	}
	return e.ResponseWriter.Write(p)
}

func (e *eventStream) Flush() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.closed {
		_ = http.NewResponseController(e.ResponseWriter).Flush() // not every writer can
	}
}

// close drops all later writes.
func (e *eventStream) close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.closed = true
	e.keepAlive.Stop()
}
