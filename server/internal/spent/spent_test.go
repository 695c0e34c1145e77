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
			stored[fmt.Sprint(prefix, i)] = fleet.Value{Data: data, Version: 1}
		}
		l := &List{known: map[string]tombstone{"brief": {time.Now(), time.Now().Add(time.Second)}}}
		if known, surplus := l.takeIn(stored); len(known) != maxKept || fmt.Sprint(surplus) != "[0]" || !l.Has("brief") {
			t.Errorf("%d are kept, and %v dropped", len(known), surplus)
		}
		time.Sleep(time.Second)
		if l.takeIn(nil); l.Has("brief") {
			t.Error("it is kept after it has expired")
		}
	})
}
