package history

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/plughost/plughost/fleet"
)

func said(text any) []json.RawMessage {
	return []json.RawMessage{fmt.Appendf(nil, `{"role":"user","content":"<%v>"}`, text)}
}

func TestTurnsAtOnceOnManyHostsAreAllKept(t *testing.T) {
	var values fleet.Memory
	var hosts sync.WaitGroup
	for host := range 8 {
		hosts.Go(func() {
			for turn := range 10 {
				if _, err := NewShared(&values).Append(t.Context(), "ann", "a", said(10*host+turn)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	hosts.Wait()
	messages, _ := NewShared(&values).Load(t.Context(), "ann", "a")
	kept := map[string]bool{}
	for _, message := range messages {
		kept[string(message)] = true
	}
	if len(messages) != 80 || len(kept) != 80 || !kept[string(said(7)[0])] {
		t.Errorf("%d messages, %d of them different", len(messages), len(kept))
	}
}

func TestAFleetForgetsTheOldestOfAnOwnerWhoHasTooMany(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := NewShared(new(fleet.Memory))
		say := func(owner string, session any) {
			time.Sleep(time.Second)
			if _, err := store.Append(t.Context(), owner, fmt.Sprint(session), said(session)); err != nil {
				t.Fatal(err)
			}
		}
		store.limit.conversations = 10
		say("ann", "hers")
		for i := range trimEvery {
			say("bob", i)
		}
		say("bob", 0)
		say("bob", "last")
		for session, want := range map[[2]string]int{{"ann", "hers"}: 1, {"bob", "0"}: 2, {"bob", "1"}: 0, {"bob", "41"}: 0, {"bob", "42"}: 1, {"ann", "42"}: 0} {
			if messages, _ := store.Load(t.Context(), session[0], session[1]); len(messages) != want {
				t.Errorf("%v has %d messages, not %d", session, len(messages), want)
			}
		}
	})
}

func TestAFleetBoundsTheBytesOfAnOwnersConversations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := NewShared(new(fleet.Memory))
		store.limit.bytes = 1 << 20
		for _, text := range []string{"short", strings.Repeat("x", 430_000)} { // they grow once all have begun
			for session := range 10 {
				time.Sleep(time.Second)
				if _, err := store.Append(t.Context(), "ann", fmt.Sprint(session), said(text)); err != nil {
					t.Fatal(err)
				}
			}
		}
		for session, want := range map[string]int{"0": 0, "7": 0, "8": 2, "9": 2} {
			if messages, _ := store.Load(t.Context(), "ann", session); len(messages) != want {
				t.Errorf("%s has %d messages, not %d", session, len(messages), want)
			}
		}
	})
}
