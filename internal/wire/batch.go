package wire

import (
	"runtime"
	"sync"
)

// maxShared is the size up to which a write costs more than a copy.
const maxShared = 4 << 10

// batcher lets the lines of goroutines that run at the same time share a write.
type batcher struct {
	write func(lines []byte) error // must not keep lines

	mu    sync.Mutex
	open  *batch
	spare []byte // the buffer of the last batch
}

type batch struct {
	lines []byte
	err   error
}

// send returns when line has been written. In a crowd it first yields to the
// goroutines that are ready to run, but it waits for none that is blocked.
// Lines are written in the order in which their placed functions are called.
func (b *batcher) send(line []byte, crowded bool, placed func()) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	placed()
	if !crowded || len(line) > maxShared {
		b.flushLocked()
		return b.write(line)
	}
	if b.open == nil {
		b.open = &batch{lines: b.spare[:0]}
	}
	mine := b.open
	mine.lines = append(mine.lines, line...)

	b.mu.Unlock()
	runtime.Gosched()
	b.mu.Lock()

	if b.open == mine {
		b.flushLocked()
	}
	return mine.err
}

func (b *batcher) flushLocked() {
	if open := b.open; open != nil {
		b.open, b.spare, open.err = nil, open.lines, b.write(open.lines)
	}
}
