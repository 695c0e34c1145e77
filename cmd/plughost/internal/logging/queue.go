package logging

import (
	"bytes"
	"sync"
)

// queueLimit is how many bytes of log may wait for a slow reader.
const queueLimit = 4 << 20

// queue takes lines without ever waiting. When it is full it counts them instead.
type queue struct {
	wake chan struct{}

	mu      sync.Mutex
	lines   [][]byte
	size    int
	dropped int
	closed  bool
}

func newQueue() *queue { return &queue{wake: make(chan struct{}, 1)} }

func (q *queue) Write(line []byte) (int, error) {
	q.mu.Lock()
	if q.size < queueLimit {
		q.lines = append(q.lines, bytes.Clone(line))
		q.size += len(line)
	} else {
		q.dropped++
	}
	q.mu.Unlock()
	q.signal()
	return len(line), nil
}

func (q *queue) close() {
	q.mu.Lock()
	q.closed = true
	q.mu.Unlock()
	q.signal()
}

func (q *queue) signal() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// batches yields the waiting lines, and how many were dropped after them,
// until the queue is closed.
func (q *queue) batches(yield func(lines [][]byte, dropped int) bool) {
	for range q.wake {
		q.mu.Lock()
		lines, dropped, closed := q.lines, q.dropped, q.closed
		q.lines, q.size, q.dropped = nil, 0, 0
		q.mu.Unlock()
		if !yield(lines, dropped) || closed {
			return
		}
	}
}
