package host_test

import (
	"context"
	"testing"
	"time"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
)

func TestADrainEndsWithItsLastCall(t *testing.T) {
	inPausingModes(t, func(s *timeline, mode string) {
		a := withState("a", mode+", "+hooksPing)
		a.hook = &script{Sleep: 1999 * ms}
		s.given(a)
		tool, event := s.call("a/run", script{Sleep: sec}), s.emit("ping")
		s.register(a.v2())
		s.call("a/run", script{}).want(1999*ms, "a 2.0.0")

		tool.want(sec, "a 1.0.0")
		event.wantDone(1999 * ms)
		s.wantLog("0s a 1.0.0 ping", "1.999s a 1.0.0 on_unload", "1.999s a 2.0.0 on_load(1)")
	})
}

func TestADrainThatRunsOutReopensAndDoublesItsLimit(t *testing.T) {
	inPausingModes(t, func(s *timeline, mode string) {
		a := withState("a", mode)
		s.given(a)
		first := s.call("a/run", script{Sleep: 5 * sec})
		upgrade := s.register(a.v2())
		s.call("a/run", script{}).want(2*sec, "a 1.0.0")
		s.wantStatus("a", inspect.Active, "")

		// Each slow call begins after a try has run out, so the next try does not wait to begin.
		second := s.call("a/run", script{Sleep: 18 * sec})
		first.want(5*sec, "a 1.0.0")
		s.call("a/run", script{}).want(9*sec, "a 1.0.0")
		third := s.call("a/run", script{Sleep: 31 * sec})
		second.want(20*sec, "a 1.0.0")
		s.call("a/run", script{}).want(28*sec, "a 1.0.0")
		fourth := s.call("a/run", script{Sleep: 27 * sec})
		third.want(40*sec, "a 1.0.0")
		s.call("a/run", script{}).want(55*sec, "a 2.0.0")

		fourth.want(55*sec, "a 1.0.0")
		upgrade.wantDone(55 * sec)
		s.wantLog("55s a 1.0.0 on_unload", "55s a 2.0.0 on_load(7)")
		s.wantJournal("a",
			"0s 1.0.0 stopping draining", "2s 1.0.0 active",
			"5s 1.0.0 stopping draining", "9s 1.0.0 active",
			"20s 1.0.0 stopping draining", "28s 1.0.0 active",
			"40s 1.0.0 stopping draining", "55s 1.0.0 unloading", "55s 2.0.0 reloading active")
	})
}

func TestADrainWaitsForAHandlerWhoseCallerHasLeft(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		a := withState("a", "")
		s.given(a)
		s.callFor(sec, "a/run", script{Sleep: 2 * sec, IgnoreCancel: true}).wantError(sec, context.DeadlineExceeded, "")
		s.register(a.v2()).wantDone(2 * sec)
		s.wantLog("2s a 1.0.0 on_unload", "2s a 2.0.0 on_load(1)")
	})
}

func TestANewerVersionOvertakesOneThatWaitsForADrain(t *testing.T) {
	for name, at := range map[string]time.Duration{"while it drains": sec, "between tries": 4 * sec} {
		t.Run(name, func(t *testing.T) {
			inFakeTime(t, func(s *timeline) {
				a := withState("a", "")
				s.given(a)
				running := s.call("a/run", script{Sleep: 9 * sec})
				s.register(a.v2())
				s.advanceTo(at)
				a.version = "3.0.0"
				upgrade := s.register(a)
				s.call("a/run", script{}).want(at+2*sec, "a 1.0.0")

				upgrade.wantDone(9 * sec)
				running.want(9*sec, "a 1.0.0")
				s.wantLog("9s a 1.0.0 on_unload", "9s a 3.0.0 on_load(2)")
			})
		})
	}
}

func TestANewerVersionWaitsForAHandOverThatIsPastItsDrain(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		a := withState("a", "")
		s.given(a)
		s.register(a.v2().loading(script{Sleep: 3 * sec}))
		a.version = "3.0.0"
		s.register(a).wantDone(3 * sec)
		s.wantLog("0s a 1.0.0 on_unload", "0s a 2.0.0 on_load(0)", "3s a 2.0.0 on_unload", "3s a 3.0.0 on_load(0)")
	})
}

