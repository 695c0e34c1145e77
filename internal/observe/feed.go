package observe

import (
	"context"
	"iter"
	"sync"
)

// A feed is a bounded history. Adding never waits for a reader: one that falls
// more than the capacity behind misses the entries in between.
type feed[T any] struct {
	capacity int

	mu      sync.Mutex
	ring    []T // grows up to capacity, then wraps
	total   int // entries ever added
	arrival chan struct{}
}

func (f *feed[T]) add(entry T) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.ring) < f.capacity {
		f.ring = append(f.ring, entry)
	} else {
		f.ring[f.total%f.capacity] = entry
	}
	f.total++
	if f.arrival != nil {
		close(f.arrival)
		f.arrival = nil
	}
}

// read yields the kept entries, oldest first. With follow it goes on to yield
// new ones until ctx ends, and then those that came before that moment.
func (f *feed[T]) read(ctx context.Context, follow bool) iter.Seq[T] {
	return func(yield func(T) bool) {
		for next := 0; ; {
			last := !follow || ctx.Err() != nil
			entries, total, arrival := f.since(next)
			for _, entry := range entries {
				if !yield(entry) {
					return
				}
			}
			if last {
				return
			}
			next = total
			select {
			case <-arrival:
			case <-ctx.Done():
			}
		}
	}
}

func (f *feed[T]) since(next int) (entries []T, total int, arrival <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i := max(next, f.total-len(f.ring)); i < f.total; i++ {
		entries = append(entries, f.ring[i%f.capacity])
	}
	if f.arrival == nil {
		f.arrival = make(chan struct{})
	}
	return entries, f.total, f.arrival
}
