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
