package registry

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// maxBacklog is how many bytes of notices may wait for one listener.
const maxBacklog = 64 << 20

// mailboxes has a mailbox for each listener that notices are on their way to.
type mailboxes struct {
	mu       sync.Mutex // also guards the mailboxes
	byPlugin map[string]*mailbox
}

type mailbox struct {
	plugin  string
	room    *semaphore.Weighted // in bytes
	notices int
	size    int64
	// backlog is closed once the notices that no caller waits for are delivered.
	// It is nil if there are none.
	backlog chan struct{}
}

// open counts a notice in, and returns the backlog that it must wait for, or nil.
func (m *mailboxes) open(plugin string) (_ *mailbox, ahead <-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	box := m.byPlugin[plugin]
	if box == nil {
		if m.byPlugin == nil {
			m.byPlugin = map[string]*mailbox{}
		}
		box = &mailbox{plugin: plugin, room: semaphore.NewWeighted(maxBacklog)}
		m.byPlugin[plugin] = box
	}
	box.notices++
	return box, box.backlog
}

// crowded reports whether half the room is taken. The rest is kept for notices that are cut short.
func (m *mailboxes) crowded(box *mailbox) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return box.size > maxBacklog/2
}

// reserve waits for room. If ctx ends first, it counts the notice out.
func (m *mailboxes) reserve(ctx context.Context, box *mailbox, size int64) error {
	if !box.room.TryAcquire(size) {
		if err := box.room.Acquire(ctx, size); err != nil {
			m.close(box, 0)
			return err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	box.size += size
	return nil
}

// close counts a notice out.
func (m *mailboxes) close(box *mailbox, size int64) {
	box.room.Release(size)
	m.mu.Lock()
	defer m.mu.Unlock()
	box.size -= size
	if box.notices--; box.notices == 0 {
		delete(m.byPlugin, box.plugin)
	}
}

// leaveBehind adds a notice to the backlog.
func (m *mailboxes) leaveBehind(box *mailbox, delivered <-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	earlier, backlog := box.backlog, make(chan struct{})
	box.backlog = backlog
	go func() {
		if <-delivered; earlier != nil {
			<-earlier
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		if close(backlog); box.backlog == backlog {
			box.backlog = nil
		}
	}()
}
