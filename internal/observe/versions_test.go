package observe_test

import (
	"fmt"
	"testing"

	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/internal/observe"
)

func TestTheVersionThatServesOutlastsManyCandidates(t *testing.T) {
	var m observe.Metrics
	m.Transition(observe.Transition{Plugin: "tax"})
	for i := range 10 {
		m.Hook(observe.Run{Plugin: "tax", Version: "old"})
		m.Hook(observe.Run{Plugin: "tax", Version: fmt.Sprint(i)})
	}
	status := inspect.Status{Name: "tax"}
	m.Fill(&status)
	calls := map[string]int64{}
	for _, v := range status.Counts.Versions {
		calls[v.Version] = v.Calls
	}
	if got := fmt.Sprint(calls); got != "map[7:1 8:1 9:1 old:10]" {
		t.Errorf("got %s", got)
	}
}
