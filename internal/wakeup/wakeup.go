// Package wakeup has the two halves of a background loop's rest.
package wakeup

import (
	"context"
	"time"
)

// Signal wakes whoever waits, or will next wait, on a channel with room for one. It never blocks.
func Signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Sleep reports false if ctx ends first.
func Sleep(ctx context.Context, length time.Duration) bool {
	return Await(ctx, nil, length)
}

// Await is a Sleep that a signal cuts short.
func Await(ctx context.Context, c <-chan struct{}, atMost time.Duration) bool {
	select {
	case <-c:
	case <-time.After(atMost):
	case <-ctx.Done():
		return false
	}
	return true
}
