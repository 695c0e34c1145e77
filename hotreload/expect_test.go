package hotreload_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// A pendingCall runs beside the test.
type pendingCall struct {
	t       *testing.T
	done    chan struct{}
	at      time.Duration
	outcome string // the answer or the error
}

func (s *timeline) call(tool string) *pendingCall {
	c := &pendingCall{t: s.t, done: make(chan struct{})}
	go func() {
		defer close(c.done)
		ctx, cancel := context.WithTimeout(context.Background(), fakeTimeLimit)
		defer cancel()
		c.outcome, c.at = outcomeOf(s.CallTool(ctx, tool)), s.now()
	}()
	synctest.Wait()
	return c
}

func outcomeOf(result json.RawMessage, err error) string {
	return cmp.Or(strings.Trim(string(result), `"`), fmt.Sprint(err))
}

// want checks when the call ended, and a part of its answer or error.
func (c *pendingCall) want(at time.Duration, part string) {
	c.t.Helper()
	<-c.done
	if synctest.Wait(); c.at != at || !strings.Contains(c.outcome, part) {
		c.t.Errorf("got %q at %v, want %q at %v", c.outcome, c.at, part, at)
	}
}

// wantLog checks the starts, hooks and lifecycle handlers since the last check.
func (s *timeline) wantLog(want ...string) {
	s.t.Helper()
	if got := s.newLog(); !slices.Equal(got, want) {
		s.t.Errorf("got the log\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

// wantStatus checks a status in the form "NAME VERSION STATE[, pinned][, probation until T][, retry at T]",
// and parts of its error.
func (s *timeline) wantStatus(want string, errorParts ...string) {
	s.t.Helper()
	synctest.Wait()
	name, _, _ := strings.Cut(want, " ")
	status, err := s.Status(name)
	s.must(err)
	got := fmt.Sprint(name, " ", status.Version, " ", status.State)
	if status.Pinned {
		got += ", pinned"
	}
	if !status.ProbationUntil.IsZero() {
		got += fmt.Sprint(", probation until ", status.ProbationUntil.Sub(s.began))
	}
	if !status.RetryAt.IsZero() {
		got += fmt.Sprint(", retry at ", status.RetryAt.Sub(s.began))
	}
	if got != want || slices.ContainsFunc(errorParts, func(part string) bool { return !strings.Contains(status.Error, part) }) {
		s.t.Errorf("at %v got %q with the error %q, want %q with %q", s.now(), got, status.Error, want, errorParts)
	}
}

// wantServing checks that a version serves, without a call, which would be evidence for it.
func (s *timeline) wantServing(id string) {
	s.t.Helper()
	name, version, _ := strings.Cut(id, " ")
	status, err := s.Status(name)
	s.must(err)
	if status.Version != version || status.State != "active" || status.Error != "" {
		s.t.Fatalf("at %v, %s %s is %s with the error %q, want %s to serve", s.now(), name, status.Version, status.State, status.Error, version)
	}
}
