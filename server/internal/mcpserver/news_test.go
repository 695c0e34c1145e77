package mcpserver

import (
	"testing"
	"testing/synctest"

	"github.com/plughost/plughost/fleet"
)

func TestAFloodOfNewsIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNews(new(fleet.Memory))
		for range 10 * maxUntold {
			n.tellSoon(item{})
		}
		go n.keepTelling(t.Context().Done())
		synctest.Wait()
		if told, _ := n.values.List(t.Context(), newsPrefix); len(told) != maxUntold {
			t.Errorf("%d items were told", len(told))
		}
	})
}
