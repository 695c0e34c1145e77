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
		values := new(fleet.Memory)
		for i := range maxKept {
			data, _ := json.Marshal(tombstone{time.Now().Add(time.Duration(i) - time.Hour), time.Now().Add(time.Hour)})
			values.Put(t.Context(), fmt.Sprint(prefix, i), 0, data, time.Hour)
		}
		l := Share(t.Context(), values, t.TempDir())
		l.Add("brief", time.Now().Add(2*time.Second))
		time.Sleep(time.Second)
		if stored, _ := values.List(t.Context(), prefix); len(stored) != maxKept || l.Has("0") || !l.Has("1") || !l.Has("brief") {
			t.Errorf("%d are stored; the oldest, the next and the latest: %t, %t, %t", len(stored), l.Has("0"), l.Has("1"), l.Has("brief"))
		}
		if time.Sleep(2 * interval); l.Has("brief") {
			t.Error("it is kept after it has expired")
		}
	})
}
