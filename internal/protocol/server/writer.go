package server

import (
	"io"
	"sync"
)

// maxBuffered is the size up to which a write costs more than a copy.
const maxBuffered = 4 << 10

// writer writes whole lines, in the order in which it is given them.
type writer struct {
	mu       sync.Mutex
	to       io.Writer
	buffered []byte
}

// write returns when line has been written. A write fails only if the host is
// gone, and then the input ends too.
func (w *writer) write(line []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.buffered) > 0 && len(line) <= maxBuffered {
		w.buffered, line = append(w.buffered, line...), nil
	}
	if len(w.buffered) > 0 {
		_, _ = w.to.Write(w.buffered)
		w.buffered = w.buffered[:0]
	}
	if len(line) > 0 {
		_, _ = w.to.Write(line)
	}
}

// writeSoon leaves a short line to another goroutine, so that it can share a
// write with the lines that follow it.
func (w *writer) writeSoon(line []byte) {
	if len(line) > maxBuffered {
		w.write(line)
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.buffered) == 0 {
		go w.write(nil)
	}
	w.buffered = append(w.buffered, line...)
}
