package host_test

import (
	"testing"
	"time"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
)

// inPausingModes runs a test in both modes that make calls wait, and gives it the manifest's field.
func inPausingModes(t *testing.T, test func(s *timeline, mode string)) {
	for _, mode := range []string{"handover", "restart"} {
		t.Run(mode, func(t *testing.T) {
			inFakeTime(t, func(s *timeline) { test(s, `"reload": "`+mode+`"`) })
		})
	}
}

func TestCallsWaitThroughAReplacementAndGoToTheSuccessor(t *testing.T) {
	inPausingModes(t, func(s *timeline, mode string) {
		a := withState("a", mode+", "+hooksPing)
		a.unload = &script{Sleep: 2 * sec}
		s.given(a, scripted{name: "other"})
		running := s.call("a/run", script{Sleep: sec})
		upgrade := s.register(a.v2().loading(script{Sleep: 3 * sec}))

		waiting, event := []*pending{}, s.emit("ping")
		for i, state := range []host.State{inspect.Draining, inspect.Unloading, inspect.Reloading} {
			s.advanceTo(2 * sec * time.Duration(i))
			s.wantStatus("a", state, "")
			waiting = append(waiting, s.call("a/run", script{}))
			s.call("other/run", script{}).want(s.now(), "other 1.0.0")
		}
		running.want(sec, "a 1.0.0")
		upgrade.wantDone(6 * sec)
		event.wantDone(6 * sec)
		for _, call := range waiting {
			call.want(6*sec, "a 2.0.0")
		}
		s.wantLog("1s a 1.0.0 on_unload", "3s a 2.0.0 on_load(1)", "6s a 2.0.0 ping")
		s.wantJournal("a", "0s 1.0.0 stopping draining", "1s 1.0.0 unloading", "3s 2.0.0 reloading", "6s 2.0.0 active")
	})
}

func TestInAnOverlapNoCallWaitsAndTheDrainHasNoLimit(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		a := withState("a", `"reload": "overlap"`)
		s.given(a)
		running := s.call("a/run", script{Sleep: 50 * sec})
		upgrade := s.register(a.v2().loading(script{Sleep: sec}))
		s.call("a/run", script{}).want(0, "a 1.0.0")
		upgrade.wantDone(sec)
		s.call("a/run", script{}).want(sec, "a 2.0.0")
		s.wantStatus("a", inspect.Active, "")

		running.want(50*sec, "a 1.0.0")
		s.wantStatus("a", inspect.Active, "")
		s.wantLog("0s a 2.0.0 on_load(0)", "50s a 1.0.0 on_unload")
		s.wantJournal("a", "0s 2.0.0 reloading", "1s 2.0.0 active", "1s 1.0.0 stopping draining", "50s 1.0.0 unloading stopped")
	})
}

func TestTheDefaultModeDependsOnTheRunningVersion(t *testing.T) {
	for name, test := range map[string]struct {
		running scripted
		pauses  bool
	}{
		"it is plain":      {scripted{name: "a"}, false},
		"it has on_unload": {withState("a", ""), true},
		"it says restart":  {scripted{name: "a", fields: `"reload": "restart"`}, true},
	} {
		t.Run(name, func(t *testing.T) {
			inFakeTime(t, func(s *timeline) {
				s.given(test.running)
				s.register(scripted{name: "a", load: &script{Sleep: sec}}.v2())
				if call := s.call("a/run", script{}); test.pauses {
					call.want(sec, "a 2.0.0")
				} else {
					call.want(0, "a 1.0.0")
				}
			})
		})
	}
}

func TestARestartWaitsForAnOverlappedVersionWhileCallsGoOn(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		s.given(scripted{name: "a"})
		running := s.call("a/run", script{Sleep: 9 * sec})
		s.given(scripted{name: "a"}.v2())
		upgrade := s.register(scripted{name: "a", version: "3.0.0", fields: `"reload": "restart"`})
		s.call("a/run", script{}).want(0, "a 2.0.0")

		running.want(9*sec, "a 1.0.0")
		upgrade.wantDone(9 * sec)
		s.call("a/run", script{}).want(9*sec, "a 3.0.0")
	})
}

func TestAFailedUnloadLeavesTheOldVersionServing(t *testing.T) {
	inPausingModes(t, func(s *timeline, mode string) {
		a := withState("a", mode)
		a.unload = &script{Sleep: sec, Fail: "disk full"}
		s.given(a)
		upgrade := s.register(a.v2())
		s.call("a/run", script{}).want(sec, "a 1.0.0")

		upgrade.wantError(sec, host.Conflict, "disk full")
		s.wantLog("0s a 1.0.0 on_unload") // it still has its state, so it gets no on_load
		s.wantStatus("a", inspect.Active, "")
	})
}

func TestAFailedLoadGivesTheStateBackToTheOldVersion(t *testing.T) {
	inPausingModes(t, func(s *timeline, mode string) {
		a := withState("a", mode).loading(script{Sleep: sec})
		s.register(a).wantDone(sec)
		s.call("a/run", script{}).want(sec, "a 1.0.0")
		upgrade := s.register(a.v2().loading(script{Sleep: 2 * sec, Fail: "bad state"}))
		s.call("a/run", script{}).want(4*sec, "a 1.0.0")

		upgrade.wantError(4*sec, host.Conflict, "bad state")
		s.wantLog("0s a 1.0.0 on_load(0)", "1s a 1.0.0 on_unload", "1s a 2.0.0 on_load(1)", "3s a 1.0.0 on_load(1)")
		s.register(a.v2()).wantDone(5 * sec)
		s.wantLog("4s a 1.0.0 on_unload", "4s a 2.0.0 on_load(2)")
	})
}

func TestALoadThatTimesOutIsTakenBack(t *testing.T) {
	inPausingModes(t, func(s *timeline, mode string) {
		a := withState("a", mode)
		a.timeout = "4s"
		s.given(a)
		upgrade := s.register(a.v2().loading(script{Sleep: 60 * sec}))
		s.call("a/run", script{}).want(4*sec, "a 1.0.0")
		upgrade.wantError(4*sec, host.Conflict, "did not finish within 4s")
	})
}

func TestAFailedLoadInAnOverlapDisturbsNoCall(t *testing.T) {
	inFakeTime(t, func(s *timeline) {
		a := withState("a", `"reload": "overlap"`)
		s.given(a)
		upgrade := s.register(a.v2().loading(script{Sleep: sec, Fail: "no database"}))
		s.call("a/run", script{}).want(0, "a 1.0.0")
		upgrade.wantError(sec, host.Conflict, "no database")
		s.call("a/run", script{}).want(sec, "a 1.0.0")
		s.wantLog("0s a 2.0.0 on_load(0)")
	})
}
