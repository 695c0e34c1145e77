package server

import (
	"runtime"
	"time"
)

// maxUnread is how long the input may go unread while its reader runs calls.
const maxUnread = time.Millisecond

// read handles the input until it ends, or another goroutine is the reader.
//
// When calls reach an idle plugin the reader runs them itself, and a timer starts
// a new reader if that takes long. Whoever stops that timer is the reader. With a
// goroutine for each call, a small hook takes 50 to 100% more processor time.
func (s *server) read() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.receiveLocked() {
		if s.begunLocked() > 0 || s.workerDue {
			s.addWorkerLocked()
		} else if len(s.waiting) > 0 {
			s.nextReader.Reset(maxUnread)
			s.workLocked()
			if !s.nextReader.Stop() {
				return
			}
		}
	}
	close(s.ended)
}

// receiveLocked waits for a line, and handles it and those that came with it.
// It reports false at the end of the input.
func (s *server) receiveLocked() bool {
	s.mu.Unlock()
	defer s.mu.Lock()
	for {
		line, _ := s.lines.Next()
		if line == nil {
			return false
		}
		if s.receive(line); !s.lines.HasLine() {
			return true
		}
	}
}

// workLocked runs the waiting calls, oldest first, until none is left or each
// processor has another. A worker is always on its way for the rest, so a
// handler that blocks holds up none.
func (s *server) workLocked() {
	for len(s.waiting) > 0 {
		call := s.waiting[0]
		s.waiting[0], s.waiting = nil, s.waiting[1:]
		s.addWorkerLocked()
		if s.runLocked(call); s.begunLocked() >= s.procs {
			return
		}
	}
}

// begunLocked counts the calls whose handlers are running.
func (s *server) begunLocked() int { return len(s.running) - len(s.waiting) }

// addWorkerLocked starts a worker for the waiting calls. Workers start one at a
// time, each after the busy handlers have had a turn. Without that yield nearly
// all of a burst begin at once and share the processors, so none answers in time.
func (s *server) addWorkerLocked() {
	if s.workerDue || len(s.waiting) == 0 {
		return
	}
	s.workerDue = true
	go func() {
		runtime.Gosched()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.workerDue = false
		s.workLocked()
	}()
}
