package fleet

import (
	"context"
	"time"
)

// Values are small things that every host of a fleet must see, such as a sign-in or a
// conversation. To all methods, a value that has expired is gone. The store's clock
// decides that. It must be safe for concurrent use, and fail quickly in an outage.
type Values interface {
	// Get returns the zero Value if there is none.
	Get(ctx context.Context, key string) (Value, error)
	// List returns the values whose keys begin with prefix, by key.
	List(ctx context.Context, prefix string) (map[string]Value, error)
	// Put stores data for a lifetime, which is endless if 0. It fails with [ErrStale] unless
	// the key's value has that version. The version of no value is 0.
	Put(ctx context.Context, key string, version int64, data []byte, lifetime time.Duration) error
	// Delete fails with [ErrStale] unless the key has a value of that version.
	Delete(ctx context.Context, key string, version int64) error
	// Watch returns a channel that gets a value when one below prefix may have been put or
	// deleted, until ctx ends. It is only a wake-up, so whoever waits must also look from time to time.
	Watch(ctx context.Context, prefix string) <-chan struct{}
}

// A Value is what a key holds.
type Value struct {
	Data []byte
	// Version is new with each Put. A key never has the same one twice.
	Version int64
}
