package fleet

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

// An Edit returns what is to replace a value, and its lifetime. With nil data or an error, nothing is stored.
type Edit func(Value) (data []byte, lifetime time.Duration, _ error)

// Update reads a key's value and stores an edit of it. It begins again if another change has come first.
func Update(ctx context.Context, values Values, key string, edit Edit) error {
	stored, err := values.Get(ctx, key)
	if err != nil {
		return err
	}
	return UpdateFrom(ctx, values, key, stored, edit)
}

// UpdateFrom is [Update] for a value that has been read already.
func UpdateFrom(ctx context.Context, values Values, key string, stored Value, edit Edit) error {
	for {
		data, lifetime, err := edit(stored)
		if data == nil || err != nil {
			return err
		}
		if err := values.Put(ctx, key, stored.Version, data, lifetime); !errors.Is(err, ErrStale) {
			return err
		}
		time.Sleep(rand.N(5 * time.Millisecond)) // so that rivals fall out of step
		if stored, err = values.Get(ctx, key); err != nil {
			return err
		}
	}
}
