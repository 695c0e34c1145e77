package spent

import (
	"encoding/json"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/plughost/plughost/fleet"
)

func TestTheLatestAreKeptUntilTheyExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stored := map[string]fleet.Value{}
		for i := range maxKept {
			data, _ := json.Marshal(tombstone{time.Now().Add(time.Duration(i) - time.Hour), time.Now().Add(time.Hour)})
			stored[fmt.Sprint(prefix, "ticket/", i)] = fleet.Value{Data: data, Version: 1}
		}
		l := &List{known: map[string]tombstone{
			"ticket/brief":    {time.Now(), time.Now().Add(time.Second)},
			"approval/oldest": {time.Now().Add(-2 * time.Hour), time.Now().Add(time.Hour)},
		}}
		if known, surplus := l.takeIn(stored); len(known) != maxKept+1 || fmt.Sprint(surplus) != "[ticket/0]" || !l.Has("ticket/brief") {
			t.Errorf("%d are kept, and %v dropped", len(known), surplus)
		}
		time.Sleep(time.Second)
		if l.takeIn(nil); l.Has("ticket/brief") {
			t.Error("it is kept after it has expired")
		}
	})
}
