package replay_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/plughost/plughost/internal/replay"
)

func call(tool, format string, args ...any) replay.Call {
	return replay.Call{Tool: tool, Args: fmt.Appendf(nil, format, args...)}
}

// order is an ordinary call, with ids, free text, a map and many options.
func order(r *rand.Rand) replay.Call {
	word := func() string { return string([]byte{byte('a' + r.IntN(26)), byte('a' + r.IntN(26))}) }
	return call("tax", `{"id":"%x","note":"%s","region":"%s","a":%t,"b":%t,"c":%t,"d":%t,"stock":{"%s":1},"days":{"%d":1},"lines":[{"amount":1000},{"amount":%d}]}`,
		r.Uint32(), word(), []string{"EU", "US"}[r.IntN(2)], r.IntN(2) == 0, r.IntN(2) == 0, r.IntN(2) == 0, r.IntN(2) == 0, word(), r.Uint32(), 1+r.IntN(999))
}

func count(calls []*replay.Call, text string) (n int) {
	for _, c := range calls {
		n += one(strings.Contains(c.Tool+string(c.Args), text))
	}
	return n
}

func TestAFloodLeavesWhatIsRare(t *testing.T) {
	for _, size := range []int{20, 200} {
		synctest.Test(t, func(t *testing.T) {
			s, r := replay.NewSample(size), rand.New(rand.NewPCG(1, 1))
			flood := func(n int) {
				for range n {
					s.Add(order(r))
					time.Sleep(5 * time.Millisecond)
				}
			}
			flood(300)
			rare := [][2]string{
				{`"amount":1000`, `"amount":1001`}, {`"amount":1000`, `"amount":-5`}, {`"amount":1000`, `"amount":"25000.50"`}, {`"amount":1000`, `"amount":null`},
				{`"region":"EU"`, `"region":"CH"`}, {`"region":"EU",`, `"b":0,`}, {`"id"`, `"coupon":"","id"`},
			}
			for _, edit := range rare {
				c := order(r)
				c.Args = bytes.Replace(bytes.Replace(c.Args, []byte(`"US"`), []byte(`"EU"`), 1), []byte(edit[0]), []byte(edit[1]), 1)
				s.Add(c)
			}
			s.Add(call("rates", `{}`))
			flood(2000)

			calls := s.Calls()
			same(t, len(calls), size)
			same(t, count(calls[:2], "rates"), 1)
			for _, edit := range rare {
				if count(calls[:20], edit[1]) == 0 {
					t.Errorf("the first 20 of %d calls lack %s", size, edit[1])
				}
			}

			time.Sleep(8 * 24 * time.Hour)
			flood(1000)
			for _, c := range s.Calls() {
				if slices.Contains(calls, c) {
					t.Fatalf("after 8 days it still has %s %s", c.Tool, c.Args)
				}
			}
		})
	}
}

func TestWhatIsRareOutlastsTheFirstIDs(t *testing.T) {
	s := replay.NewSample(5)
	s.Add(call("tax", `{"id":"first","amount":5000}`))
	for i := range 500 {
		s.Add(call("tax", `{"id":"x%d","amount":5}`, i))
	}
	same(t, count(s.Calls(), "5000"), 1)
}

func TestASampleIsRecentAndSharedByTools(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := replay.NewSample(100)
		for i := range 1000 {
			s.Add(call("early", `{"id":"x%04d"}`, i))
		}
		for i := range 2000 {
			s.Add(call("late", `{"id":"%c%04d"}`, "yz"[i/1500], i))
			time.Sleep(20 * time.Millisecond)
		}
		same(t, count(s.Calls(), "early"), 50)
		same(t, count(s.Calls(), `"z`), 50)
		s.Resize(10)
		same(t, s.Size(), 10)
		same(t, len(s.Calls()), 10)
		same(t, count(s.Calls(), "early"), 5)
	})
}

func TestACallIsKeptOnceAndAsACopy(t *testing.T) {
	s := replay.NewSample(10)
	c := call("tax", `[1]`)
	c.Context, c.Nested = map[string]json.RawMessage{"k": c.Args}, []replay.Nested{{Result: c.Args}}
	s.Add(c)
	first := s.Calls()[0]
	s.Add(c)
	c.Args[1] = '2'
	same(t, fmt.Sprintf("%s%s%s", first.Args, first.Context["k"], first.Nested[0].Result), "[1][1][1]")
	same(t, slices.Equal(s.Calls(), []*replay.Call{first}), true)

	s.Add(replay.Call{Tool: "tax", Args: first.Args, Fatal: true})
	s.Add(replay.Call{Tool: "tax", Args: first.Args, Caller: "ann"})
	calls := s.Calls()
	same(t, fmt.Sprint(len(calls), calls[0].Fatal, calls[1].Fatal, first.Fatal, s.Seen()), "2 false true false 4")
}

func TestASampleIsBoundedInBytes(t *testing.T) {
	s := replay.NewSample(1000)
	s.Add(replay.Call{Tool: "tax", Nested: []replay.Nested{{Result: make([]byte, 256<<10)}}})
	same(t, fmt.Sprint(len(s.Calls()), s.TooLarge(), s.Seen()), "0 1 1")
	for i := range 100 {
		s.Add(call("tax", `{"small":%d}`, i))
	}
	text := strings.Repeat("x", 250<<10)
	for i := range 100 {
		s.Add(call("tax", `{"large":"%s%d"}`, text, i))
	}
	same(t, count(s.Calls(), "small"), 100)
	same(t, count(s.Calls(), "large"), 65)
}

func TestASampleIsSafeForConcurrentUse(t *testing.T) {
	s := replay.NewSample(20)
	var all sync.WaitGroup
	for seed := range uint64(4) {
		all.Go(func() {
			r := rand.New(rand.NewPCG(seed, 1))
			for i := range 100 {
				s.Add(order(r))
				s.Add(replay.Call{Tool: fmt.Sprint(i % 30)})
				s.Resize(i % 21)
				if calls := s.Calls(); len(calls) > 20 || slices.Contains(calls, nil) {
					t.Errorf("it has %v", calls)
				}
			}
		})
	}
	all.Wait()
}

func BenchmarkAdd(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 1))
	for name, args := range map[string]string{
		"small":        `"amount":120,"region":"EU"`,
		"order":        `"order":` + string(order(r).Args),
		"64KB text":    `"text":"` + strings.Repeat("x", 64<<10) + `"`,
		"64KB records": `"lines":[` + strings.Repeat(`{"sku":"abcdef","amount":120.5},`, 2<<10) + `{}]`,
	} {
		for _, size := range []int{200, 10000} {
			b.Run(fmt.Sprintf("%s/%d", name, size), func(b *testing.B) {
				s, c := replay.NewSample(size), call("tax", `{"id":"0000000000",%s}`, args)
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					for digit := range 10 {
						c.Args[7+digit] = byte('a' + i>>(4*digit)&15)
					}
					s.Add(c)
				}
			})
		}
	}
}
