package pending

import (
	"bytes"
	"context"
	"net/http"
	"sync"
	"time"
)

// answer serves a forwarded request, and sends the reply. Id is "" if it is not expected.
func (d *Desk) answer(id, ticket string, sealed []byte) {
	defer d.hold()()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	l, err := unseal[letter](id, ticket, sealed)
	var request *http.Request
	if err == nil {
		request, err = http.NewRequestWithContext(ctx, l.Method, l.URL, bytes.NewReader(l.Body))
	}
	if id == "" || err != nil {
		d.send(ctx, ticket, []byte(markUnexpected), nil)
		return
	}
	if l.Header != nil {
		request.Header = l.Header
	}
	w := &replyWriter{read: ctx, header: http.Header{}, ready: make(chan struct{}, 1), room: make(chan struct{}, 1)}
	go func() {
		defer func() {
			if recover() != nil { // as an http.Server would
				cancel()
			}
		}()
		d.serve(w, request, l.From)
		w.end()
	}()
	changed := d.values.Watch(ctx, replyKey(ticket))
	for number := 1; ; number++ {
		select {
		case <-w.ready:
		case <-time.After(heartbeat):
		}
		p := w.take()
		if p.Number = number; !d.send(ctx, ticket, seal(id, ticket, p), changed) || p.Last {
			return
		}
	}
}

// send puts the next part of a reply once the last has been read. It reports false if nobody reads them.
func (d *Desk) send(ctx context.Context, ticket string, data []byte, changed <-chan struct{}) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for ctx.Err() == nil {
		if d.values.Put(ctx, replyKey(ticket), 0, data, 2*patience) == nil {
			return true
		}
		if found, _ := d.values.Get(ctx, replyKey(ticket)); string(found.Data) == markLeft {
			break
		}
		select {
		case <-changed:
		case <-time.After(replyInterval):
		}
	}
	return false
}

// A replyWriter gathers what a handler writes into the next part.
type replyWriter struct {
	read        context.Context // ends when nobody reads the reply
	header      http.Header
	ready, room chan struct{} // get a value when next should be sent, and when it has been taken

	mu   sync.Mutex
	next part
}

func (w *replyWriter) Header() http.Header { return w.header }

func (w *replyWriter) WriteHeader(status int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.next.Status == 0 {
		w.next.Status, w.next.Header = status, w.header.Clone()
	}
}

func (w *replyWriter) Write(body []byte) (written int, _ error) {
	w.WriteHeader(http.StatusOK)
	for w.read.Err() == nil {
		w.mu.Lock()
		fits := min(len(body)-written, maxPart-len(w.next.Body))
		w.next.Body = append(w.next.Body, body[written:written+fits]...)
		w.mu.Unlock()
		if written += fits; written == len(body) {
			break
		}
		w.Flush()
		select {
		case <-w.room:
		case <-w.read.Done():
		}
	}
	return written, w.read.Err()
}

func (w *replyWriter) Flush() {
	w.WriteHeader(http.StatusOK)
	signal(w.ready)
}

func (w *replyWriter) end() {
	w.WriteHeader(http.StatusOK)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.next.Last = true
	signal(w.ready)
}

func (w *replyWriter) take() part {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := w.next
	w.next.Body, w.next.Header = nil, nil
	signal(w.room)
	return p
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
