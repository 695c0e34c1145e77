package replay

import (
	"bytes"
	"slices"
	"sync"
)

const maxCallBytes = 256 << 10

// Sample holds recent calls.
type Sample struct {
	mu             sync.Mutex
	size           int
	seen, tooLarge int64
	calls          []*Call
}

func NewSample(size int) *Sample { return &Sample{size: size} }

func (s *Sample) Size() int       { s.mu.Lock(); defer s.mu.Unlock(); return s.size }
func (s *Sample) Seen() int64     { s.mu.Lock(); defer s.mu.Unlock(); return s.seen }
func (s *Sample) TooLarge() int64 { s.mu.Lock(); defer s.mu.Unlock(); return s.tooLarge }
func (s *Sample) Calls() []*Call  { s.mu.Lock(); defer s.mu.Unlock(); return slices.Clone(s.calls) }

func (s *Sample) Resize(size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.size, s.calls = size, s.calls[max(0, len(s.calls)-size):]
}

func (s *Sample) Add(call Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen++
	if call.bytes() > maxCallBytes {
		s.tooLarge++
	} else if !slices.ContainsFunc(s.calls, func(c *Call) bool {
		return c.Tool == call.Tool && c.Caller == call.Caller && bytes.Equal(c.Args, call.Args)
	}) {
		s.calls = append(s.calls, call.clone())
		s.calls = s.calls[max(0, len(s.calls)-s.size):]
	}
}
