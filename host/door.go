package host

import (
	"context"
	"sync/atomic"

	"github.com/plughost/plughost/internal/wire"
)

// door counts the outside calls that are under way, so that Close can let each
// run its whole path before any plugin is unloaded.
type door struct {
	word    atomic.Int64 // the count, and the flag below
	emptied chan struct{}
	closing chan struct{}
}

const doorShut = 1 << 62

func (d *door) enter() error {
	if d.word.Add(1)&doorShut == 0 {
		return nil
	}
	d.leave()
	return d.check()
}

func (d *door) leave() {
	if d.word.Add(-1) == doorShut {
		select {
		case d.emptied <- struct{}{}:
		default:
		}
	}
}

func (d *door) check() error {
	if d.word.Load()&doorShut != 0 {
		return wire.Errorf(Unavailable, "the host is shutting down")
	}
	return nil
}

// shut returns when the last call has left, or ctx ends.
func (d *door) shut(ctx context.Context) {
	inside := d.word.Or(doorShut)
	close(d.closing)
	if inside == 0 {
		return
	}
	select {
	case <-d.emptied:
	case <-ctx.Done():
	}
}
