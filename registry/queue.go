package registry

import "sync"

// A queue does jobs in the background, one at a time and in order. It has a
// goroutine only while there are any. The zero value is ready.
type queue struct {
	worker sync.WaitGroup

	mu   sync.Mutex
	jobs []job // the first is being done
	size int
}

type job struct {
	do   func()
	size int
}

// add queues a job, unless the sizes of all would then be over limit. It never blocks.
func (q *queue) add(do func(), size, limit int) (added bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.size+size > limit {
		return false
	}
	if q.jobs, q.size = append(q.jobs, job{do, size}), q.size+size; len(q.jobs) == 1 {
		q.worker.Go(func() {
			for ; do != nil; do = q.next() {
				do()
			}
		})
	}
	return true
}

// next takes out the job that is done, and returns the one after it, or nil.
func (q *queue) next() func() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.jobs, q.size = q.jobs[1:], q.size-q.jobs[0].size; len(q.jobs) == 0 {
		return nil
	}
	return q.jobs[0].do
}
