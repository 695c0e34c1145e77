package canary

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/plughost/plughost/inspect"
)

func TestHostsPoolTheirCountsThroughJSON(t *testing.T) {
	one := count(ofOld(90, total, OK).taking(10), ofNew(3, total, Error).by(math.MaxUint64), ofNew(5, hook, OK))
	other := count(ofOld(10, rare, OK).taking(500), ofNew(2, total, Fault).taking(900), ofNew(1, total, OK).taking(1))
	data, err := json.Marshal(one)
	if err != nil {
		t.Fatal(err)
	}
	var sent Counts
	if err := json.Unmarshal(data, &sent); err != nil || !reflect.DeepEqual(sent, one) {
		t.Fatalf("%s came back as %+v, %v", data, sent, err)
	}
	old, new := Merge(sent, Counts{}, other).Figures()
	if want := (inspect.Figures{Calls: 100, P50MS: 11.048, P95MS: 500}); old != want {
		t.Errorf("old: got %+v, want %+v", old, want)
	}
	if want := (inspect.Figures{Calls: 11, Faults: 2, Errors: 3, P50MS: 1.161, P95MS: 1.161}); new != want {
		t.Errorf("new: got %+v, want %+v", new, want)
	}
}

func TestCountsAreACopy(t *testing.T) {
	var tally Tally
	add := func() {
		tally.Add(Run{Handler: total, Duration: time.Second, Cohort: 1})
		tally.Add(Run{Handler: total, Outcome: Error, Cohort: 1})
	}
	add()
	before := tally.Counts()
	var group sync.WaitGroup
	for range 50 {
		group.Go(add)
	}
	group.Wait()
	if want := count(ofOld(1, total, OK).taking(1000).by(1), ofOld(1, total, Error).by(1)); !reflect.DeepEqual(before, want) {
		t.Errorf("the copy changed to %+v", before)
	}
	if old, _ := tally.Counts().Figures(); old.Calls != 102 {
		t.Errorf("counted %d of 102 calls", old.Calls)
	}
}

func TestCountsAreBoundedAndLoseNoCall(t *testing.T) {
	var hosts [2]Tally
	for i := range 1000 {
		hosts[i%2].Add(Run{Handler: fmt.Sprint("tool/", i)})
		hosts[i%2].Add(Run{Handler: fmt.Sprint("hook/", i)})
		hosts[i%2].Add(Run{Handler: total, Outcome: Error, Cohort: uint64(i)})
	}
	sum := Merge(hosts[0].Counts(), hosts[1].Counts())
	if old, _ := sum.Figures(); len(sum.Handlers) > maxHandlers+2 || old.Calls != 3000 || sum.traffic().old != 2000 {
		t.Errorf("%d handlers have %d calls, of which %d are of tools", len(sum.Handlers), old.Calls, sum.traffic().old)
	}
	for _, h := range sum.Handlers {
		if len(h.Old.Erring) > maxCohorts {
			t.Errorf("%s keeps %d cohorts", h.Name, len(h.Old.Erring))
		}
	}
}

func TestPlace(t *testing.T) {
	// Hosts of different releases share a fleet, so the hash must never change.
	if percentile, cohort := Place("session", "digest"); fmt.Sprintf("%.4f %x", percentile, cohort) != "36.6085 2bb4d448be90ecfd" {
		t.Errorf("got %.4f %x", percentile, cohort)
	}
	for name, place := range map[string]func(string) (float64, uint64){
		"sessions":   func(s string) (float64, uint64) { return Place(s, "digest") },
		"digests":    func(s string) (float64, uint64) { return Place("session", s) },
		"no session": func(string) (float64, uint64) { return Place("", "digest") },
	} {
		under, seen := 0, map[uint64]bool{}
		for i := range 4000 {
			percentile, cohort := place(fmt.Sprint(i))
			if seen[cohort] = true; percentile < 25 {
				under++
			}
		}
		if under < 800 || under > 1200 || len(seen) != 4000 {
			t.Errorf("%s: a share of 25 takes %d of 4000, in %d cohorts", name, under, len(seen))
		}
	}
}

func BenchmarkAdd(b *testing.B) {
	var tally Tally
	for b.Loop() {
		tally.Add(Run{Handler: total, Duration: time.Millisecond})
	}
}

func BenchmarkJudge(b *testing.B) {
	s := equal(0.02, 10).simulate(1, 1)
	var tally Tally
	for range 2000 {
		tally.Add(s.call(25))
	}
	for b.Loop() {
		Judge(tally.Counts())
	}
}
