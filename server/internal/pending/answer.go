package pending

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/plughost/plughost/internal/wakeup"
)

// answer serves a forwarded request, and sends the reply. Id is "" if it is not expected.
// The request is cancelled only if its client is known to have left: it may be a call that was confirmed, and is half done.
func (d *Desk) answer(id, ticket string, sealed []byte) {
	defer d.hold()()
	sending, stopSending := context.WithCancel(context.Background())
	defer stopSending()
	l, err := unseal[letter](id, ticket, sealed)
	var request *http.Request
	if err == nil {
		request, err = http.NewRequest(l.Method, l.URL, bytes.NewReader(l.Body))
	}
	if id == "" || err != nil {
		_ = d.send(sending, ticket, []byte(markUnexpected), nil) // or else the sender runs out of patience
		return
	}
	if l.Header != nil {
		request.Header = l.Header
	}
	serving, cancel := context.WithCancel(context.Background())
	w := &replyWriter{sending: sending, header: http.Header{}, ready: make(chan struct{}, 1), room: make(chan struct{}, 1)}
	go func() {
		defer cancel()
		defer func() {
			if recover() != nil { // as an http.Server would
				stopSending()
			}
		}()
		d.serve(w, request.WithContext(serving), l.From)
		w.end()
	}()
	if errors.Is(d.sendAll(sending, id, ticket, w), errLeft) {
		cancel()
	}
}

var errLeft = errors.New("the client has left")

func (d *Desk) sendAll(ctx context.Context, id, ticket string, w *replyWriter) error {
	changed := d.values.Watch(ctx, replyKey(ticket))
	for number := 1; ; number++ {
		select {
		case <-w.ready:
		case <-time.After(heartbeat):
		}
		p := w.take()
		p.Number = number
		if err := d.send(ctx, ticket, seal(id, ticket, p), changed); err != nil || p.Last {
			return err
		}
	}
}

// send puts the next part of a reply once the last has been read.
func (d *Desk) send(ctx context.Context, ticket string, data []byte, changed <-chan struct{}) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for ctx.Err() == nil {
		if d.values.Put(ctx, replyKey(ticket), 0, data, 2*patience) == nil {
			return nil
		}
		if found, _ := d.values.Get(ctx, replyKey(ticket)); string(found.Data) == markLeft {
			return errLeft
		}
		select {
		case <-changed:
		case <-time.After(replyInterval):
		}
	}
	return ctx.Err()
}

// A replyWriter gathers what a handler writes into the next part.
type replyWriter struct {
	sending     context.Context // once it has ended, what is written is dropped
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

func (w *replyWriter) Write(body []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	for written := 0; w.sending.Err() == nil; {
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
		case <-w.sending.Done():
		}
	}
	return len(body), nil
}

func (w *replyWriter) Flush() {
	w.WriteHeader(http.StatusOK)
	wakeup.Signal(w.ready)
}

func (w *replyWriter) end() {
	w.WriteHeader(http.StatusOK)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.next.Last = true
	wakeup.Signal(w.ready)
}

func (w *replyWriter) take() part {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := w.next
	w.next.Body, w.next.Header = nil, nil
	wakeup.Signal(w.room)
	return p
}
