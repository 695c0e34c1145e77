package replay

import (
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxCallBytes bounds a call with its nested answers, and maxSampleBytes all calls together.
	maxCallBytes   = 256 << 10
	maxSampleBytes = 16 << 20

	// Once a sample is full, it takes a call whose traits all have plenty
	// of holders only after a pause. So a flood is hardly ever copied.
	plenty = 8
	pause  = 10 * time.Millisecond

	relearnEvery = 24 * time.Hour
)

// Sample holds recent calls, spread over tools and over kinds of arguments. When it is full, the
// tool with the most calls gives up the one whose traits are best covered by its others.
type Sample struct {
	seed           maphash.Seed
	shapes         sync.Pool
	seen, tooLarge atomic.Int64

	mu      sync.Mutex
	size    int
	bytes   int
	calls   map[uint64]*kept
	shelves []*shelf // none is empty
	traits  []*trait // scratch
}

// NewSample returns a sample of up to size calls.
func NewSample(size int) *Sample {
	s := &Sample{seed: maphash.MakeSeed(), size: max(size, 0), calls: map[uint64]*kept{}}
	s.shapes.New = func() any { return &shape{seed: s.seed} }
	return s
}

// Seen counts the calls that were offered.
func (s *Sample) Seen() int64 { return s.seen.Load() }

// TooLarge counts those that were left out for their size.
func (s *Sample) TooLarge() int64 { return s.tooLarge.Load() }

// Size returns how many calls it may hold.
func (s *Sample) Size() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.size
}

// Resize changes how many calls it may hold, and drops those that it needs least.
func (s *Sample) Resize(size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.size = max(size, 0)
	s.trimLocked(nil, time.Now())
}

// Add offers a call, whose arguments are valid JSON or empty. What is kept of it is a copy.
func (s *Sample) Add(call Call) {
	s.seen.Add(1)
	size := call.bytes()
	if size > maxCallBytes {
		s.tooLarge.Add(1)
		return
	}
	id := mix(mix(maphash.String(s.seed, call.Tool), maphash.String(s.seed, call.Caller)), maphash.Bytes(s.seed, call.Args))
	shape := s.shapes.Get().(*shape)
	defer s.shapes.Put(shape)
	shape.read(&call)

	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	shelf := s.shelfLocked(call.Tool, now)
	s.traits = shelf.vocabulary.traitsOf(shape, s.traits[:0])
	if twin := s.calls[id]; twin == nil {
		full := len(s.calls) >= s.size || s.bytes+size > maxSampleBytes
		if full && now.Sub(shelf.lastKept) < pause && rarest(s.traits).holders >= plenty && s.hasItsShareLocked(shelf) {
			return
		}
	} else if twin.call.Fatal == call.Fatal && twin.call.Entangled == call.Entangled {
		twin.seenAt = now
		return
	} else {
		s.dropLocked(shelf, slices.Index(shelf.calls, twin)) // how it ended last is what counts
	}

	const pointerSize = 8
	k := &kept{id: id, bytes: size + pointerSize*len(s.traits), traits: slices.Clone(s.traits), seenAt: now}
	shelf.add(k)
	s.calls[id], s.bytes, shelf.lastKept = k, s.bytes+k.bytes, now
	if s.trimLocked(shelf, now); s.calls[id] == k {
		k.call = call.clone()
	}
}

func (s *Sample) shelfLocked(tool string, now time.Time) *shelf {
	i := slices.IndexFunc(s.shelves, func(shelf *shelf) bool { return shelf.tool == tool })
	if i < 0 {
		i, s.shelves = len(s.shelves), append(s.shelves, &shelf{tool: strings.Clone(tool), learnedAt: now})
	}
	shelf := s.shelves[i]
	if shelf.offeredAt = now; now.Sub(shelf.learnedAt) > relearnEvery {
		shelf.relearn(&shape{seed: s.seed}, now)
	}
	return shelf
}

func (s *Sample) hasItsShareLocked(shelf *shelf) bool {
	return len(shelf.calls) >= s.size/len(s.shelves) || shelf.bytes >= maxSampleBytes/len(s.shelves)-maxCallBytes
}

// trimLocked drops calls until the sample is within its limits.
func (s *Sample) trimLocked(grown *shelf, now time.Time) {
	for len(s.calls) > s.size || s.bytes > maxSampleBytes {
		byBytes := len(s.calls) <= s.size
		shelf := s.fullestLocked(grown, now, byBytes)
		if s.dropLocked(shelf, shelf.leastNeeded(now, byBytes)); len(shelf.calls) == 0 {
			i := slices.Index(s.shelves, shelf)
			s.shelves = slices.Delete(s.shelves, i, i+1)
		}
	}
}

// fullestLocked returns the shelf that is to give up a call: that of a tool
// which has long not been called, or else the one that holds the most.
func (s *Sample) fullestLocked(grown *shelf, now time.Time, byBytes bool) (fullest *shelf) {
	most := 0
	for _, shelf := range s.shelves {
		held := len(shelf.calls)
		if now.Sub(shelf.offeredAt) > keepFor {
			return shelf
		} else if byBytes {
			held = shelf.bytes
		}
		if held > most || held == most && shelf == grown && held > 1 {
			fullest, most = shelf, held
		}
	}
	return fullest
}

func (s *Sample) dropLocked(shelf *shelf, i int) {
	k := shelf.remove(i)
	delete(s.calls, k.id)
	s.bytes -= k.bytes
}

// Calls returns the calls in an order whose every beginning is spread over tools and
// traits. They must not be changed. A call has the same pointer as long as it is kept.
func (s *Sample) Calls() []*Call {
	s.mu.Lock()
	count, tools := len(s.calls), make([][]ranked, len(s.shelves))
	for i, shelf := range s.shelves {
		tools[i] = shelf.ranked()
	}
	s.mu.Unlock()

	for _, tool := range tools {
		slices.SortStableFunc(tool, func(a, b ranked) int { return a.rank - b.rank })
	}
	calls := make([]*Call, 0, count)
	for turn := 0; len(tools) > 0; turn++ {
		for _, tool := range tools {
			calls = append(calls, tool[turn].call)
		}
		tools = slices.DeleteFunc(tools, func(tool []ranked) bool { return len(tool) == turn+1 })
	}
	return calls
}
