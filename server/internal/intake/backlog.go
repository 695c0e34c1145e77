package intake

import "sync/atomic"

// maxBacklog is more than the lanes let through at once.
const maxBacklog = 8 * large

// A Backlog bounds the input of calls that a lane cannot see: those that outlast
// their request, as when they wait for a confirmation, and those of an upgraded
// connection. The zero value is ready.
type Backlog struct{ bytes atomic.Int64 }

// Add counts a call's input until done, or refuses the call at once.
func (b *Backlog) Add(size int) (done func(), err error) {
	if size <= small {
		return func() {}, nil
	}
	done = func() { b.bytes.Add(-int64(size)) }
	if b.bytes.Add(int64(size)) > maxBacklog {
		done()
		return nil, busy()
	}
	return done, nil
}
