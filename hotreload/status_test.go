package hotreload_test

import (
	"context"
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
