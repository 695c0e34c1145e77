package logging

import (
	"bytes"
	"sync"
)

// queueLimit is how many bytes of log may wait for a slow reader.
const queueLimit = 4 << 20

// queue takes lines without ever waiting. When it is full it counts them instead.
type queue struct {
	wake chan struct{} // has a value when there may be something to take

	mu      sync.Mutex
	lines   [][]byte
	size    int
	dropped int
}

func (q *queue) Write(line []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.size < queueLimit {
		q.lines = append(q.lines, bytes.Clone(line))
		q.size += len(line)
	} else {
		q.dropped++
	}
	select {
	case q.wake <- struct{}{}:
	default:
	}
	return len(line), nil
}

// take returns the waiting lines, and how many were dropped after them.
func (q *queue) take() (lines [][]byte, dropped int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	lines, dropped = q.lines, q.dropped
	q.lines, q.size, q.dropped = nil, 0, 0
	return lines, dropped
}
