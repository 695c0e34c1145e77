package replay

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	// keepFor is how long the only call with a trait holds its place against
	// newer calls. One of n such calls holds it for an nth of that.
	keepFor = 7 * 24 * time.Hour
	// window is how many calls are looked at to find one that can go.
	window = 16
)

// shelf holds the calls of one tool.
type shelf struct {
	tool  string
	calls []*kept
	bytes int
	hand  int // where the next search for a call to drop begins

	vocabulary                     vocabulary
	learnedAt, offeredAt, lastKept time.Time
}

type kept struct {
	call   *Call
	id     uint64
	bytes  int
	traits []*trait
	seenAt time.Time
}

func (s *shelf) add(k *kept) {
	s.calls, s.bytes = append(s.calls, k), s.bytes+k.bytes
	k.hold(1)
}

func (s *shelf) remove(i int) *kept {
	k, last := s.calls[i], len(s.calls)-1
	s.calls[i], s.calls[last] = s.calls[last], nil
	s.calls, s.bytes = s.calls[:last], s.bytes-k.bytes
	k.hold(-1)
	return k
}

func (k *kept) hold(change int) {
	for _, t := range k.traits {
		t.holders += change
	}
}

// relearn forgets all traits but those of the kept calls, so that the mistyped
// values of months do not add up to make an enum look like free text.
func (s *shelf) relearn(scratch *shape, now time.Time) {
	s.vocabulary, s.learnedAt = vocabulary{}, now
	for _, k := range s.calls {
		scratch.read(k.call)
		k.traits = s.vocabulary.traitsOf(scratch, nil)
		k.hold(1)
	}
}

// rarest returns the trait that the sample would miss most.
func rarest(traits []*trait) *trait {
	return slices.MinFunc(traits, func(a, b *trait) int {
		return cmp.Or(cmp.Compare(a.crowd(), b.crowd()), cmp.Compare(a.offered, b.offered))
	})
}

// crowd is the number of holders, or half a call more for a value.
func (t *trait) crowd() float64 {
	if t.void {
		return math.Inf(1)
	} else if t.isValue {
		return float64(t.holders) + 0.5
	}
	return float64(t.holders)
}

// surplus says how well the sample can do without a call.
type surplus struct {
	crowd   float64 // infinite for a call that has had its time
	offered int64   // a trait that is common in traffic will soon be back
	age     time.Duration
	only    bool // no other call has one of its traits
}

func (k *kept) surplus(now time.Time, byBytes bool) surplus {
	t, age := rarest(k.traits), now.Sub(k.seenAt)
	if age > keepFor/time.Duration(t.holders) {
		return surplus{crowd: math.Inf(1), age: age}
	}
	s := surplus{crowd: t.crowd(), offered: t.offered, age: age, only: t.holders == 1}
	if byBytes {
		s.crowd *= float64(k.bytes)
	}
	return s
}

func (a surplus) exceeds(b surplus) bool {
	return cmp.Or(cmp.Compare(a.crowd, b.crowd), cmp.Compare(a.offered, b.offered), cmp.Compare(a.age, b.age)) > 0
}

// leastNeeded returns the index of the call to drop, which may be the last one added.
// It looks at only a few, unless none of those can go without the loss of a trait.
func (s *shelf) leastNeeded(now time.Time, byBytes bool) int {
	choice := len(s.calls) - 1
	most := s.calls[choice].surplus(now, byBytes)
	for looked := 0; looked < len(s.calls) && (looked < window || most.only); looked++ {
		s.hand = (s.hand + 1) % len(s.calls)
		if surplus := s.calls[s.hand].surplus(now, byBytes); surplus.exceeds(most) {
			choice, most = s.hand, surplus
		}
	}
	return choice
}

// ranked is a call with its place in an order.
type ranked struct {
	call *Call
	rank int
}

// ranked gives rank 0 to calls that together have every trait, rank 1 to those that have each again, and so on.
func (s *shelf) ranked() []ranked {
	calls, listed := make([]ranked, 0, len(s.calls)), map[*trait]int{}
	for _, k := range slices.Backward(s.calls) {
		rank := len(s.calls)
		for _, t := range k.traits {
			if !t.void && !k.call.Fatal {
				rank = min(rank, listed[t])
				listed[t]++
			}
		}
		calls = append(calls, ranked{k.call, rank})
	}
	return calls
}
