package hotreload_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
)

func TestCallsAndStatusDoNotTakeTheReconcilersLock(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.given("a 1.0.0")
		s.WithLock(func() {
			s.must(s.Inspect("a"))
			_, err := s.CallTool(context.Background(), "a/run")
			s.must(err)
		})
	})
}

func TestCallsDoNotWaitForTheHostsLog(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.given("a 1.0.0")
		var answer json.RawMessage
		s.OnLog(func(line string) {
			if strings.Contains(line, `"version":"2.0.0","state":"active"`) {
				answer, _ = s.CallTool(context.Background(), "a/run")
			}
		})
		s.save("a 2.0.0")
		if string(answer) != `"a 2.0.0"` {
			s.t.Errorf("while the log was written, a call gave %q", answer)
		}
	})
}

func TestAVersionThatCannotComeBackIsNeverActive(t *testing.T) {
	withProbation(t, 0, func(s *timeline) {
		s.given("a 1.0.0", stateful)
		s.on("a 1.0.0 on_load", fails("outage"))
		s.on("a 2.0.0 on_load", fails("outage"))
		var states []string
		s.OnLog(func(line string) {
			var entry struct{ State string }
			if json.Unmarshal([]byte(line), &entry) == nil && entry.State != "" {
				states = append(states, entry.State)
			}
		})
		s.save("a 2.0.0", stateful, `"reload": "restart"`)
		if got, want := strings.Join(states, " "), "stopping draining unloading reloading stopping stopped starting failed"; got != want {
			s.t.Errorf("got the states %q, want %q", got, want)
		}
	})
}