func TestForceCancelsRunningCallsAndMakesARestart(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		a := withState("a", `"reload": "overlap"`)
		a.unload = &script{Sleep: sec}
		s.given(a)
		running := s.call("a/run", script{Sleep: time.Minute})
		reload := s.reload("a", host.ReloadOptions{Force: true})
		running.wantError(0, host.Unavailable, "by force")
		s.call("a/run", script{}).want(sec, "a 1.0.0")

		reload.wantDone(sec)
		s.wantLog("0s a 1.0.0 on_unload", "1s a 1.0.0 on_load(1)")
		s.wantJournal("a", "0s 1.0.0 stopping draining unloading", "1s 1.0.0 reloading active")
	})
}

func TestForceWaitsTwoSecondsForACallThatItCannotCancel(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		a := withState("a", hooksPing)
		a.hook = &script{Sleep: time.Minute, IgnoreCancel: true}
		s.given(a)
		s.emit("ping")
		s.reload("a", host.ReloadOptions{Force: true}).wantDone(2 * sec)
		s.wantLog("0s a 1.0.0 ping", "2s a 1.0.0 on_unload", "2s a 1.0.0 on_load(0)")
	})
}

func TestForceGoesAheadWithTheLastSavedState(t *testing.T) {
	for name, test := range map[string]struct {
		unload script
		takes  time.Duration
	}{
		"on_unload fails": {script{Fail: "disk full"}, 0},
		"on_unload hangs": {script{Sleep: time.Minute}, 5 * sec},
	} {
		t.Run(name, func(t *testing.T) {
			inFakeTime(t, func(s *timeline) {
				a := withState("a", "")
				s.given(a)
				s.call("a/run", script{}).want(0, "a 1.0.0")
				a.unload = &test.unload
				s.given(a.v2())
				s.call("a/run", script{}).want(0, "a 2.0.0")

				s.reload("a", host.ReloadOptions{Force: true}).wantDone(test.takes)
				s.wantLog("0s a 2.0.0 on_unload", test.takes.String()+" a 2.0.0 on_load(1)")
				s.wantStatus("a", inspect.Active, "the last saved one stands")
			})
		})
	}
}

func TestForceOvertakesAReloadThatWaitsForCalls(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.given(withState("a", ""))
		running := s.call("a/run", script{Sleep: time.Minute})
		gentle := s.reload("a", host.ReloadOptions{})
		s.advanceTo(5 * sec)
		s.reload("a", host.ReloadOptions{Force: true}).wantDone(5 * sec)

		gentle.wantError(5*sec, host.Conflict, "a forced request took its place")
		running.wantError(5*sec, host.Unavailable, "by force")
		s.wantLog("5s a 1.0.0 on_unload", "5s a 1.0.0 on_load(1)")
	})
}

func TestForceCancelsTheCallsOfAnOverlappedVersion(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		a := scripted{name: "a"}
		s.given(a)
		running := s.call("a/run", script{Sleep: time.Minute})
		s.given(a.v2())
		s.advanceTo(sec)
		s.reload("a", host.ReloadOptions{Force: true}).wantDone(sec)
		running.wantError(sec, host.Unavailable, "by force")
	})
}

func TestAHandlerThatOutlivesItsDeadlineByFiveSecondsRestartsThePlugin(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.given(scripted{name: "a", timeout: "10s", load: &script{}})
		s.call("a/run", script{Sleep: time.Minute, IgnoreCancel: true}).wantError(10*sec, host.Timeout, "")
		s.call("a/run", script{Sleep: 9 * sec}).wantError(15*sec, host.Unavailable, "by force")
		s.call("a/run", script{}).want(15100*ms, "a 1.0.0")
		s.wantLog("15.1s a 1.0.0 on_load(0)")
	})
}
