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
func (b *batcher) send(line []byte, crowded bool) error {
	if !crowded || len(line) > maxShared {
		return b.write(line)
	}
	b.mu.Lock()
	if b.open == nil {
		b.open = &batch{lines: b.spare[:0]}
	}
	mine := b.open
	mine.lines = append(mine.lines, line...)
	b.mu.Unlock()

	runtime.Gosched()

	b.mu.Lock()
	defer b.mu.Unlock()
	if b.open == mine {
		b.open, b.spare, mine.err = nil, mine.lines, b.write(mine.lines)
	}
	return mine.err
}
