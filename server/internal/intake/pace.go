package intake

import (
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/plughost/plughost/internal/wire"
)

// The slowest that a client may send a body or read an answer, since others may wait for its room.
const (
	grace          = 10 * time.Second
	bytesPerSecond = 128 << 10
)

func timeFor(bytes int) time.Duration {
	return grace + time.Duration(bytes)*time.Second/bytesPerSecond
}

// A pacedReader fails once its sender falls behind, or falls silent.
type pacedReader struct {
	body       io.Reader
	connection *http.ResponseController
	began      time.Time
	received   int
}

// restarted does not hold a wait for room against the sender.
func (r *pacedReader) restarted() *pacedReader {
	r.began, r.received = time.Now(), 0
	return r
}

func (r *pacedReader) Read(p []byte) (int, error) {
	left := min(timeFor(r.received)-time.Since(r.began), grace)
	_ = r.connection.SetReadDeadline(time.Now().Add(left)) // not every writer has deadlines
	n, err := r.body.Read(p)
	if r.received += n; err == io.EOF {
		_ = r.connection.SetReadDeadline(time.Time{})
	}
	return n, err
}

// fill appends to body until its end, or until it is longer than limit. The
// length is that of the whole body, or -1.
func (r *pacedReader) fill(body []byte, length int64, limit int) ([]byte, error) {
	for len(body) <= limit {
		if len(body) == cap(body) {
			size := 2*len(body) + 512
			if int(length) >= len(body) {
				size = int(length) + 1 // one byte more, to find the end
			}
			body = append(make([]byte, 0, min(size, limit+1)), body...)
		}
		n, err := r.Read(body[len(body):cap(body)])
		switch body = body[:len(body)+n]; {
		case err == io.EOF:
			return body, nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			return nil, wire.Errorf(wire.Invalid, "the body came too slowly; send at least %d KB a second, with no pause of %s", bytesPerSecond>>10, grace)
		case err != nil:
			return nil, wire.Errorf(wire.Invalid, "reading the body: %v", err)
		}
	}
	return body, nil
}

// A pacedWriter gives up on a client that does not read, if that keeps much memory in use.
type pacedWriter struct {
	http.ResponseWriter
	heavy bool // the request holds room, or its answer is large
}

func (w *pacedWriter) Write(p []byte) (int, error) {
	if w.heavy = w.heavy || len(p) > medium; w.heavy {
		defer w.limit(len(p))()
	}
	return w.ResponseWriter.Write(p)
}

func (w *pacedWriter) FlushError() error {
	if w.heavy {
		defer w.limit(0)()
	}
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *pacedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *pacedWriter) limit(bytes int) (lift func()) {
	connection := http.NewResponseController(w.ResponseWriter)
	_ = connection.SetWriteDeadline(time.Now().Add(timeFor(bytes))) // not every writer has deadlines
	return func() { _ = connection.SetWriteDeadline(time.Time{}) }
}
