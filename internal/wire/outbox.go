package wire

import (
	"bytes"
	"errors"
	"os"
	"sync"
	"syscall"
)

// maxBacklog bounds what is held for a plugin that does not read.
const maxBacklog = 16 * MaxMessage

var errBacklog = errors.New("the plugin is not reading its input")

// outbox writes to a non-blocking pipe without ever making a sender wait. What
// the pipe takes is written at once, and one goroutine writes the rest.
type outbox struct {
	pipe   *os.File
	raw    syscall.RawConn
	broken func() // called when a write fails

	mu      sync.Mutex
	backlog [][]byte
	size    int // of the backlog and the write under way; writeBacklog runs while it is not 0
}

// send does not keep line. After an error, none of it was sent.
func (o *outbox) send(line []byte) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.size == 0 {
		n, err := o.tryWrite(line)
		if err != nil {
			o.broken()
			return err
		}
		if line = line[n:]; len(line) == 0 {
			return nil
		}
		go o.writeBacklog()
	} else if o.size+len(line) > maxBacklog {
		return errBacklog
	}
	o.backlog = append(o.backlog, bytes.Clone(line))
	o.size += len(line)
	return nil
}

// tryWrite writes as much as the pipe has room for, which no method of File does.
// So a sender learns at once that the pipe is broken, and its call may go elsewhere.
// With every write left to the goroutine, 32 callers take up to a fifth more processor time.
func (o *outbox) tryWrite(line []byte) (n int, err error) {
	closed := o.raw.Write(func(fd uintptr) bool {
		n, err = syscall.Write(int(fd), line)
		return true // where File.Write would wait for room
	})
	if err == syscall.EAGAIN || err == syscall.EINTR {
		return 0, nil
	}
	return n, errors.Join(closed, err)
}

func (o *outbox) writeBacklog() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.backlog) > 0 {
		line := o.backlog[0]
		o.backlog[0], o.backlog = nil, o.backlog[1:]
		o.mu.Unlock()
		_, err := o.pipe.Write(line)
		o.mu.Lock()
		if o.size -= len(line); err != nil {
			o.backlog, o.size = nil, 0
			o.broken()
		}
	}
}
